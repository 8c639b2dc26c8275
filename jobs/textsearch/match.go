package textsearch

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// maxLineBytes is how much of a long line is shown.
const maxLineBytes = 300

// matcher is a compiled query.
type matcher struct {
	Query
	pattern *regexp.Regexp
	// Every match has one of the needles in it, if there are any. Looking for those is many times faster than the
	// pattern is, and rules out most files and lines. With folded, they are in lower case.
	needles []string
	folded  bool
}

func compile(q Query) (*matcher, error) {
	expression := q.Pattern
	if q.IgnoreCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	if wide, err := regexp.Compile(withWideWords(expression)); err == nil {
		pattern = wide
	}
	m := &matcher{Query: q, pattern: pattern}
	m.Context = min(max(q.Context, 0), maxContext)
	parsed, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has just compiled
	if hasLineEnd(parsed) {
		return nil, errors.New(`the pattern has \n, but each line is searched alone: search for one line, with context`)
	}
	m.needles = m.needlesOf(parsed)
	for i, needle := range m.needles {
		m.needles[i] = m.fold(needle)
	}
	return m, nil
}

// wordLetters are those of \w in ripgrep. RE2 has only the ASCII ones.
const wordLetters = `\pL\pM\p{Nd}\p{Pc}`

// classOrEscape matches a quotation, a class in brackets, or an escape outside those.
var classOrEscape = regexp.MustCompile(`\\Q.*?(?:\\E|$)|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\.`)

// withWideWords has \w take the letters of every script, so that a name with an accent is not passed over.
func withWideWords(expression string) string {
	return classOrEscape.ReplaceAllStringFunc(expression, func(part string) string {
		switch {
		case part == `\w`:
			return "[" + wordLetters + "]"
		case part == `\W`:
			return "[^" + wordLetters + "]"
		case part[0] == '[' && !strings.Contains(part, `\W`):
			return strings.NewReplacer(`\\`, `\\`, `\w`, wordLetters).Replace(part)
		}
		return part
	})
}

// hasLineEnd reports whether an expression spells out a line's end. Finding nothing would say that the text is not there.
func hasLineEnd(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, '\n') || slices.ContainsFunc(re.Sub, hasLineEnd)
}

// needlesOf returns texts of which every match of an expression has one, or nil if it knows of none.
func (m *matcher) needlesOf(re *syntax.Regexp) (needles []string) {
	switch re.Op {
	case syntax.OpLiteral:
		anyCase := re.Flags&syntax.FoldCase != 0
		m.folded = m.folded || anyCase
		// U+FFFD also matches a byte that is not UTF-8, and beyond ASCII a letter can have several lower cases.
		unsure := func(r rune) bool { return r == utf8.RuneError || anyCase && r >= utf8.RuneSelf }
		for piece := range strings.FieldsFuncSeq(string(re.Rune), unsure) {
			needles = better(needles, []string{piece})
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range re.Sub {
			needles = better(needles, m.needlesOf(part))
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			some := m.needlesOf(choice)
			if some == nil {
				return nil
			}
			needles = append(needles, some...)
		}
	}
	return needles
}

// better returns the needles whose shortest is the longer.
func better(a, b []string) []string {
	shortest := func(needles []string) int {
		return len(slices.MinFunc(needles, func(a, b string) int { return len(a) - len(b) }))
	}
	if a == nil || b != nil && shortest(b) > shortest(a) {
		return b
	}
	return a
}

func (m *matcher) fold(text string) string {
	if !m.folded {
		return text
	}
	return strings.ReplaceAll(strings.ToLower(text), "ſ", "s") // the one other lower case of an ASCII letter
}

func (m *matcher) mayMatch(text string) bool {
	if m.needles == nil {
		return true
	}
	text = m.fold(text)
	return slices.ContainsFunc(m.needles, func(needle string) bool { return strings.Contains(text, needle) })
}

// fileResult is what one file adds to an answer.
type fileResult struct {
	lines int
	// passages has the first matches, each with the lines of context that no earlier one has.
	passages        []string
	unread, foreign bool
}

func (m *matcher) searchFile(name, shownAs string, named, showing bool) fileResult {
	text, err := readText(name, named)
	beyondASCII := func(r rune) bool { return r >= utf8.RuneSelf }
	result := fileResult{unread: err != nil, foreign: strings.ContainsFunc(m.Pattern, beyondASCII) && !utf8.ValidString(text)}
	if !m.mayMatch(text) {
		return result
	}
	var matched []int
	index := 0
	for line := range strings.Lines(text) {
		if m.mayMatch(line) && m.pattern.MatchString(withoutEnd(line)) {
			result.lines++
			if len(matched) <= maxShown {
				matched = append(matched, index)
			}
		}
		index++
	}
	switch {
	case result.lines == 0 || !showing:
	case m.FilesOnly:
		result.passages = []string{fmt.Sprintf("%s: %d\n", shownAs, result.lines)}
	default:
		result.passages = m.passages(shownAs, text, matched)
	}
	return result
}

// passages shows the lines with the given indexes, which are in order.
func (m *matcher) passages(name, text string, matched []int) []string {
	passages := make([]string, len(matched))
	index, next := 0, 0 // next is the first match that has not been passed
	for line := range strings.Lines(text) {
		switch {
		case next < len(matched) && index == matched[next]:
			passages[next] += fmt.Sprintf("%s:%d: %s\n", name, index+1, m.excerpt(withoutEnd(line)))
			next++
		case next > 0 && index <= matched[next-1]+m.Context:
			passages[next-1] += fmt.Sprintf("%s-%d- %s\n", name, index+1, m.excerpt(withoutEnd(line)))
		case next == len(matched):
			return passages
		case index >= matched[next]-m.Context:
			passages[next] += fmt.Sprintf("%s-%d- %s\n", name, index+1, m.excerpt(withoutEnd(line)))
		}
		index++
	}
	return passages
}

// excerpt shortens a long line to the part around its first match.
func (m *matcher) excerpt(line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	if at := m.pattern.FindStringIndex(line); at != nil && at[0] > maxLineBytes/3 {
		before := plaintext.ClipEnd(line, at[0]-maxLineBytes/3)
		line = "…" + line[len(before)-len("…"):]
	}
	return plaintext.ClipEnd(line, maxLineBytes)
}

func withoutEnd(line string) string { return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") }
