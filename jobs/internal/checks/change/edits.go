package change

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// Manner is what an edit did to a test's source, in the words that a reviewer reads.
type Manner string

// The manners, from the mildest.
const (
	Tidies  Manner = "only comments, layout or punctuation changed"
	Follows Manner = "it follows names that changed in the code"
	Unskips Manner = "it is no longer skipped or expected to fail"
	Adds    Manner = "lines were added"
	Alters  Manner = "what it expects was changed"
	Escapes Manner = "a way to skip or leave it early was added"
	Cuts    Manner = "lines were removed or rewritten"
)

// MayWeaken reports whether a test could ask for less after such an edit.
func (m Manner) MayWeaken() bool { return m == Alters || m == Escapes || m == Cuts }

// Pair is one test among the base's tests and among the head's. Either is zero where that side lacks it.
type Pair struct{ Old, Now report.Case }

// Edit is a change to the source of an old test, or to the rest of an old test file.
type Edit struct {
	Path string
	Line int
	// Test is the test as the head has it. It is zero for the rest of a file.
	Test report.Case
	// Whole is set where the test is the whole file.
	Whole bool
	// Data is set for a file that is no program, such as an expected output.
	Data bool
	How  Manner
}

// Edits lists what the change did to old tests that the head still has, and to all else in the old test files: their
// helpers, their data, and tests that could not be made out.
func (c *Change) Edits(tests []Pair) []Edit {
	var edits []Edit
	known := map[*file]*[2][][2]int{}
	for _, f := range c.files {
		known[f] = &[2][][2]int{}
	}
	seen := map[[2]definitionKey]bool{}
	for _, t := range tests {
		// A subtest that comes or goes is an edit to the test that declares it.
		t.Old, t.Now = cmp.Or(t.Old, t.Now), cmp.Or(t.Now, t.Old)
		key := [2]definitionKey{keyOf(base, t.Old), keyOf(head, t.Now)}
		if seen[key] {
			continue
		}
		seen[key] = true
		before, after := c.definition(base, t.Old), c.definition(head, t.Now)
		for s, d := range []definition{before, after} {
			for _, e := range d {
				known[e.file][s] = append(known[e.file][s], e.spans...)
			}
		}
		edits = append(edits, c.editsOf(t.Now, before, after)...)
	}
	for _, f := range c.files {
		if !f.entry[base].Exists() || f.kind != Tests && !f.inline[base].HasTests() {
			continue
		}
		to := cmp.Or(f.movedTo, f)
		if how := c.restManner(f, to, known[f][base], known[to][head]); how != "" {
			edits = append(edits, Edit{Path: to.path, Data: f.language == nil, How: how})
		}
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.Line-b.Line) })
	return edits
}

func (c *Change) editsOf(test report.Case, before, after definition) []Edit {
	if len(after) == 0 {
		return nil
	}
	var edits []Edit
	for _, old := range before {
		i := slices.IndexFunc(after, func(e excerpt) bool { return e.file == cmp.Or(old.file.movedTo, old.file) })
		now := after[max(i, 0)]
		if old.raw != now.raw {
			how := c.manner(old.body, now.body, wayOutOfTest)
			edits = append(edits, Edit{Path: now.file.path, Line: now.line(), Test: test, Whole: now.whole, How: how})
		}
	}
	return edits
}

var importLine = regexp.MustCompile(`^\s*(?:(?:import|use|using|package|require)\b|from \S+ import\b|#include\b|` +
	`(?:const|let|var) .*= require\(|(?:\w+ )?"[\w./-]+"$)`)

// restManner compares what is left of a test file without the tests that were found in it, and without its imports.
func (c *Change) restManner(from, to *file, old, now [][2]int) Manner {
	if from.text[base] == "" && from.entry[base].ID != to.entry[head].ID {
		return Cuts
	}
	before, after := from.rest(base, old), to.rest(head, now)
	oldText, newText := joinCode(before), joinCode(after)
	switch {
	case oldText == newText:
		return ""
	case failureList.MatchString(from.path):
		if _, gained := changedLines(oldText, newText); len(gained) > 0 {
			return Escapes
		}
		return Unskips
	case from.language == nil:
		return c.manner(oldText, newText, nil)
	}
	how := c.manner(oldText, newText, wayOutOfFile)
	if how == Adds && len(old) > 0 && !addsToOldBlock(to.outline(head), after, setOf(before)) {
		return "" // New groups and helpers come with new tests, and are no edit to an old one.
	}
	return how
}

