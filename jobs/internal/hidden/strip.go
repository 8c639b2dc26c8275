// Package hidden removes the parts of Markdown that GitHub does not display, so that a model reads only what the
// maintainer who approved the text could see.
//
// Everything else stays as it was written. Where it is unclear whether GitHub shows something, it is removed.
package hidden

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

// Removing one thing can join what was around it into another. All that the first pass leaves was displayed, but for
// footnotes, so a few more passes are enough.
const maxPasses = 8

// Unreadable stands for a whole text whose Markdown is too intricate. No part can be kept, since the rest might hide it.
const Unreadable = "(This text is left out: its Markdown is too intricate to tell what GitHub displays.)"

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	entity   = regexp.MustCompile(`&(?:#[0-9]+;?|#[xX][0-9a-fA-F]+;?|[A-Za-z]\w{1,31};)`)
	phantom  = regexp.MustCompile(`\\[hv]?phantom\s*\{[^$\n]*\}`)
)

// Strip returns markdown without HTML comments, link definitions, unused footnotes, alt text, link titles, surplus
// table cells, HTML attributes other than addresses, hidden elements and invisible characters. Code stays as it is
// displayed. Line ends become "\n". A text that was built to be costly becomes [Unreadable].
func Strip(markdown string) string {
	text := lineEnds.Replace(strings.ToValidUTF8(markdown, "\ufffd"))
	for range maxPasses {
		document, links := parse(text)
		if document == nil {
			break
		}
		page := newPage(text)
		page.readMarkdown(document, links)
		page.readHTML()
		page.cutUnusedFootnotes()
		page.cutInvisible()
		stripped := page.String()
		if stripped == text {
			return text
		}
		text = stripped
	}
	return Unreadable
}

// role is how GitHub reads a byte.
type role uint8

const (
	prose role = iota
	code
	rawHTML
)

type span struct{ start, end int }

// page is a text and the edits to make to it.
type page struct {
	source    string
	roles     []role
	removed   []bool
	inserts   map[int]string // by the position of the removed byte that each replaces
	footnotes []footnote
}

func newPage(source string) *page {
	return &page{
		source: source, roles: make([]role, len(source)), removed: make([]bool, len(source)), inserts: map[int]string{},
	}
}

func (p *page) mark(s span, as role) {
	for i := s.start; i < min(s.end, len(p.source)); i++ {
		p.roles[i] = as
	}
}

func (p *page) cut(s span) {
	for i := max(s.start, 0); i < min(s.end, len(p.source)); i++ {
		p.removed[i] = true
		delete(p.inserts, i)
	}
}

func (p *page) replace(s span, with string) {
	if s.start < s.end && !p.removed[s.start] {
		p.cut(s)
		p.inserts[s.start] = with
	}
}

func (p *page) endOfLine(at int) int {
	if length := strings.IndexByte(p.source[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(p.source)
}

func (p *page) String() string {
	var out strings.Builder
	for i := range len(p.source) {
		if p.removed[i] {
			out.WriteString(p.inserts[i])
		} else {
			out.WriteByte(p.source[i])
		}
	}
	return out.String()
}

func (p *page) cutInvisible() {
	previous := ' '
	for i, r := range p.source {
		emojiStyle := r == '\ufe0f' && unicode.Is(unicode.So, previous)
		if invisible(r) && !emojiStyle {
			p.cut(span{i, i + len(string(r))})
		}
		previous = r
	}
	for _, at := range entity.FindAllStringIndex(p.source, -1) {
		if p.roles[at[0]] != code && strings.ContainsFunc(html.UnescapeString(p.source[at[0]:at[1]]), invisible) {
			p.cut(span{at[0], at[1]})
		}
	}
	for _, at := range phantom.FindAllStringIndex(p.source, -1) {
		if p.roles[at[0]] != code || strings.HasSuffix(p.source[:at[0]], "$`") {
			p.cut(span{at[0], at[1]})
		}
	}
}

func invisible(r rune) bool {
	return r != '\n' && r != '\t' &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// address returns the destination of a link or image, or "" if it is words dressed up as one.
func address(raw string) string {
	if strings.HasPrefix(strings.ToLower(raw), "data:") || strings.ContainsFunc(raw, func(r rune) bool {
		return unicode.IsSpace(r) || invisible(r) || strings.ContainsRune("<>\"`", r)
	}) {
		return ""
	}
	return raw
}
