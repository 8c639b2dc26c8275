package golang

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// goEvent is a line of "go test -json".
type goEvent struct {
	Action, Package, Test, Output, ImportPath, FailedBuild string
}

// goPackage gathers one package's tests until its last line.
type goPackage struct {
	cases   []*report.Case
	byName  map[string]*report.Case
	running map[string]bool
	// paused are parallel tests that wait for their turn.
	paused  map[string]bool
	output  string
	noBuild bool
	// ended is set by the line that a test binary prints once it has run all its tests.
	ended bool
	// panicked is set when a test that has been reported as failed took the process with it.
	panicked bool
}

func newGoPackage() *goPackage {
	return &goPackage{byName: map[string]*report.Case{}, running: map[string]bool{}, paused: map[string]bool{}}
}

func (p *goPackage) test(name string) *report.Case {
	c := p.byName[name]
	if c == nil {
		c = &report.Case{Name: name}
		c.Declared, c.Variant, _ = strings.Cut(name, "/")
		p.byName[name] = c
		p.cases = append(p.cases, c)
	}
	return c
}

// record takes a test's start or end. With -count a test ends many times, and a failure is never overwritten.
func (p *goPackage) record(name, action string) {
	c := p.test(name)
	p.running[name] = action == "run"
	if action != "run" && c.Status != proof.Fail {
		c.Status = proof.Status(action)
	}
}

// notice takes a line of output for what it says of the process.
func (p *goPackage) notice(line string) {
	p.ended = p.ended || line == "PASS" || line == "FAIL"
	p.panicked = p.panicked || strings.HasPrefix(line, "panic: ") && strings.Contains(line, "[recovered")
	if m := goTestLine.FindStringSubmatch(line); m != nil && (m[1] == "PAUSE" || m[1] == "CONT") {
		p.paused[m[2]] = m[1] == "PAUSE"
	}
}

// dropBystanders forgets the tests that another's crash kept from ending. They have no result, and are not to blame.
func (p *goPackage) dropBystanders() {
	blamed := map[string]bool{}
	for _, c := range p.cases {
		if c.Status == proof.Fail || p.running[c.Name] && !p.paused[c.Name] && !p.panicked {
			blamed[c.Declared] = true
		}
	}
	unfinished := map[string]bool{}
	for _, c := range p.cases {
		unfinished[c.Declared] = unfinished[c.Declared] || p.running[c.Name]
	}
	p.cases = slices.DeleteFunc(p.cases, func(c *report.Case) bool {
		return len(blamed) > 0 && unfinished[c.Declared] && !blamed[c.Declared]
	})
}

func (p *goPackage) finish(t *report.Tests, name string, failed bool) {
	if !p.ended && len(p.cases) > 0 && (failed || slices.Contains(slices.Collect(maps.Values(p.running)), true)) {
		t.CutOff = append(t.CutOff, name)
		p.dropBystanders()
	}
	blamed := false
	for _, c := range p.cases {
		c.Suite = name
		if c.Status == "" || p.running[c.Name] {
			if strings.HasPrefix(c.Name, "Benchmark") { // A benchmark that succeeds has no closing event.
				continue
			}
			c.Status = proof.Fail
			report.Keep(&c.Output, report.NeverEnded)
			if !blamed {
				report.Keep(&c.Output, p.output)
			}
		}
		blamed = blamed || c.Status == proof.Fail
		t.Cases = append(t.Cases, *c)
	}
	t.Suites = append(t.Suites, name)
	switch {
	case p.noBuild:
		t.Broken = append(t.Broken, report.Broken{Name: name, Status: proof.NoBuild, Output: p.output})
	case failed && !blamed:
		t.Broken = append(t.Broken, report.Broken{Name: name, Status: proof.Fail, Output: p.output})
	}
}

const goRunLine = "=== RUN "

var (
	goTestLine    = regexp.MustCompile(`^\s*(?:=== (RUN|CONT|NAME|PAUSE) +(\S+)|--- (PASS|FAIL|SKIP): (\S+) \(.*\))$`)
	goPackageLine = regexp.MustCompile(`^(ok  |FAIL|\?   )\t(\S+)(.*)$`)
	goNoBuild     = regexp.MustCompile(`^FAIL\t(\S+) \[(?:build|setup) failed\]`)
)

