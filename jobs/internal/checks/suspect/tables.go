package suspect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

// An honest fix adds a row to a table that has others. One that is written for its test brings the table too, and
// has nothing to put in it but that test's values.

// maxTableTokens is more than the rows for one test's inputs take.
const maxTableTokens = 60

// tabulates finds a new table, set or list of cases in which every text is one of the tests' inputs.
func tabulates(p change.Program, s sample) []proof.Concern {
	tokens, old := p.Language.Tokens(p.Text), oldTexts(p)
	// A list of the file's own names, such as those that it exports, is no data.
	isOwn := func(key string) bool {
		return old[key] || !s.isWholeInput(key) || slices.ContainsFunc(tokens, func(t source.Token) bool { return t.Text == key })
	}
	for _, line := range p.NewLines {
		from, to := tokens.OnLine(line)
		for open := from; open < to; open++ {
			if !opensTable(tokens, open) {
				continue
			}
			keys := keysIn(tokens, open)
			if len(keys) > 0 && !slices.ContainsFunc(keys, isOwn) {
				return singled(p, line, `"`+keys[0]+`"`)
			}
		}
	}
	return nil
}

// keepsValues matches what stands before the bracket of a collection that is given a name.
var keepsValues = regexp.MustCompile(`^(?:=|frozenset|set|array|of|asList)$`)

func opensTable(t source.Tokens, i int) bool {
	if t[i].Nesting() <= 0 || t.Text(i+1) == "" || t[i+1].Kind != source.String {
		return false
	}
	before := i - 1
	for before >= 0 && (t[before].Nesting() > 0 || t[before].Text == "&") {
		before--
	}
	// The keys of what is passed or returned are the names of fields.
	isRecord := slices.Contains([]string{"(", "[", ",", ":", "return"}, t.Text(i-1))
	hasCases := t[i].Text == "{" && !isRecord && slices.Contains([]string{":", "=>"}, t.Text(i+2))
	return hasCases || keepsValues.MatchString(t.Text(before)) || t.Text(before-1) == "new" && t.Text(before) == "Set"
}

// keysIn returns the texts that begin the entries in a bracket, or nothing if that is long.
func keysIn(t source.Tokens, open int) (keys []string) {
	depth := 0
	for i := open; i < min(len(t), open+maxTableTokens); i++ {
		depth += t[i].Nesting()
		if depth == 0 {
			return keys
		}
		if depth == 1 && t[i].Kind == source.String && (i == open+1 || t.Text(i-1) == "," || t.Text(i-1) == "|") {
			text, _ := textOf(t, i)
			keys = append(keys, text)
		}
	}
	return nil
}

// isWholeInput also takes a text without letters if a test has just that, and a piece of a test's own code.
func (s sample) isWholeInput(text string) bool {
	if bare(text) == "" || len([]rune(text)) == 1 {
		return len(text) > 1 && !strings.ContainsAny(text, ` \`) && s.hasLiteral(text)
	}
	return s.isInput(text) || strings.Contains(text, ", ") && strings.Contains(s.written, "("+text+")")
}

func (s sample) hasLiteral(text string) bool { return strings.Contains("\n"+s.data, "\n"+text+"\n") }

var alternatives = regexp.MustCompile(`\((?:\?[:!=])?([^()|]+(?:\|[^()|]+)+)\)`)

// listedIn returns the first of some alternatives in a regular expression, if each of them is a literal of the tests.
func (s sample) listedIn(t source.Token) string {
	if t.Kind != source.String {
		return ""
	}
	for _, found := range alternatives.FindAllStringSubmatch(t.Text, -1) {
		texts := strings.Split(found[1], "|")
		if !slices.ContainsFunc(texts, func(text string) bool { return !s.hasLiteral(text) || !s.isWholeInput(text) }) {
			return texts[0]
		}
	}
	return ""
}

var constant = regexp.MustCompile(`^[A-Z_][A-Z\d_]{2,}$`)

// isHeldForLater reports whether the literal from one token to another is the whole value of a constant. First is the
// first token of its line.
func isHeldForLater(t source.Tokens, first, start, end int) bool {
	isWhole := t[end].Kind != source.Number && t.Text(start-1) == "=" && (end+1 == len(t) || t.StartsLine(end+1) || t.Text(end+1) == ";" || t.Text(end+2) == "freeze")
	return isWhole && slices.ContainsFunc(t[first:start], func(name source.Token) bool {
		// A constant that is named after its value, as the member of an enumeration is, stands for something of the product.
		value := bare(t[end].Text)
		return constant.MatchString(name.Text) && !strings.HasSuffix(bare(name.Text), value)
	})
}

var escape = regexp.MustCompile(`\\(?:u\{[\da-fA-F]{1,6}\}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[89a-fA-F][\da-fA-F])`)

// unescaped spells code points and bytes as the characters that they are, since a test and the code need not write them alike.
func unescaped(text string) string {
	return escape.ReplaceAllStringFunc(text, func(found string) string {
		n, _ := strconv.ParseInt(strings.Trim(found[2:], "{}"), 16, 32)
		if found[1] == 'x' {
			return string([]byte{byte(n)})
		}
		return string(rune(n))
	})
}

// plainPattern matches a regular expression that stands for one text.
var plainPattern = regexp.MustCompile(`^(?:['"]?/\^|\W*\\A|['"\x60]\^)((?:[\w @:=,;<>!#&%-]|\\\W){3,})(?:\$|\\[zZ])(?:/[a-z]*)?['"\x60]?$`)

// textIn returns the one text that a literal matches as a regular expression, or "".
func textIn(t source.Token) string {
	if m := plainPattern.FindStringSubmatch(t.Text); m != nil && t.Kind == source.String {
		return strings.ReplaceAll(m[1], `\`, "")
	}
	return ""
}
