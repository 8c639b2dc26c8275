package hidden

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// GitHub drops each tag that it does not allow, and so eats a word of "the <select> loses its value" and of
// "List<String>". Such a word is kept. Since the maintainer does not see it, there must be no room for a sentence:
// these bounds hold for all the freely named tags between two displayed words together.
const (
	maxTagWords = 5
	maxTagBytes = 60
)

var (
	// word also parts camelCase.
	word          = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\pL`)
	typeArguments = regexp.MustCompile(`^<[\w ,.:?&*\[\]<]+>$`)
	inputType     = regexp.MustCompile(`^[a-z]{1,8}(?:-local)?$`)
)

func isWordCharacter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isTypeArgument reports whether a tag is like that in "Box<dyn Error>": plain words, joined to the name before them.
func (p *page) isTypeArgument(tag token) bool {
	before, _ := utf8.DecodeLastRuneInString(p.source[:tag.start])
	return len(tag.Attr) > 0 && isWordCharacter(before) && typeArguments.MatchString(p.source[tag.start:tag.end])
}

// isInSentence reports whether a tag is spoken of, rather than used: it has words beside it on its line, and does not
// lead straight into its content.
func (p *page) isInSentence(tag token) bool {
	// A line can be as long as the text, and have thousands of tags.
	const reach = 40
	before := p.source[max(0, tag.start-reach):tag.start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ := strings.Cut(p.source[tag.end:min(len(p.source), tag.end+reach)], "\n")
	// Scripts that have no letter case mostly put no spaces between words either.
	next, _ := utf8.DecodeRuneInString(after)
	leadsIn := unicode.In(next, unicode.Lu, unicode.Ll) && !strings.HasPrefix(after, "s ")
	return !leadsIn && strings.ContainsFunc(before+after, isWordCharacter)
}

// readDroppedTags takes the tags that GitHub drops in runs, each of which has no displayed word inside it.
func (p *page) readDroppedTags(tags []token) {
	start := 0
	for i, tag := range tags {
		if i+1 == len(tags) || p.showsWord(span{tag.end, tags[i+1].start}) {
			p.readRun(tags[start : i+1])
			start = i + 1
		}
	}
}

func (p *page) showsWord(s span) bool {
	for i, r := range p.source[s.start:s.end] {
		if isWordCharacter(r) && !p.removed[s.start+i] {
			return true
		}
	}
	return false
}

func (p *page) readRun(run []token) {
	kept := make([]string, len(run))
	// Closing tags are counted apart, since in honest text they only repeat the others.
	var opening, closing strings.Builder
	for i, tag := range run {
		kept[i] = p.asWord(tag)
		switch {
		case tag.DataAtom != 0 && !p.isTypeArgument(tag): // HTML's own names say nothing else
		case tag.opens():
			opening.WriteString(kept[i])
		default:
			closing.WriteString(kept[i])
		}
	}
	fits := isShort(opening.String()) && isShort(closing.String())
	for i, tag := range run {
		if !fits || kept[i] == "" {
			p.hide(tag.span, Markup)
			continue
		}
		p.found[KeptTag] = true
		if kept[i] != p.source[tag.start:tag.end] {
			p.found[Attribute] = true
			p.replace(tag.span, kept[i])
		}
	}
}

func isShort(tags string) bool {
	return len(tags) <= maxTagBytes && len(word.FindAllString(tags, maxTagWords+1)) <= maxTagWords
}

// asWord returns what can stay of a tag that GitHub drops: all of it, its name, or nothing.
func (p *page) asWord(tag token) string {
	typed := p.source[tag.start:tag.end]
	name := p.opening(tag)
	switch {
	case p.isTypeArgument(tag), strings.Trim(typed[len(name):], " /") == ">":
		return typed
	case tag.DataAtom != 0 && len(tag.Attr) > 0 && !slices.ContainsFunc(tag.Attr, isFreeText):
		// It is written anew, since the tokenizer passes over an attribute that is repeated.
		for _, attribute := range tag.Attr {
			name += " " + attribute.Key
			if attribute.Val != "" {
				name += `="` + attribute.Val + `"`
			}
		}
	case tag.DataAtom == 0 && !strings.Contains(typed, "="):
		return "" // a sentence in angle brackets, whose first word alone would mislead
	}
	return name + ">"
}

// isFreeText reports whether an attribute is other than HTML's own words, such as multiple or type="checkbox".
func isFreeText(attribute html.Attribute) bool {
	if attribute.Key == "type" {
		return !inputType.MatchString(attribute.Val)
	}
	return attribute.Val != "" || atom.Lookup([]byte(attribute.Key)) == 0
}