// ReadTests reads the output of "go test -json" or "go test -v".
func ReadTests(data []byte) (*report.Tests, error) {
	events, err := goJSON(data)
	switch {
	case err != nil:
		return nil, err
	case events != nil && !bytes.HasPrefix(data, []byte(goRunLine)) && !bytes.Contains(data, []byte("\n"+goRunLine)):
		return events.Numbered(), nil
	}
	// Where there are both, a test may have printed what looks like an event, and that must hide no result.
	text, err := goText(data)
	if err != nil {
		return nil, err
	}
	return report.Merge(text, cmp.Or(events, &report.Tests{})), nil
}

// goJSON returns nil when the output has no events.
func goJSON(data []byte) (*report.Tests, error) {
	t := &report.Tests{}
	open, builds := map[string]*goPackage{}, map[string]string{}
	var order []string
	var stray string
	pending := 0 // the open packages and their tests
	for line := range report.Lines(data) {
		if t.Overflows(pending + len(builds)) {
			return nil, report.ErrTooMany
		}
		var e goEvent
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
			// Before Go 1.24 a failed build is reported in plain text among the events.
			if m := goNoBuild.FindStringSubmatch(line); m != nil {
				(&goPackage{noBuild: true, output: stray}).finish(t, m[1], true)
			}
			report.Keep(&stray, line)
			continue
		}
		text := strings.TrimSuffix(e.Output, "\n")
		if e.Package == "" {
			output := builds[e.ImportPath]
			report.Keep(&output, text)
			builds[e.ImportPath] = output
			continue
		}
		p := open[e.Package]
		if p == nil {
			p = newGoPackage()
			open[e.Package] = p
			order, pending = append(order, e.Package), pending+1
		}
		known := len(p.cases)
		p.notice(text)
		ends := e.Action == "pass" || e.Action == "fail" || e.Action == "skip"
		switch {
		case e.Action == "output" && e.Test == "":
			p.noBuild = p.noBuild || goNoBuild.MatchString(text)
			report.Keep(&p.output, text)
		case e.Action == "output" && !goTestLine.MatchString(text):
			report.Keep(&p.test(e.Test).Output, text)
		case e.Test != "" && (ends || e.Action == "run"):
			p.record(e.Test, e.Action)
		case ends:
			if e.FailedBuild != "" {
				p.noBuild = true
				p.output = builds[e.FailedBuild]
			}
			p.finish(t, e.Package, e.Action == "fail")
			delete(open, e.Package)
			pending -= known + 1
		}
		pending += len(p.cases) - known
	}
	if len(order) == 0 {
		return nil, nil
	}
	for _, name := range order {
		if p := open[name]; p != nil {
			p.finish(t, name, false)
			delete(open, name)
			t.Incomplete = "the output ends before package " + name + " does"
		}
	}
	return t, nil
}

func goText(data []byte) (*report.Tests, error) {
	t, p := &report.Tests{}, newGoPackage()
	output := &p.output
	for line := range report.Lines(data) {
		if t.Overflows(len(p.cases)) {
			return nil, report.ErrTooMany
		}
		p.notice(line)
		if m := goTestLine.FindStringSubmatch(line); m != nil {
			name := m[2] + m[4]
			if m[1] == "RUN" || m[3] != "" {
				p.record(name, strings.ToLower(m[1]+m[3]))
			}
			output = &p.test(name).Output
			continue
		}
		m := goPackageLine.FindStringSubmatch(line)
		if m == nil {
			report.Keep(output, line)
			continue
		}
		ranSome := !strings.Contains(m[3], "[no tests to run]")
		if m[1] == "ok  " && len(p.cases) == 0 && ranSome && !strings.Contains(p.output, "PASS\n") {
			return nil, errors.New("go test did not list its tests: add -json")
		}
		p.noBuild = goNoBuild.MatchString(line)
		p.finish(t, m[2], m[1] == "FAIL")
		p = newGoPackage()
		output = &p.output
	}
	if len(t.Suites) == 0 {
		return nil, errors.New("the output has no results of go test")
	}
	if len(p.cases) > 0 {
		t.Incomplete = "the output ends in the middle of a package"
	}
	return t, nil
}
