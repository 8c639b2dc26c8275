package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxLines  = 20_000
	maxDepth  = 200
	maxFrames = 10
)

// Page is what the browser shows. All of it is the page's own text.
type Page struct {
	URL, Title string
	// Outline has a line for each text and control, indented by nesting. A control's line has its number in brackets.
	Outline []string
	// Messages are the console's output, errors and dialogs since the last Page.
	Messages []string
}

var (
	controls = []string{
		"button", "checkbox", "combobox", "link", "listbox", "menuitem", "menuitemcheckbox", "menuitemradio", "option", "radio",
		"searchbox", "slider", "spinbutton", "switch", "tab", "textbox", "treeitem", "DisclosureTriangle",
	}
	// wrappers say nothing that their content does not.
	wrappers = []string{
		"", "none", "generic", "paragraph", "RootWebArea", "LabelText", "MenuListPopup", "LineBreak", "ListMarker",
		"InlineTextBox", "strong", "emphasis", "rowgroup",
	}
	states = []string{"checked", "selected", "expanded", "pressed", "disabled", "required", "invalid"}
)

// node is an entry of the accessibility tree, which is the page as a screen reader has it.
type node struct {
	NodeID            string
	ChildIDs          []string
	BackendDOMNodeID  int64
	Ignored           bool
	Role, Name, Value remoteValue
	Properties        []struct {
		Name  string
		Value remoteValue
	}
}

func (n *node) property(name string) string {
	for _, p := range n.Properties {
		if p.Name == name {
			return p.Value.String()
		}
	}
	return ""
}

// outliner writes one page's outline.
type outliner struct {
	browser *Browser
	lines   []string
	frames  int
}

func (b *Browser) read(ctx context.Context) (Page, error) {
	b.listed = map[int64]bool{}
	o := outliner{browser: b}
	if err := o.frame(ctx, nil, 0); err != nil {
		return Page{}, err
	}
	var target struct{ TargetInfo struct{ URL, Title string } }
	if err := b.pipe.call(ctx, "", "Target.getTargetInfo", params{"targetId": b.tab().target}, &target); err != nil {
		return Page{}, err
	}
	return Page{
		URL: clean(target.TargetInfo.URL, 500), Title: clean(target.TargetInfo.Title, 200),
		Outline: o.lines, Messages: b.activity.takeMessages(),
	}, nil
}

func (o *outliner) frame(ctx context.Context, which params, indent int) error {
	var tree struct{ Nodes []node }
	if err := o.browser.call(ctx, "Accessibility.getFullAXTree", which, &tree); err != nil || len(tree.Nodes) == 0 {
		return err
	}
	unseen := map[string]*node{}
	for i := range tree.Nodes {
		unseen[tree.Nodes[i].NodeID] = &tree.Nodes[i]
	}
	var walk func(id, named string, indent, depth int) error
	walk = func(id, named string, indent, depth int) error {
		n := unseen[id]
		if n == nil || depth > maxDepth || len(o.lines) >= maxLines {
			return nil
		}
		delete(unseen, id)
		if line := o.describe(n, named); line != "" {
			o.lines = append(o.lines, strings.Repeat(" ", min(indent, 20))+line)
			named, indent = clean(n.Name.String(), 2000)+"\n"+clean(n.Value.String(), 2000), indent+1
		}
		if n.Role.String() == "Iframe" && o.frames < maxFrames {
			return o.innerFrame(ctx, n, indent)
		}
		for _, child := range n.ChildIDs {
			if err := walk(child, named, indent, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(tree.Nodes[0].NodeID, "", indent, 0)
}

func (o *outliner) innerFrame(ctx context.Context, n *node, indent int) error {
	o.frames++
	var owner struct{ Node struct{ FrameID string } }
	err := o.browser.call(ctx, "DOM.describeNode", params{"backendNodeId": n.BackendDOMNodeID}, &owner)
	if err == nil && owner.Node.FrameID != "" {
		err = o.frame(ctx, params{"frameId": owner.Node.FrameID}, indent)
	}
	if _, declined := errors.AsType[*protocolError](err); declined {
		return nil // the frame has gone, or is out of reach; the rest of the page is still worth having
	}
	return err
}

// describe returns a node's line, or nothing if it adds nothing to the name and value of the line above it.
func (o *outliner) describe(n *node, named string) string {
	role, name := n.Role.String(), clean(n.Name.String(), 2000)
	control := slices.Contains(controls, role) || role != "RootWebArea" && n.property("focusable") == "true"
	switch {
	case n.Ignored, !control && slices.Contains(wrappers, role):
		return ""
	case role == "StaticText" && strings.Contains(named, name):
		return ""
	case role == "StaticText":
		return name
	}
	line := clean(role, 40)
	if control {
		o.browser.listed[n.BackendDOMNodeID] = true
		line = fmt.Sprintf("[%d] %s", n.BackendDOMNodeID, line)
	}
	if name != "" {
		line += fmt.Sprintf(" %q", name)
	}
	if value := n.Value.String(); value != "" {
		line += fmt.Sprintf(" value=%.500q", value)
	}
	for _, state := range states {
		if n.property(state) == "true" {
			line += " " + state
		}
	}
	return line
}
