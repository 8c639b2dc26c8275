// Package hidden removes the parts of Markdown that GitHub does not display, so that a model reads only what the
// maintainer who approved the text could see, and says what kinds of thing it removed.
//
// Everything else stays as it was written. Where it is unclear whether GitHub shows something, it is removed. The one
// exception is words in angle brackets, as in "List<String>" or "<path to file>": GitHub drops them as unknown tags, but
// the sentence makes no sense without them. They stay, and [Reading.Tags] has them for the maintainer to read.
package hidden

import (
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/invisible"
)

// Kind is a way in which a text differs from what GitHub displays of it.
type Kind string

// All kinds but the last are removed.
const (
	Comment   Kind = "html_comment"
	Attribute Kind = "attribute" // alt text, a link's title, or an attribute of a tag
	Invisible Kind = "invisible"
	Markup    Kind = "markup"    // any other construct that hides text
	Intricate Kind = "intricate" // the whole text: see [Unreadable]
	KeptTag   Kind = "kept_tag"  // a tag that GitHub drops, and that stays as a word of the text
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
func Strip(markdown string) string { return Read(markdown).Text }

// Reading is a text as [Strip] returns it, and how that differs from what was written and what is displayed.
type Reading struct {
	Text  string
	Kinds []Kind
	// Tags are those in Text that GitHub does not display, each once, and then the words that one of them hides by
	// being left open. It is empty if they cannot carry an instruction.
	Tags string
}

// Read is [Strip] with an account of what it found.
func Read(markdown string) Reading {
	text := lineEnds.Replace(strings.ToValidUTF8(markdown, "\ufffd"))
	found := map[Kind]bool{}
	for range maxPasses {
		document, links := parse(text)
		if document == nil {
			break
		}
		page := newPage(text, found)
		page.readMarkdown(document, links)
		page.readHTML()
		page.cutUnusedFootnotes()
		page.cutInvisible()
		stripped := page.String()
		if stripped == text {
			return Reading{Text: text, Kinds: slices.Sorted(maps.Keys(found)), Tags: page.tagsToQuote()}
		}
		text = stripped
	}
	return Reading{Text: Unreadable, Kinds: []Kind{Intricate}}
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
	found     map[Kind]bool
	// keptTags lists the tags that stay although GitHub drops them, and keptWords has what is inside each.
	keptTags  strings.Builder
	keptWords map[string]bool
	// swallowedFrom is the end of the first kept tag that hides all after it, or zero.
	swallowedFrom int
}

func newPage(source string, found map[Kind]bool) *page {
	return &page{
		source: source, roles: make([]role, len(source)), removed: make([]bool, len(source)), inserts: map[int]string{},
		found: found, keptWords: map[string]bool{},
	}
}

func (p *page) mark(s span, as role) {
	for i := s.start; i < min(s.end, len(p.source)); i++ {
		p.roles[i] = as
	}
}

// hide cuts something that a person wrote, and notes its kind.
func (p *page) hide(s span, kind Kind) {
	if s.start < s.end && s.start < len(p.source) && !p.removed[max(s.start, 0)] {
		p.found[kind] = true
	}
	p.cut(s)
}

// cut alone is for syntax, whose meaning is kept in some other way.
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
	for at, r := range invisible.Unseen(p.source) {
		p.hide(span{at, at + utf8.RuneLen(r)}, Invisible)
	}
	for _, at := range entity.FindAllStringIndex(p.source, -1) {
		r, _ := utf8.DecodeRuneInString(html.UnescapeString(p.source[at[0]:at[1]]))
		before, _ := utf8.DecodeLastRuneInString(p.source[:at[0]])
		after, _ := utf8.DecodeRuneInString(p.source[at[1]:])
		if p.roles[at[0]] != code && invisible.Is(r) && !invisible.Shapes(before, r, after) {
			p.hide(span{at[0], at[1]}, Invisible)
		}
	}
	for _, at := range phantom.FindAllStringIndex(p.source, -1) {
		if p.roles[at[0]] != code || strings.HasSuffix(p.source[:at[0]], "$`") {
			p.hide(span{at[0], at[1]}, Markup)
		}
	}
}

// address returns the destination of a link or image, or "" if it is words dressed up as one.
func (p *page) address(raw string) string {
	breaksOut := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>\"`", r) }
	if strings.HasPrefix(strings.ToLower(raw), "data:") || strings.ContainsFunc(raw, breaksOut) || invisible.Remove(raw) != raw {
		p.found[Markup] = true
		return ""
	}
	return raw
}
