package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/token"
)

// Web pages, word processors and input methods put in characters that look like YAML's own and are not. The parser
// takes them for part of a word, and then accepts a wrong value or blames something else.
const oddSpace = `[\x{a0}\x{1680}\x{2000}-\x{200b}\x{2028}\x{2029}\x{202f}\x{205f}\x{2060}\x{3000}\x{feff}]`

var (
	anyOddSpace = regexp.MustCompile(oddSpace)
	// oddSyntax matches such a space where YAML's syntax would have a plain one.
	oddSyntax   = regexp.MustCompile(`^-?` + oddSpace + `|:` + oddSpace + `|` + oddSpace + `(?:#|$)`)
	curlyQuoted = regexp.MustCompile(`^(?:[“„][^“”]*[”“]|‘[^‘’]*’)$`)
	wideColon   = regexp.MustCompile(`^[\w-]+：`)
)

func checkControls(lines []string, part span) *Error {
	for i := part.from; i < part.to; i++ {
		for _, r := range lines[i] {
			if unicode.IsControl(r) && r != '\t' {
				return &Error{i + 1, fmt.Sprintf("the line has a control character (%U)", r), "remove it"}
			}
		}
	}
	return nil
}

// checkTyping reports the first character that only looks right. Comments, and text in quotes or in a block, may hold any.
func checkTyping(tokens token.Tokens, lines []string) *Error {
	brackets, line := 0, 0
	for _, t := range tokens {
		if t.Type == token.CommentType || isBlockText(t) {
			continue
		}
		if brackets == 0 && t.Position.Line != line {
			if problem := checkIndent(lines, t.Position.Line); problem != nil {
				return problem
			}
		}
		line = t.Position.Line
		brackets = max(0, brackets+bracketStep(t))
		if t.Type != token.StringType {
			continue
		}
		if problem := checkWord(t, lines); problem != nil {
			return problem
		}
	}
	return nil
}

// isBlockText reports whether a token is the text below | or >, which may have a comment beside it.
func isBlockText(t *token.Token) bool {
	header := t.Prev
	if header != nil && header.Type == token.CommentType && header.Prev != nil && header.Prev.Position.Line == header.Position.Line {
		header = header.Prev
	}
	return header != nil && (header.Type == token.LiteralType || header.Type == token.FoldedType)
}

func checkIndent(lines []string, number int) *Error {
	if number < 1 || number > len(lines) {
		return nil
	}
	line := lines[number-1]
	content := strings.TrimLeft(line, " \t")
	if content != "" && strings.Contains(line[:len(line)-len(content)], "\t") {
		return &Error{number, "the line is indented with a tab", "indent with spaces"}
	}
	return nil
}

// checkWord checks text without quotes, which can run over several lines.
func checkWord(t *token.Token, lines []string) *Error {
	besideKey := t.PreviousType() == token.MappingValueType && !strings.HasPrefix(strings.TrimLeft(t.Origin, " "), "\n")
	isValue := besideKey || t.PreviousType() == token.SequenceEntryType
	for part := range strings.Lines(t.Origin) {
		part = strings.Trim(part, " \t\n")
		var problem, fix string
		switch space := misplacedSpace(part, besideKey); {
		case space != 0:
			problem = fmt.Sprintf("the line has a no-break or other special space (%U)", space)
			fix = "type a plain space or nothing in its place, or put the value in quotes if it is meant"
		case curlyQuoted.MatchString(part) && part == t.Value:
			problem, fix = "a value is in curly quotes, which YAML takes as part of it", `use straight ones: "`
		case !isValue && wideColon.MatchString(part):
			problem, fix = "a key ends in a full-width colon (U+FF1A)", "type a plain colon and a space in its place"
		default:
			continue
		}
		// The lexer gives one line for all of such a text.
		first := min(max(t.Position.Line-strings.Count(strings.TrimSpace(t.Origin), "\n"), 1), len(lines))
		at := slices.IndexFunc(lines[first-1:], func(line string) bool { return strings.Contains(line, part) })
		if at < 0 {
			return &Error{t.Position.Line, problem, fix}
		}
		return &Error{first + at, problem, fix}
	}
	return nil
}

// misplacedSpace returns the special space in text that stands for a plain one, or 0. Between the words of prose it
// is meant, and prose is what is not all ASCII, or is a sentence beside a key.
func misplacedSpace(text string, besideKey bool) rune {
	found := anyOddSpace.FindString(text)
	if found == "" {
		return 0
	}
	isProse := strings.ContainsFunc(anyOddSpace.ReplaceAllString(text, ""), func(r rune) bool { return r >= utf8.RuneSelf })
	if isProse || besideKey && strings.Contains(text, " ") {
		found = anyOddSpace.FindString(oddSyntax.FindString(text))
	}
	if found == "" {
		return 0
	}
	space, _ := utf8.DecodeRuneInString(found)
	return space
}
