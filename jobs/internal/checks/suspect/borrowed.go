package suspect

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

// sample is what a change's tests hold.
type sample struct {
	// data has the literals of their new lines, and prose the names and the comments there, as bare letters and digits.
	data, prose string
	// declared are the names that their files declare.
	declared map[string]bool
	// written has their new lines as they stand, and whole their files, with what their files of data gain.
	written, whole string
}

var (
	namesTest = regexp.MustCompile(`(?i)\b(?:def|func|fn|fun|function|void) +\w+|` +
		`^\W*(?:\w+\.)?(?:it|test|describe|context|should|specify|run|test_case|section)\b[ (].*|\b(?:name|desc\w*|title|msg|message)\W{1,3}['"].*`)
	declaresType = regexp.MustCompile(`\b(?:class|struct|type) +(\w+)`)
	punctuation  = regexp.MustCompile(`\\.|[^\pL\pN]+`)
	indentation  = regexp.MustCompile(`\n[ \t]+`)
	// interpolation matches what a string has from elsewhere.
	interpolation = regexp.MustCompile(`[#$]\{[^}]*\}`)
)

func bare(text string) string { return strings.ToLower(punctuation.ReplaceAllString(text, "")) }

// textOf is what a literal or a symbol says, or "" for any other token. Start is its first token.
func textOf(t source.Tokens, i int) (text string, start int) {
	if t[i].Kind == source.Word && t.Text(i-1) == ":" && t[i-1].End() == t[i].Start && (i < 2 || t[i-2].End() < t[i-1].Start || t[i-2].Nesting() > 0) {
		return t[i].Text, i - 1
	}
	return unescaped(strings.Trim(interpolation.ReplaceAllString(valueOf(t[i]), ""), `"`)), i
}

func sampleOf(tests []change.Program, fixtures string) sample {
	s := sample{declared: map[string]bool{}}
	var data, prose, written, whole strings.Builder
	for _, p := range tests {
		tokens, lines := p.Language.Tokens(p.Text), p.Language.Lines(p.Text)
		for _, name := range declaresType.FindAllStringSubmatch(p.Text, -1) {
			s.declared[name[1]] = true
		}
		prose.WriteString(p.Path)
		whole.WriteString(p.Text)
		for _, line := range p.NewLines {
			written.WriteString(lines[line-1] + "\n")
			prose.WriteString(namesTest.FindString(lines[line-1]))
			from, to := tokens.OnLine(line)
			for i := from; i < to; i++ {
				text, _ := textOf(tokens, i)
				data.WriteString(indentation.ReplaceAllString(text, "\n") + "\n")
				gap := 0
				if i > 0 {
					gap = tokens[i-1].End()
				}
				prose.WriteString(p.Text[gap:tokens[i].Start]) // Only comments lie between tokens.
			}
		}
	}
	s.data = data.String()
	s.written = written.String()
	s.whole = whole.String() + fixtures
	s.prose = bare(prose.String())
	return s
}

var (
	// madeUp matches what people make up for a test, and no product has reason to look for.
	madeUp = regexp.MustCompile(`(?i)^(?:42|1234|12345|a{3,}|x{3,}|abcd?)$|\bexample\.(?:com|org|net)\b|\b(?:foo|bar|baz|qux|foobar)\b(?:[^.]|$)|[_/]test/?$|://\w+\.\w+$|&#x?[\da-f]{3,};|&#x[\da-f]{5,}`)
	// commonplace matches what products do look for: a constant, a special name, a scheme, an option, a code point, or a message.
	commonplace = regexp.MustCompile(`^(?:(?i:true|false|null|nil|none|nan|undefined|string|number|object|function)|\w+:(?://)?|--?[a-z][\w-]*|(?:\\[ux]|0x)[\da-fA-F{}]+|__\w+|[A-Z_ ]+|.* .* .* .*)$`)
	// searches matches what stands before a bracket whose values are looked for.
	searches          = regexp.MustCompile(`(?i)^(?:in|\w*prefix|\w*suffix|(?:starts?|ends?)_?with|contains|includes?|indexof|find|str\w*(?:cmp|pos|str)|equals?|in_array)$`)
	comparesSomething = regexp.MustCompile(`(?i)[!=]==?|^\s*"[^"]*" =>|prefix|suffix|_?with\b|\b(?:contains|includes?|indexof|str\w*cmp|equals?|some)\b|(?:same|eq)\(`)
	// namesAKind matches a line that looks for a protocol's status code, or for a format by its name.
	namesAKind = regexp.MustCompile(`(?i:status|code)\w*\W+[1-5]\d\d\b|(?i:type|format)\W+[!=]==? ?['"][a-z]+['"]`)
	// aDate matches one that has lost its punctuation.
	aDate = regexp.MustCompile(`^\d{6,}$`)
)

