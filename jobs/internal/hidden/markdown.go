package hidden

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	languageName   = regexp.MustCompile(`^[\w+#.-]{0,24}$`)
	diagramComment = regexp.MustCompile(`(?m)%%.*$|^\s*acc(?:Title|Descr)\b.*$`)
)

// linkPlaces adds to goldmark's link parser what it does not keep: where a link starts, and where its label ends.
type linkPlaces struct {
	linkParser
	found map[ast.Node]linkPlace
}

type linkPlace struct{ start, labelEnd, end int }

func (l linkPlaces) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, before := block.Position()
	node := l.linkParser.Parse(parent, block, pc)
	if node != nil && (node.Kind() == ast.KindLink || node.Kind() == ast.KindImage) {
		_, after := block.Position()
		l.found[node] = linkPlace{node.Pos(), before.Start, after.Start}
	}
	return node
}

// footnotesInPlace keeps each footnote where it was written.
type footnotesInPlace struct{ parser.BlockParser }

func (footnotesInPlace) Close(ast.Node, text.Reader, parser.Context) {}

// parse returns no document for a text that would cost too much.
func parse(source string) (ast.Node, map[ast.Node]linkPlace) {
	spent, links := &effort{addresses: -len(source)}, linkPlaces{parser.NewLinkParser().(linkParser), map[ast.Node]linkPlace{}}
	reader := spent.newParser(links, util.Prioritized(footnotesInPlace{extension.NewFootnoteBlockParser()}, 999))
	reader.AddOptions(parser.WithParagraphTransformers(
		util.Prioritized(boundedTables{extension.NewTableParagraphTransformer(), spent}, 200)))
	document := reader.Parse(text.NewReader([]byte(source)))
	if spent.exceeded() {
		return nil, nil
	}
	return document, links.found
}

// readMarkdown notes what is code and what is HTML, and cuts what Markdown itself hides.
func (p *page) readMarkdown(document ast.Node, links map[ast.Node]linkPlace) {
	linked := map[string]bool{}
	for node := range links {
		linked[string(destination(node))] = true
	}
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.CodeBlock:
			p.markAll(node.Lines(), code)
		case *ast.FencedCodeBlock:
			p.readFence(node)
		case *ast.CodeSpan:
			p.readCodeSpan(node)
		case *ast.HTMLBlock:
			p.markAll(node.Lines(), rawHTML)
			if node.HasClosure() {
				p.mark(span{node.ClosureLine.Start, node.ClosureLine.Stop}, rawHTML)
			}
		case *ast.RawHTML:
			p.markAll(node.Segments, rawHTML)
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			p.cutOpenComment(node)
		case *ast.LinkReferenceDefinition:
			p.readDefinition(node, linked)
		case *ast.Link:
			p.readLink(node, links[node])
		case *ast.Image:
			p.readImage(node, links[node])
			return ast.WalkSkipChildren, nil
		case *extended.TableRow:
			p.cutSurplusCells(node)
		case *extended.Footnote:
			p.footnotes = append(p.footnotes, footnote{string(node.Ref), span{node.Pos(), p.endOf(node)}})
		}
		return ast.WalkContinue, nil
	})
}

func (p *page) markAll(segments *text.Segments, as role) {
	for _, segment := range segments.Sliced(0, segments.Len()) {
		p.mark(span{segment.Start, segment.Stop}, as)
	}
}

// endOf returns the end of the last line of a block.
func (p *page) endOf(block ast.Node) int {
	end := min(max(block.Pos(), 0), len(p.source))
	if lines := block.Lines(); lines.Len() > 0 {
		end = max(end, lines.At(lines.Len()-1).Start)
	}
	if last := block.LastChild(); last != nil && last.Type() == ast.TypeBlock {
		end = max(end, p.endOf(last))
	}
	return p.endOfLine(end)
}

func (p *page) readCodeSpan(node *ast.CodeSpan) {
	for part := node.FirstChild(); part != nil; part = part.NextSibling() {
		if part, ok := part.(*ast.Text); ok {
			p.mark(span{part.Segment.Start, part.Segment.Stop}, code)
		}
	}
}