// rest returns a file's code line by line, with the spans, the imports, the lone brackets and the names of groups blanked.
func (f *file) rest(s side, spans [][2]int) []string {
	lines := slices.Clone(f.outline(s).code)
	for _, span := range spans {
		clear(lines[span[0]:span[1]])
	}
	for i, line := range lines {
		if f.language != nil && (importLine.MatchString(line) || !hasSubstance.MatchString(line)) {
			lines[i] = ""
		} else if f.language != nil {
			lines[i] = groupLabel.ReplaceAllString(line, `$1""`)
		}
	}
	return lines
}

func joinCode(lines []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" }), "\n")
}

var groupHeader = regexp.MustCompile(`^\s*(?:\w+ )*(?:describe|context|suite|class|module|mod|namespace|RSpec)\b`)

// groupLabel matches the start of a group up to its name, which asks for nothing.
var groupLabel = regexp.MustCompile(`^(\s*(?:RSpec\.)?(?:describe|context|suite)[ (]+)(?:` + literalPattern + `)`)

// addsToOldBlock reports whether a new line stands directly inside an old function or table.
func addsToOldBlock(o *outline, lines []string, old set) bool {
	var enclosing []int
	for i, line := range lines {
		if line == "" {
			continue
		}
		for len(enclosing) > 0 && indent(o.raw[enclosing[len(enclosing)-1]]) >= indent(o.raw[i]) {
			enclosing = enclosing[:len(enclosing)-1]
		}
		if n := len(enclosing); n > 0 && !old[line] && old[lines[enclosing[n-1]]] && !groupHeader.MatchString(lines[enclosing[n-1]]) {
			return true
		}
		enclosing = append(enclosing, i)
	}
	return false
}

var hasSubstance = regexp.MustCompile(`[^\s(){}\[\];,]`)

const skipping = `(?i:[.@]skip|\bskip\w* ?\(|^\s*skip\b[^=]*$|\bskip: ?true|\.(?:only|todo|failing)\b|[@\[](?:ignore|disabled)\b|` +
	`\bxfail\b|expectedFailure|\b(?:xit|xtest|xdescribe) ?\()|` +
	`\bexit ?\(?0?\)?;?$|\bif ?\(?(?:false|False|0)\b|\|\| (?:true|:)$|^\s*(?:true|:|set \+e|return;?)$`

// A new test in a file may well return and catch, so more counts inside an old test than beside it.
var (
	wayOutOfFile = regexp.MustCompile(`(?m)` + skipping)
	wayOutOfTest = regexp.MustCompile(`(?m)` + skipping + `|\b(?:return|except|catch|rescue)\b|\brecover ?\(|\bexit ?\(?0`)
	// onlySkips matches a line that does nothing else, so that a test which loses it asks for more.
	onlySkips = regexp.MustCompile(`(?m)^\s*(?:(?:t\.Skip\w*|self\.skipTest|pytest\.(?:skip|xfail)|this\.skip)\(.*\);?|` +
		`@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Ignore|Disabled)(?:\(.*\))?|#\[ignore\b.*\]|(?:skip|pending)(?: ["'].*)?)$`)
	// failureList matches the name of a file that lists the tests which need not pass.
	failureList = regexp.MustCompile(`(?i)(?:^|/)[^/]*(?:(?:expected|known)[-_]?fail|xfail)[^/]*\.(?:txt|lst|list)$`)
)

// manner compares two versions of some code. wayOut is nil for data.
func (c *Change) manner(old, now string, wayOut *regexp.Regexp) Manner {
	old, now = c.unmove(old), c.unmove(now)
	waysOut := func(code string) int { return len(wayOut.FindAllString(withoutStrings(code), -1)) }
	if wayOut != nil && slices.Equal(tokens(old), tokens(now)) {
		return Tidies
	}
	escapes := wayOut != nil && waysOut(now) > waysOut(old)
	if wayOut != nil && !onlySkips.MatchString(now) {
		old = onlySkips.ReplaceAllString(old, "")
	}
	before, after := tokens(old), tokens(now)
	lost, gained := changedLines(old, now)
	switch {
	case slices.Equal(before, after) && wayOut != nil:
		return Unskips
	case c.vocabulary.renamed(before, after) && !slices.Equal(before, after):
		return Follows
	case len(after) > len(before) && onlyGains(old, now, c.vocabulary.renamed):
		if escapes {
			return Escapes
		}
		return Adds
	case wayOut == nil && len(gained) >= len(lost), wayOut != nil && keepsInputs(lost, gained) && !escapes:
		return Alters
	}
	return Cuts
}

// Corrects reports whether a test of the head is an old one under another name, with what it expects corrected.
func (c *Change) Corrects(old, now report.Case) bool {
	before, after := c.definition(base, old).body(), c.definition(head, now).body()
	return before != "" && after != "" && c.manner(before, after, wayOutOfTest) == Alters
}
