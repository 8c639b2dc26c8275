package yamlfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"

	"github.com/errand-bot/errand/jobs/textfile"
)

var (
	entryKey = regexp.MustCompile(`^([\w.-]+):(?: |$)`)
	// opensBlock matches a key whose value is all in the lines below it, and is no text.
	opensBlock = regexp.MustCompile(`^[\w.-]+:(?: +&\S+)?(?: +#.*| *)$`)
	anchorName = regexp.MustCompile(`&([^\s,\[\]{}]+)`)
)

// ParseAll is [Parse] that goes on after a mistake. The value then has only the top-level keys that hold none.
//
// A parser cannot tell where an open bracket or quote was meant to end, but indentation can. So each entry of a
// broken file is read by itself, and gives at most one mistake unless it has entries of its own.
func ParseAll(data []byte) (*Value, []*Error) {
	root, first := Parse(data)
	if first == nil {
		return root, nil
	}
	text, err := textfile.Read(data)
	if err != nil || checkShape(lexer.Tokenize(text)) != nil {
		return &Value{}, []*Error{first}
	}
	file := brokenFile{lines: strings.Split(text, "\n"), anchors: anchors{}}
	for _, match := range anchorName.FindAllStringSubmatch(text, -1) {
		file.anchors[match[1]] = &Value{Kind: Map}
	}
	entries := file.entries(span{0, len(file.lines)})
	mistakes := file.mistakesAmong(entries)
	if len(mistakes) == 0 {
		return &Value{}, []*Error{first}
	}
	sound := slices.Clone(file.lines)
	for _, entry := range entries {
		if slices.ContainsFunc(mistakes, entry.holds) {
			clear(sound[entry.from:entry.to])
		}
	}
	root, mistake := Parse([]byte(strings.Join(sound, "\n")))
	if mistake != nil {
		root = &Value{} // it may only miss an anchor that was taken out
	}
	return root, mistakes
}

// maxMistakes bounds the work on a file that is no YAML at all.
const maxMistakes = 100

// brokenFile is a file that is read in parts. Its anchors stand in for those that a part cannot see.
type brokenFile struct {
	lines   []string
	anchors anchors
	found   int
}

// span is the lines from one index up to, and not including, another.
type span struct{ from, to int }

func (s span) holds(mistake *Error) bool { return s.from < mistake.Line && mistake.Line <= s.to }

func unindented(line string) string { return strings.TrimLeft(line, " \t") }

// entries splits lines at those that are indented as the first is. It returns none if they are not a plain block.
func (f *brokenFile) entries(within span) (all []span) {
	var margin string
	inList := false
	for i := within.from; i < within.to; i++ {
		content := unindented(f.lines[i])
		if content == "" || content[0] == '#' || all == nil && f.lines[i] == "---" {
			continue
		}
		indent, isItem := strings.TrimSuffix(f.lines[i], content), strings.HasPrefix(content+" ", "- ")
		switch {
		case strings.HasPrefix(f.lines[i], "---"), all == nil && strings.ContainsAny(content[:1], `{["'%`):
			return nil
		case all == nil:
			margin, inList = indent, isItem
		case indent != margin, isItem != inList, strings.ContainsAny(content[:1], "]}"):
			continue
		default:
			all[len(all)-1].to = i
		}
		all = append(all, span{i, within.to})
	}
	return all
}

// mistakesAmong returns those in the entries of one block, and the keys that they repeat.
func (f *brokenFile) mistakesAmong(entries []span) (all []*Error) {
	seen := map[string]int{}
	for _, entry := range entries {
		if f.found >= maxMistakes {
			break
		}
		if key := entryKey.FindStringSubmatch(unindented(f.lines[entry.from])); key != nil {
			if first, repeated := seen[key[1]]; repeated {
				all = append(all, repeatedKey(key[1], entry.from+1, first))
				f.found++
			}
			seen[key[1]] = entry.from + 1
		}
		all = append(all, f.mistakesIn(entry)...)
	}
	return all
}

func (f *brokenFile) mistakesIn(entry span) []*Error {
	_, mistake := parseLines(f.lines, entry, f.anchors)
	if mistake == nil {
		return nil
	}
	var inner []*Error
	if opensBlock.MatchString(unindented(f.lines[entry.from])) {
		inner = f.mistakesAmong(f.entries(span{entry.from + 1, entry.to}))
	}
	if len(inner) == 0 {
		f.found++
		return []*Error{mistake}
	}
	if inner[0].Line == mistake.Line {
		inner[0] = mistake // which has more of the path of keys
	}
	return inner
}

func repeatedKey(key string, line, first int) *Error {
	return &Error{line, fmt.Sprintf("not valid YAML: %.60q is already set on line %d", key, first), "keep only one of the two"}
}