func (p *page) readFence(node *ast.FencedCodeBlock) {
	p.markAll(node.Lines(), code)
	if node.Info == nil {
		return
	}
	info := span{node.Info.Segment.Start, node.Info.Segment.Stop}
	language, _, _ := strings.Cut(p.source[info.start:info.end], " ")
	if !languageName.MatchString(language) {
		language = ""
	}
	if language != p.source[info.start:info.end] {
		p.found[Attribute] = true
	}
	p.replace(info, language)
	// These two are drawn, not shown.
	pattern := map[string]*regexp.Regexp{"mermaid": diagramComment, "math": phantom}[strings.ToLower(language)]
	if lines := node.Lines(); pattern != nil && lines.Len() > 0 {
		start := lines.At(0).Start
		for _, at := range pattern.FindAllStringIndex(p.source[start:p.endOf(node)], -1) {
			p.hide(span{start + at[0], start + at[1]}, Markup)
		}
	}
}

// destination returns the address of a link or an image, and nothing for any other node.
func destination(node ast.Node) []byte {
	switch node := node.(type) {
	case *ast.Link:
		return node.Destination
	case *ast.Image:
		return node.Destination
	}
	return nil
}

// readDefinition cuts a link's definition. Nothing is lost with one that is used, since the link gets its address.
func (p *page) readDefinition(node *ast.LinkReferenceDefinition, linked map[string]bool) {
	place := span{node.Lines().At(0).Start, p.endOf(node)}
	switch {
	case !linked[string(node.Destination)]:
		p.hide(place, Markup)
	case len(node.Title) > 0:
		p.hide(place, Attribute)
	default:
		p.cut(place)
	}
}

// readLink keeps a link's label and address, and writes out the address of one that refers to a definition.
func (p *page) readLink(node *ast.Link, place linkPlace) {
	if strings.TrimSpace(p.source[place.start+1:place.labelEnd]) == "" {
		p.hide(span{place.start, place.end}, Markup)
		return
	}
	if len(node.Title) > 0 {
		p.found[Attribute] = true
	}
	p.replace(span{place.labelEnd, place.end}, "]("+p.address(string(node.Destination))+")")
}

// readImage keeps an image's address alone.
func (p *page) readImage(node *ast.Image, place linkPlace) {
	if node.HasChildren() || len(node.Title) > 0 {
		p.found[Attribute] = true
	}
	p.replace(span{place.start, place.end}, "![]("+p.address(string(node.Destination))+")")
}

// cutOpenComment cuts from a comment that a paragraph never closes to the paragraph's end.
func (p *page) cutOpenComment(block ast.Node) {
	for node := block.FirstChild(); node != nil; node = node.NextSibling() {
		words, ok := node.(*ast.Text)
		if !ok {
			continue
		}
		for i := words.Segment.Start; i < words.Segment.Stop; i++ {
			if strings.HasPrefix(p.source[i:], "<!--") && !strings.HasSuffix(p.source[:i], `\`) {
				p.hide(span{i, p.endOf(block)}, Comment)
				return
			}
		}
	}
}

// cutSurplusCells cuts the cells that a row has beyond those of the table's header.
func (p *page) cutSurplusCells(row *extended.TableRow) {
	if row.LastChild() == nil || row.LastChild().Lines().Len() == 0 {
		return
	}
	start := row.LastChild().Lines().At(0).Stop
	if rest := (span{start, p.endOfLine(start)}); strings.Trim(p.source[rest.start:rest.end], "| \t") != "" {
		p.found[Markup] = true
		p.replace(rest, " |")
	}
}

type footnote struct {
	label string
	span
}

// cutUnusedFootnotes cuts the footnotes that the displayed text does not refer to, and second ones of the same name.
func (p *page) cutUnusedFootnotes() {
	if len(p.footnotes) == 0 {
		return
	}
	shown := []byte(p.source)
	for i := range shown {
		if p.removed[i] || p.roles[i] != prose || i > 0 && p.source[i-1] == '\\' {
			shown[i] = ' '
		}
	}
	for _, note := range p.footnotes {
		clear(shown[note.start:note.end])
	}
	body, seen := string(shown), map[string]bool{}
	for _, note := range p.footnotes {
		if seen[strings.ToLower(note.label)] || !strings.Contains(body, "[^"+note.label+"]") {
			p.hide(note.span, Markup)
		}
		seen[strings.ToLower(note.label)] = true
	}
}
