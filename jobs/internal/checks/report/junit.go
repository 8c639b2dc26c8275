package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

type junitSuite struct {
	XMLName xml.Name
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
	Cases   []junitCase  `xml:"testcase"`
	Errors  []junitNote  `xml:"error"`
}

type junitCase struct {
	Name     string      `xml:"name,attr"`
	Class    string      `xml:"classname,attr"`
	File     string      `xml:"file,attr"`
	Status   string      `xml:"status,attr"`
	Result   string      `xml:"result,attr"`
	Disabled string      `xml:"disabled,attr"`
	Executed string      `xml:"executed,attr"`
	Failures []junitNote `xml:"failure"`
	Errors   []junitNote `xml:"error"`
	Skipped  []junitNote `xml:"skipped"`
	// Others has the names of the remaining elements.
	Others []struct{ XMLName xml.Name } `xml:",any"`
}

// JUnit XML has no standard, and each runner has its own words. Only those that are known to mean a pass count as one.
var (
	junitPassed = regexp.MustCompile(`(?i)^(?:|0|run|ran|ok|pass(?:ed)?|success(?:ful)?|succeeded|completed?|executed|flaky)$`)
	junitFailed = regexp.MustCompile(`(?i)fail|error|crash|time[d_ -]*out|broken`)
	junitNotRun = regexp.MustCompile(`(?i)^(?:skip|disabled?|ignored?|pending|todo|not[_-]?run|incomplete|inconclusive|aborted|suppressed)$`)
)

func (j junitCase) status() proof.Status {
	failed := len(j.Failures)+len(j.Errors) > 0
	notRun := len(j.Skipped) > 0 || strings.EqualFold(j.Disabled, "true") || strings.EqualFold(j.Executed, "false")
	for _, other := range j.Others {
		notRun = notRun || junitNotRun.MatchString(other.XMLName.Local)
	}
	switch {
	case len(j.Skipped) > 0 && j.Skipped[0].Type == "todo":
		return proof.Skip
	case failed:
		return proof.Fail
	case notRun:
		return proof.Skip
	case junitFailed.MatchString(j.Status + " " + j.Result):
		return proof.Fail
	case junitPassed.MatchString(j.Status) && junitPassed.MatchString(j.Result):
		return proof.Pass
	}
	return proof.Skip
}

type junitNote struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit reads a JUnit XML report. Text around the document, such as a package manager's banner, is passed over.
func JUnit(data []byte) (*Tests, error) {
	if bytes.Count(data, []byte("<test")) > MaxTests {
		return nil, ErrTooMany
	}
	var root junitSuite
	if err := DecodeXML(data, "<testsuite", &root); err != nil {
		return nil, fmt.Errorf("the report is not JUnit XML: %w", err)
	}
	if root.XMLName.Local == "testsuites" {
		root.Name = ""
	}
	t := &Tests{}
	root.collect(t, "")
	return t.Numbered(), nil
}

func (s junitSuite) collect(t *Tests, groups string) {
	if s.Name != "" {
		groups = short(groups + s.Name + nesting)
	}
	if len(s.Errors) > 0 {
		t.Broken = append(t.Broken, Broken{Name: s.Name, Status: proof.Fail, Output: junitOutput(s.Errors)})
	}
	for _, c := range s.Cases {
		c.collect(t, groups)
	}
	for _, child := range s.Suites {
		child.collect(t, groups)
	}
}

var (
	// className matches how the JVM's runners and PHPUnit name a suite. One that fails outside its tests, as in a method
	// that is to run before them all, is reported in their place.
	className = regexp.MustCompile(`^(?:\w+\.)*[A-Z][\w$]*$`)
	// methodCall matches a method's name with its parameters' types or its row of data, as those runners write them.
	methodCall = regexp.MustCompile(`(?s)^([\pL_][\pL\pN_$ ]*?)([({].*[)}](?:\[.*\])?| with data set .*)$`)
)

func (j junitCase) collect(t *Tests, groups string) {
	problems := slices.Concat(j.Failures, j.Errors)
	c := Case{Suite: strings.TrimPrefix(j.Class, workspace), Name: strings.TrimPrefix(j.Name, workspace)}
	c.Output = junitOutput(problems)
	c.Status = j.status()
	c.Source = short(strings.TrimPrefix(j.File, workspace))
	if len(problems) > 0 {
		Keep(&c.Message, problems[0].Message)
	}
	// Node calls every class "test", and puts the groups in nested suites.
	anonymous := j.Class == "" || j.Class == "test"
	if len(j.Errors) > 0 && j.Errors[0].Message == "collection failure" {
		name := strings.TrimPrefix(c.Suite+"."+c.Name, ".")
		t.Broken = append(t.Broken, Broken{Name: name, Status: proof.NoBuild, Output: c.Output})
		return
	}
	if isScript(c.Name) && (anonymous && groups == "" || c.Suite == c.Name) {
		t.addScript(c, anonymous)
		return
	}
	isClass := className.MatchString(j.Class)
	if isClass && c.Status == proof.Fail && slices.Contains([]string{"", j.Class, "initializationError", "classMethod"}, c.Name) {
		t.Broken = append(t.Broken, Broken{Name: c.Suite, Status: proof.Fail, Output: c.Output})
		return
	}
	c.Declared = c.Name
	if m := methodCall.FindStringSubmatch(c.Name); m != nil && isClass {
		c.Declared = m[1]
		c.Variant = strings.TrimPrefix(m[2], "()")
	} else if name, parameters, ok := strings.Cut(c.Name, "["); ok && name != "" && !strings.Contains(name, " ") {
		c.Declared = name
		c.Variant = "[" + parameters
	} else if i := strings.LastIndex(c.Name, nesting); i >= 0 {
		c.Declared = c.Name[i+len(nesting):]
	}
	if anonymous {
		c.Suite = ""
		c.Name = groups + c.Name
	}
	t.Cases = append(t.Cases, c)
}

// addScript records the entry of a file that reported no tests. One that ran to its end may be a plain script of
// assertions, so it counts as a test. One that failed did not load, unless an assertion is seen to have stopped it.
func (t *Tests) addScript(c Case, anonymous bool) {
	if c.Status == proof.Fail && !strings.Contains(c.Output, "ERR_ASSERTION") {
		t.Broken = append(t.Broken, Broken{Name: c.Name, Status: proof.NoBuild, Output: c.Output, Anywhere: anonymous})
		return
	}
	t.Cases = append(t.Cases, Case{Name: c.Name, Status: c.Status, Output: c.Output, File: c.Name})
}

func junitOutput(notes []junitNote) string {
	var output string
	for _, n := range notes {
		Keep(&output, cmp.Or(strings.TrimSpace(n.Text), n.Message))
	}
	return output
}
