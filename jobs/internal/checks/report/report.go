// Package report reads what test runners, scanners and coverage tools write. It has the formats that many tools share,
// and the types and limits on which an ecosystem builds the reader of a format of its own.
//
// The input comes from a sandbox and is untrusted. A reader returns an error for input that is not in its format, and
// never mistakes it for an empty, clean result. The names that it gives to tests hold no line number, hash or
// absolute path, so one test has one name in every tree.
package report

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// workspace is where every sandbox holds the repository.
	workspace = "/workspace/"
	// MaxOutput is how much is kept of what one test printed.
	MaxOutput = 4 << 10
	// maxName and MaxTests keep a small report from taking much memory, as a long group name on many tests would.
	maxName  = 512
	MaxTests = 500_000
	// maxBroken is lower, since one short line can give a suite a whole output that others have too.
	maxBroken = 10_000
	// nesting joins the names of a test's groups and its own.
	nesting = " > "
)

// NeverEnded is added to the output of a test that was running when its process ended.
const NeverEnded = "The test started and never ended."

// Case is one test's result.
type Case struct {
	// Suite is the package, module or binary that holds the test. It is empty where the format does not say.
	Suite string `json:"suite,omitempty"`
	// Name is unique within the suite.
	Name string `json:"name"`
	// Status is Pass, Fail or Skip.
	Status proof.Status `json:"status"`
	// Output is what a failing test printed.
	Output string `json:"output,omitempty"`
	// Message is the runner's own short account of the failure, where the format has one.
	Message string `json:"message,omitempty"`
	// Namesakes counts the earlier tests of the same name. Name then ends in this one's number.
	Namesakes int `json:"namesakes,omitempty"`

	// Declared is the name under which the source declares the test, or the function that generates it.
	Declared string `json:"declared,omitempty"`
	// Variant tells apart the tests of one declaration: a subtest's path, or the parameters.
	Variant string `json:"variant,omitempty"`
	// File is set for a test that has no declaration: a whole script, or the example in a comment at Line.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Source is the file that declares the test, where the runner says so.
	Source string `json:"source,omitempty"`
}

// SharedID is the ID without the number that tells namesakes apart.
func (c Case) SharedID() string {
	if c.Namesakes > 0 {
		c.Name = strings.TrimSuffix(c.Name, fmt.Sprintf(" (%d)", c.Namesakes+1))
	}
	return c.ID()
}

// ID names the test within one command's report.
func (c Case) ID() string { return strings.TrimSpace(c.Suite + " " + c.Name) }

// Broken is a suite or file that failed as a whole.
type Broken struct {
	Name string `json:"name"`
	// Status is NoBuild when it did not compile or load, and Fail when it crashed with no test to blame.
	Status proof.Status `json:"status"`
	Output string       `json:"output,omitempty"`
	// Anywhere is set when the format does not say which tests were lost with it.
	Anywhere bool `json:"anywhere,omitempty"`
}

// Covers reports whether the test would have been lost with this suite.
func (b Broken) Covers(c Case) bool {
	isClass := strings.HasPrefix(c.Suite, b.Name+".") && !strings.Contains(c.Suite, "/")
	return b.Anywhere || c.Suite == b.Name || isClass
}

// Tests is a test runner's report.
type Tests struct {
	Cases  []Case   `json:"cases,omitempty"`
	Broken []Broken `json:"broken,omitempty"`
	// Suites lists the packages that the run covered, those without tests included, where the format says.
	Suites []string `json:"suites,omitempty"`
	// Incomplete says why the report is known to leave tests out.
	Incomplete string `json:"incomplete,omitempty"`
	// CutOff lists the suites whose process ended among their tests, as at a panic, so that later ones did not run.
	CutOff []string `json:"cutOff,omitempty"`
}

// Counts sums up the cases.
func (t *Tests) Counts() proof.Counts {
	var n proof.Counts
	for _, c := range t.Cases {
		switch c.Status {
		case proof.Pass:
			n.Passed++
		case proof.Skip:
			n.Skipped++
		default:
			n.Failed++
		}
	}
	return n
}

// Merge joins the reports of one command.
func Merge(parts ...*Tests) *Tests {
	all := &Tests{}
	for _, p := range parts {
		all.Cases = append(all.Cases, p.Cases...)
		all.Broken = append(all.Broken, p.Broken...)
		all.Suites = append(all.Suites, p.Suites...)
		all.CutOff = append(all.CutOff, p.CutOff...)
		if p.Incomplete != "" {
			all.Incomplete = p.Incomplete
		}
	}
	return all.Numbered()
}

// Numbered gives tests of one name a number each, in order, so that a pass cannot stand in for its namesake. Every
// reader ends with it.
func (t *Tests) Numbered() *Tests {
	seen := make(map[string]int, len(t.Cases))
	for i := range t.Cases {
		c := &t.Cases[i]
		c.Suite = short(c.Suite)
		c.Name = short(c.Name)
		name, id := c.Name, c.ID()
		for seen[c.ID()] > 0 {
			seen[id]++
			c.Name = fmt.Sprintf("%s (%d)", name, seen[id])
			c.Namesakes = seen[id] - 1
		}
		seen[c.ID()]++
		if c.Status != proof.Fail {
			c.Output = ""
			c.Message = ""
		}
	}
	for i := range t.Broken {
		t.Broken[i].Name = short(t.Broken[i].Name)
	}
	for i := range t.CutOff {
		t.CutOff[i] = short(t.CutOff[i])
	}
	t.Incomplete = short(t.Incomplete)
	slices.Sort(t.Suites)
	t.Suites = slices.Compact(t.Suites)
	return t
}

// ErrTooMany is a reader's answer to a report that is over the limits.
var ErrTooMany = fmt.Errorf("the report has more than %d tests or findings, or %d broken suites", MaxTests, maxBroken)

// Overflows reports whether the tests, with some that are still being read, are too many.
func (t *Tests) Overflows(pending int) bool {
	return len(t.Cases)+len(t.Suites)+pending > MaxTests || len(t.Broken) > maxBroken
}

// short keeps both ends of a long name, since the end tells the tests of one group apart.
func short(name string) string {
	if len(name) <= maxName+len("…")+len(" (1000000)") {
		return name
	}
	return strings.ToValidUTF8(name[:maxName/2]+"…"+name[len(name)-maxName/2:], "")
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// Lines yields lines of any length without their endings and colours.
func Lines(data []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(string(data)) {
			if strings.Contains(line, "\x1b") {
				line = colour.ReplaceAllString(line, "")
			}
			if !yield(strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}

// LastWords shows find the end of a log, without its colours, and returns what it says, cut to the length of a name.
func LastWords(log []byte, find func(tail []byte) string) string {
	const tailBytes = 16 << 10
	return short(find(colour.ReplaceAll(log[max(0, len(log)-tailBytes):], nil)))
}

// Keep adds a line to a test's output while there is room.
func Keep(output *string, line string) {
	if room := MaxOutput - len(*output); room > 0 {
		*output += strings.ToValidUTF8(line[:min(len(line), room)], "") + "\n"
	}
}

var scriptFile = regexp.MustCompile(`^\S+\.[cm]?[jt]sx?$`)

// isScript recognises the entry that JavaScript runners write for a file in place of its tests.
func isScript(name string) bool { return scriptFile.MatchString(name) }
