package markdown

import (
	"bytes"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	extension "github.com/yuin/goldmark/extension/ast"
)

// A word this long is taken for a URL unread, which keeps the work linear.
const longWord = 128

var (
	escapeOrEntity = regexp.MustCompile("\\\\[!-/:-@\\[-`{-~]|&#?\\w{1,32};")
	webAddress     = regexp.MustCompile(`^https?://[\w.:/?#%&=+~,;!-]+$`)
	issueAddress   = regexp.MustCompile(`(?i)[/.](?:issues|pulls?|discussions)/`)
	bareAddress    = regexp.MustCompile(`(?i)://|www\.`)
)

// line builds inline Markdown. It holds literal text back until markup follows, so that a trigger which the parser
// split over several nodes is still seen whole.
type line struct {
	out     bytes.Buffer
	pending strings.Builder
	links   map[string]string
}

func (l *line) text(s string) { l.pending.WriteString(s) }

func (l *line) markup(s string) {
	literal := strings.ReplaceAll(visible(l.pending.String()), "\n", " ")
	l.pending.Reset()
	l.out.WriteString(escape(l.linkPlaces(literal)))
	l.out.WriteString(s)
}

func (l *line) String() string {
	l.markup("")
	return l.out.String()
}

func (l *line) code(s string) {
	l.markup("")
	written := l.out.Bytes()[max(l.out.Len()-longWord, 0):]
	// A bare URL runs to the next space, and would take the opening backtick with it.
	word := written[bytes.LastIndexAny(written, " \n<")+1:]
	if len(word) == longWord || bareAddress.Match(word) || bytes.HasSuffix(word, []byte("`")) {
		l.markup(" ")
	}
	address := l.links[s]
	if !linkable(address) || Code(s) != "`"+s+"`" {
		l.markup(Code(s))
		return
	}
	if bytes.HasSuffix(l.out.Bytes(), []byte("!")) {
		l.markup(" ") // or the link would be an image
	}
	l.markup("[" + Code(s) + "](" + address + ")")
}

// children writes the inline nodes under parent.
func (l *line) children(parent ast.Node, source input) {
	l.links = source.links
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			l.text(unescape(node.Segment.Value(source.raw)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				l.markup("\n")
			}
		case *ast.CodeSpan:
			var code strings.Builder
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				if part, ok := part.(*ast.Text); ok {
					code.Write(part.Segment.Value(source.raw))
				}
			}
			l.code(code.String())
		case *ast.RawHTML:
			l.text(string(node.Segments.Value(source.raw)))
		case *ast.Emphasis:
			l.wrap(strings.Repeat("*", node.Level), node, source)
		case *extension.Strikethrough:
			l.wrap("~~", node, source)
		case *ast.AutoLink:
			l.address(string(node.Label(source.raw)))
		case *ast.Link:
			l.link(node, unescape(node.Destination), source)
		case *ast.Image:
			l.link(node, unescape(node.Destination), source)
		default:
			l.children(node, source)
		}
	}
}

// wrap writes the children of node between two marks. A mark beside a space could start a list instead.
func (l *line) wrap(mark string, node ast.Node, source input) {
	var inner line
	inner.children(node, source)
	if content := inner.String(); content == "" || content != strings.TrimSpace(content) {
		l.children(node, source)
		return
	}
	l.markup(mark)
	l.children(node, source)
	l.markup(mark)
}

// link shows the address beside the label, so that a label cannot disguise where it leads.
func (l *line) link(label ast.Node, address string, source input) {
	l.children(label, source)
	if address == "" {
		return
	}
	l.text(" (")
	l.address(address)
	l.text(")")
}

// address writes a link, or code if following or merely posting the link could do something.
func (l *line) address(s string) {
	if decoded, err := url.PathUnescape(s); err == nil && linkable(s) && !issueAddress.MatchString(decoded) {
		l.markup("<" + s + ">")
		return
	}
	l.code(s)
}

// linkable reports whether an address can be posted as it is.
func linkable(s string) bool {
	return webAddress.MatchString(s) && defuse(s) == s && html.UnescapeString(s) == s
}

// unescape resolves backslash escapes and entities.
func unescape(raw []byte) string {
	return escapeOrEntity.ReplaceAllStringFunc(string(raw), func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return html.UnescapeString(match)
	})
}
