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

// GitHub drops each tag that it does not allow, and so eats a part of "the <select> loses its value", "List<String>"
// and "--name <your name here>". Such a tag is kept. The maintainer has not seen it, so the tags of a text are quoted
// to them unless all together are too short to carry an instruction.
const (
	maxUnquotedWords = 2
	maxUnquotedBytes = 40
	// maxKeptBytes bounds the different tags of one text, so that all of them fit in a comment.
	maxKeptBytes = 4000
)

var (
	// word also parts camelCase.
	word      = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\pL`)
	prolog    = regexp.MustCompile(`(?i)^<(?:!doctype html|\?xml(?: (?:version="1\.0"|encoding="utf-8"))*\?)>$`)
	inputType = regexp.MustCompile(`^[a-z]{1,8}(?:-local)?$`)
)

func isWordCharacter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isWildcardOrProlog reports whether what HTML takes for a comment is Java's "List<? extends T>", or a file's first line.
func (p *page) isWildcardOrProlog(tag token) bool {
	typed := p.source[tag.start:tag.end]
	before, _ := utf8.DecodeLastRuneInString(p.source[:tag.start])
	return prolog.MatchString(typed) || strings.HasPrefix(typed, "<?") && isWordCharacter(before) && p.isWords(tag)
}

// isWords reports whether a tag holds only words: no attribute's value, and no comment.
func (p *page) isWords(tag token) bool {
	typed := p.source[tag.start:tag.end]
	hasValue := strings.Contains(typed, "=") && (tag.DataAtom != 0 || strings.ContainsAny(typed, `"'`))
	return !hasValue && !strings.Contains(typed, "<!") || prolog.MatchString(typed)
}

// isPhrase reports whether a tag that nothing closes is prose, like "<table name>", whatever its first word means in HTML.
func (p *page) isPhrase(tag token) bool {
	return len(tag.Attr) > 0 && p.isWords(tag) && (tag.DataAtom == 0 || slices.ContainsFunc(tag.Attr, isFreeText) || !isHidden(tag.Token))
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

// keepDropped keeps what can stay of a tag that GitHub drops.
func (p *page) keepDropped(tag token) {
	typed, kept := p.source[tag.start:tag.end], p.asWords(tag)
	words := strings.Trim(kept, "</ >")
	// The name of an element carries no instruction, and a tag that comes again or is closed says nothing new.
	isFree := tag.DataAtom == 0 || !strings.EqualFold(words, tag.Data)
	if isFree && !p.keptWords[words] && p.swallowedFrom == 0 {
		if p.keptTags.Len()+len(kept) > maxKeptBytes {
			p.hide(tag.span, Markup)
			return
		}
		p.keptWords[words] = true
		p.keptTags.WriteString(kept + " ")
	}
	p.found[KeptTag] = true
	if kept != typed {
		p.found[Attribute] = true
		p.replace(tag.span, kept)
	}
}

// keepSwallowed treats the words after a tag such as "<svg>" like the tags: they stay as far as they can be quoted.
func (p *page) keepSwallowed() {
	if p.swallowedFrom == 0 {
		return
	}
	rest, room := p.source[p.swallowedFrom:], max(maxKeptBytes-p.keptTags.Len(), 0)
	quoted := strings.ToValidUTF8(rest[:min(len(rest), room)], "")
	p.keptTags.WriteString(strings.TrimSpace(quoted))
	p.hide(span{p.swallowedFrom + len(quoted), len(p.source)}, Markup)
}

// tagsToQuote returns the kept tags, unless they are too short to carry an instruction.
func (p *page) tagsToQuote() string {
	tags := strings.TrimSpace(p.keptTags.String())
	if len(tags) <= maxUnquotedBytes && len(word.FindAllString(tags, -1)) <= maxUnquotedWords {
		return ""
	}
	return tags
}

// asWords returns a tag without any value that is free text.
func (p *page) asWords(tag token) string {
	if p.isWords(tag) {
		return p.source[tag.start:tag.end]
	}
	kept := p.opening(tag)
	if tag.DataAtom != 0 && !slices.ContainsFunc(tag.Attr, isFreeText) {
		// It is written anew, since the tokenizer passes over an attribute that is repeated.
		for _, attribute := range tag.Attr {
			kept += " " + attribute.Key
			if attribute.Val != "" {
				kept += `="` + attribute.Val + `"`
			}
		}
	}
	return kept + ">"
}

// isFreeText reports whether an attribute is other than HTML's own words, such as multiple or type="checkbox".
func isFreeText(attribute html.Attribute) bool {
	if attribute.Key == "type" {
		return !inputType.MatchString(attribute.Val)
	}
	return attribute.Val != "" || atom.Lookup([]byte(attribute.Key)) == 0
}
