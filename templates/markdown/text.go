package markdown

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const (
	maxDepth      = 14 // of the syntax tree; parsers differ on what they do with very deep nesting
	maxListNumber = 999_999_999
)

var reader = goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify)).Parser()

// Text returns several lines of Markdown with their paragraphs, lists, quotes, tables, emphasis and code.
// Headings become bold lines, images become links, links show their address, and HTML is shown as text.
//
// The input is parsed and written afresh in a small, unambiguous part of Markdown, so safety does not depend on
// GitHub reading the input as we do.
func Text(s string) string { return rewrite(s, input{}) }

// input is a text that is being written afresh, and what it may have beyond that which [Text] allows.
type input struct {
	raw []byte
	// links are the addresses of places in the code, by the words that name them.
	links map[string]string
	// suggests keeps the suggestions that are at the top level.
	suggests bool
}

func rewrite(s string, source input) string { return strings.Join(topBlocks(s, source), "\n\n") }

// QuoteInTwo is [Quote] for a text that may be long. The lead has as many whole blocks as fit in leadBytes, and one at least.
func QuoteInTwo(leadBytes int, s string) (lead, rest string) {
	all := topBlocks(s, input{})
	count := 0
	for size := 0; count < len(all); count++ {
		size += len(all[count])
		if count > 0 && size > leadBytes {
			break
		}
	}
	quote := func(blocks []string) string { return indent(strings.Join(blocks, "\n\n"), "> ", "> ") }
	return quote(all[:count]), quote(all[count:])
}

func topBlocks(s string, source input) (written []string) {
	source.raw = []byte(visible(s))
	document := reader.Parse(text.NewReader(source.raw))
	if deeperThan(document, maxDepth) {
		return []string{Fence("", s)}
	}
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		if one := block(node, source); one != "" {
			written = append(written, one)
		}
	}
	return written
}

func deeperThan(node ast.Node, depth int) bool {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if depth == 0 || deeperThan(child, depth-1) {
			return true
		}
	}
	return false
}

func blocks(parent ast.Node, source input) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		written := block(node, source)
		if written == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteString("\n")
			if !isTightSublist(node) {
				out.WriteString("\n")
			}
		}
		out.WriteString(written)
	}
	return out.String()
}

// isTightSublist reports whether node is a list that can follow its item's text with no blank line.
func isTightSublist(node ast.Node) bool {
	list, ok := node.(*ast.List)
	return ok && node.PreviousSibling().Kind() == ast.KindTextBlock && (!list.IsOrdered() || list.Start == 1)
}

func block(node ast.Node, source input) string {
	var content line
	switch node := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		content.children(node, source)
	case *ast.Heading:
		content.wrap("**", node, source)
	case *ast.HTMLBlock:
		raw := string(node.Lines().Value(source.raw))
		if node.HasClosure() {
			raw += string(node.ClosureLine.Value(source.raw))
		}
		for rawLine := range strings.Lines(raw) {
			content.text(rawLine)
			content.markup("\n")
		}
	case *ast.FencedCodeBlock:
		lang, code := string(node.Language(source.raw)), string(node.Lines().Value(source.raw))
		if source.suggests && lang == "suggestion" && node.Parent().Kind() == ast.KindDocument {
			return Suggestion(code)
		}
		return Fence(lang, code)
	case *ast.CodeBlock:
		return Fence("", string(node.Lines().Value(source.raw)))
	case *ast.Blockquote:
		return indent(blocks(node, source), "> ", "> ")
	case *ast.List:
		return list(node, source)
	case *table.Table:
		return rows(node, source)
	}
	return paragraph(content.String())
}

func paragraph(content string) string {
	var lines []string
	for written := range strings.Lines(content) {
		// Dropping empty markup can bring the halves of a trigger together.
		written = defuse(escapeLineStart(written))
		if written != "" {
			lines = append(lines, written)
		}
	}
	return strings.Join(lines, "\n")
}

func list(node *ast.List, source input) string {
	var items []string
	for item := node.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "- "
		if node.IsOrdered() {
			marker = strconv.Itoa(min(node.Start+len(items), maxListNumber)) + ". "
		}
		content := blocks(item, source)
		if content == "" {
			content = gap // a lone "-" would underline the line above into a heading
		}
		items = append(items, indent(content, marker, strings.Repeat(" ", len(marker))))
	}
	if node.IsTight {
		return strings.Join(items, "\n")
	}
	return strings.Join(items, "\n\n")
}

func rows(node *table.Table, source input) string {
	var lines []string
	for row := node.FirstChild(); row != nil; row = row.NextSibling() {
		written := "|"
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			var content line
			content.children(cell, source)
			written += " " + defuse(strings.ReplaceAll(content.String(), "\n", " ")) + " |"
		}
		lines = append(lines, written)
		if len(lines) == 1 {
			lines = append(lines, "|"+strings.Repeat(" --- |", row.ChildCount()))
		}
	}
	return strings.Join(lines, "\n")
}