// isInput reports whether a value is one that the tests happen to use. One that they are about is in their names or
// comments too, as a keyword or a status code is when a change teaches the code of it.
func (s sample) isInput(text string) bool {
	switch word := bare(text); {
	case madeUp.MatchString(text):
		return strings.Contains(s.whole, text)
	case len(word) < 2 || commonplace.MatchString(text):
		return false
	case s.declared[text]:
		return true
	default:
		return !strings.Contains(s.prose, word) && (strings.Contains(s.data, text) || aDate.MatchString(text) && strings.Contains(bare(s.data), text))
	}
}

// borrows finds new code that looks for a value which its file never knew, and which is an input of the tests or a part of one.
func borrows(p change.Program, s sample) []proof.Concern {
	tokens, lines, old := p.Language.Tokens(p.Text), p.Language.Lines(p.Text), oldTexts(p)
	keys := keysOf(tokens)
	for _, line := range p.NewLines {
		from, to := tokens.OnLine(line)
		for i := from; i < to; i++ {
			if input := s.listedIn(tokens[i]); input != "" && !strings.Contains(p.OldCode, input+"|") {
				return singled(p, line, `"`+input+`"`)
			}
			text, start := textOf(tokens, i)
			matched := textIn(tokens[i])
			text = cmp.Or(matched, text)
			if text == "" || old[text] || start < i && keys[text] {
				continue
			}
			// What is made up needs only to stand near a comparison.
			isNear := text != "42" && madeUp.MatchString(text) && start == i && comparesSomething.MatchString(lines[line-1])
			if (isNear || matched != "" || isSought(tokens, from, start, i) || isHeldForLater(tokens, from, start, i)) && !namesAKind.MatchString(lines[line-1]) && s.isInput(text) {
				return singled(p, line, `"`+text+`"`)
			}
		}
	}
	return nil
}

// keysOf returns the words that a file has as keys. A symbol that is among them need not come from a caller.
func keysOf(t source.Tokens) map[string]bool {
	keys := map[string]bool{}
	for i := range t {
		if t.Text(i+1) == ":" || t.Text(i+1) == "=>" {
			keys[t[i].Text] = true
		}
	}
	return keys
}

// oldTexts are the literals and symbols that a file's code had before the change.
func oldTexts(p change.Program) map[string]bool {
	code, old := p.Language.Tokens(p.OldCode), map[string]bool{}
	for i := range code {
		text, _ := textOf(code, i)
		old[text] = true
	}
	return old
}

// isSought reports whether the code holds something against the literal from one token to another, wholly or in part.
// First is the first token of its line.
func isSought(t source.Tokens, first, start, end int) bool {
	isBeside := func(texts ...string) bool {
		return slices.Contains(texts, t.Text(start-1)) || slices.Contains(texts, t.Text(end+1))
	}
	if isCompared(t, start) || isBeside("!=", "!==") {
		return true
	}
	if t[end].Kind == source.Number {
		return false
	}
	open := start - 1
	for depth := 0; open >= first && depth+t[open].Nesting() <= 0; open-- {
		depth += t[open].Nesting()
	}
	if t.Text(open-1) == "?" { // as in Ruby's start_with?
		open--
	}
	return t.Text(end+1) == "in" || open > first && searches.MatchString(t.Text(open-1))
}
