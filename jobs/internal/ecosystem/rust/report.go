package rust

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	cargoBinary  = regexp.MustCompile(`^ +Running (?:unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]+(?:\.exe)?\)$`)
	cargoDocs    = regexp.MustCompile(`^ +Doc-tests (\S+)$`)
	cargoStart   = regexp.MustCompile(`^running (\d+) tests?$`)
	cargoResult  = regexp.MustCompile(`^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(.*)$`)
	cargoSummary = regexp.MustCompile(`^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored`)
	cargoOutput  = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoDocName = regexp.MustCompile(`^(\S+) - (.*?) ?\(line (\d+)\)$`)
	// cargoSample matches what trybuild and its like call the files that one test compiles. No function has such a name.
	cargoSample  = regexp.MustCompile(`\.rs(?: \[[a-z ]+\])?$`)
	cargoNoBuild = regexp.MustCompile("^error: (could not compile|failed to run custom build command)")
)

// cargoReader follows the output of one test binary after another.
type cargoReader struct {
	tests   report.Tests
	suite   string
	started bool

	open     bool
	first    int            // the open binary's first case
	index    map[string]int // its cases by their printed names
	pending  string         // a test whose name was printed without a result
	outer    string         // the test that was pending when its samples began
	failures bool           // results are over, and what follows is the tests' own output
	loose    string
	current  int // the case whose output is being read, or -1
}

// ReadTests reads the output of "cargo test", with both streams together: only standard error names the binaries.
func ReadTests(data []byte) (*report.Tests, error) {
	r := &cargoReader{current: -1}
	for line := range report.Lines(data) {
		r.read(line)
		if r.tests.Overflows(0) {
			return nil, report.ErrTooMany
		}
	}
	r.crashed()
	if !r.started && len(r.tests.Broken) == 0 {
		return nil, errors.New("the output has no results of cargo test")
	}
	// Examples on one item share a name and finish in any order, so they are numbered by their place in the file.
	slices.SortStableFunc(r.tests.Cases, func(a, b report.Case) int { return cmp.Compare(a.Line, b.Line) })
	return r.tests.Numbered(), nil
}

func (r *cargoReader) read(line string) {
	if m := cargoBinary.FindStringSubmatch(line); m != nil {
		r.crashed()
		r.suite = m[2] + "(" + m[1] + ")"
	} else if m := cargoDocs.FindStringSubmatch(line); m != nil {
		r.crashed()
		r.suite = m[1] + "(doc)"
	} else if !r.open && cargoStart.MatchString(line) {
		r.started = true
		r.open = true
		r.failures = false
		r.loose = ""
		r.first = len(r.tests.Cases)
		r.index = map[string]int{}
	} else if r.open {
		r.readInBinary(line)
	} else if cargoNoBuild.MatchString(line) && len(r.tests.Broken) == 0 {
		report.Keep(&r.loose, line)
		r.tests.Broken = []report.Broken{{Name: "the build", Status: proof.NoBuild, Output: r.loose, Anywhere: true}}
	} else if r.loose != "" || strings.HasPrefix(line, "error") {
		report.Keep(&r.loose, line)
	}
}

func (r *cargoReader) readInBinary(line string) {
	if m := cargoSummary.FindStringSubmatch(line); m != nil {
		totals := strings.Join(m[1:], " ")
		if r.counted() != totals {
			// Samples are printed like tests, and only some harnesses count them as such.
			own := slices.DeleteFunc(r.tests.Cases[r.first:], func(c report.Case) bool { return cargoSample.MatchString(c.Name) })
			r.tests.Cases = r.tests.Cases[:r.first+len(own)]
		}
		if r.counted() != totals {
			r.tests.Incomplete = "the tests that were listed do not add up to cargo's totals; do not use --quiet"
		}
		r.open = false
		r.current = -1
		r.pending = ""
		r.outer = ""
		r.loose = ""
	} else if line == "failures:" || line == "successes:" {
		r.failures = true
		r.current = -1
	} else if m := cargoOutput.FindStringSubmatch(line); m != nil && r.failures {
		if i, ok := r.index[m[1]]; ok {
			r.current = i
		}
	} else if r.current >= 0 {
		report.Keep(&r.tests.Cases[r.current].Output, line)
	} else if m := cargoResult.FindStringSubmatch(line); m != nil && !r.failures {
		r.begin(m[1], m[2])
	} else if !r.settle(line) {
		report.Keep(&r.loose, line)
	}
}

// begin takes a test's name and the rest of its line, in which another thread may have printed a test of its own.
func (r *cargoReader) begin(name, rest string) {
	if cargoSample.MatchString(name) && !cargoSample.MatchString(r.pending) {
		r.outer = r.pending
	}
	r.pending = name
	if m := cargoResult.FindStringSubmatch(rest); m != nil && cargoSample.MatchString(name) {
		r.pending = m[1]
		rest = m[2]
	}
	r.settle(rest)
}

// counted gives the open binary's results in the order of its totals.
func (r *cargoReader) counted() string {
	n := (&report.Tests{Cases: r.tests.Cases[r.first:]}).Counts()
	return fmt.Sprint(n.Passed, n.Failed, n.Skipped)
}

// settle takes the word that ends the pending test. On one thread, the test's own output may come before it.
func (r *cargoReader) settle(word string) bool {
	word, _, _ = strings.Cut(word, ",")
	if (word == "mismatch" || word == "error" || word == "wip") && cargoSample.MatchString(r.pending) {
		word = "FAILED"
	}
	status, ok := map[string]proof.Status{"ok": proof.Pass, "FAILED": proof.Fail, "ignored": proof.Skip}[word]
	if !ok || r.pending == "" {
		return false
	}
	c := report.Case{Suite: r.suite, Name: r.pending, Status: status}
	if m := cargoDocName.FindStringSubmatch(c.Name); m != nil {
		c.Name = strings.TrimSpace(m[1] + " " + m[2])
		c.File = m[1]
		c.Line, _ = strconv.Atoi(m[3])
	} else {
		c.Declared = c.Name[strings.LastIndex(c.Name, ":")+1:]
	}
	r.index[r.pending] = len(r.tests.Cases)
	r.pending = r.outer
	r.outer = ""
	r.tests.Cases = append(r.tests.Cases, c)
	return true
}

// crashed closes a binary that printed no totals.
func (r *cargoReader) crashed() {
	if !r.open {
		return
	}
	r.tests.CutOff = append(r.tests.CutOff, r.suite)
	if r.settle("FAILED") {
		r.tests.Cases[len(r.tests.Cases)-1].Output = r.loose
	} else {
		r.tests.Broken = append(r.tests.Broken, report.Broken{Name: r.suite, Status: proof.Fail, Output: r.loose})
	}
	r.open = false
	r.current = -1
	r.loose = ""
}
