package stray

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
)

// content is what a file's bytes show it to be.
type content int

const (
	ordinary content = iota
	program
	testReport
	coverageReport
	scanReport
	runLog
)

const (
	// headBytes is how much of a file is searched for a signature.
	headBytes = 4 << 10
	// maxParsed is how much of one change the readers of reports are tried on, so that a change full of data is quick.
	maxParsed = 4 << 20
	// maxOrdinary is how many files may turn out to be ordinary before no more are read. That is far more than a change
	// may usually have, and one with a flood of files is then refused quickly.
	maxOrdinary = 5000
)

var (
	// programMagic is how compiled code begins: ELF, Mach-O, a Java class, a static library, and Windows' format.
	programMagic = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<arch>\n", "MZ\x90\x00"}

	// coverageSign is for the reports that no reader of ours parses: pages for a browser, JSON, Clover and JaCoCo.
	coverageSign = regexp.MustCompile(`(?i)<title>[^<]*(?:code coverage|coverage report|LCOV - )|jacoco-resources/|-//JACOCO//|` +
		`"statementMap":|"executed_lines":|<coverage generated=`)
	// testSign is the same for what test runners print or draw.
	testSign = regexp.MustCompile(`(?m)^=+ test session starts =+\r?$|^Ran \d+ tests? in [\d.]+s\r?$|^Test Suites: .*\d+ total|` +
		`^\d+ examples?, \d+ failures?|^(?:ok  |FAIL)\t\S+\t|>pytest-html</a>|"numTotalTestSuites":|<TestRun id=`)
	// logLine has a time of day near its start and then a level, or begins as Go's logger or a web server begins one.
	logLine = regexp.MustCompile(`(?m)^(?:.{0,40}\d\d:\d\d:\d\d.{0,60}\b(?i:trace|debug|info|warn|warning|error|fatal)\b|` +
		`\d{4}/\d\d/\d\d \d\d:\d\d:\d\d |(?:DEBUG|INFO|WARNING|ERROR):[\w.]+:|\S+ - \S+ \[[^]\n]+\] ").*`)
)

// recognise says whether some bytes are what a run leaves behind.
func (s *sorter) recognise(data []byte) content {
	head := data[:min(len(data), headBytes)]
	switch {
	case slices.ContainsFunc(programMagic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }):
		return program
	case len(head) == 0 || bytes.IndexByte(head, 0) >= 0:
		return ordinary
	case coverageSign.Match(head):
		return coverageReport
	case testSign.Match(head):
		return testReport
	case 2*len(logLine.ReplaceAll(head, nil)) < len(head):
		return runLog
	case s.parsed+len(data) > maxParsed:
		return ordinary
	}
	s.parsed += len(data)
	return parse(data)
}

// parse tries the readers with which the checks read reports.
func parse(data []byte) content {
	hasTests := func(format ecosystem.TestFormat) bool {
		tests, err := format.Read(data)
		// A runner's settings can name suites, and any text can have a line that begins with "ok".
		return err == nil && tests.Incomplete == "" && len(tests.Cases)+len(tests.Broken) > 0
	}
	hasCoverage := func(format ecosystem.CoverageFormat) bool {
		_, err := format.Read(data)
		return err == nil
	}
	if slices.ContainsFunc(known.TestFormats, hasTests) {
		return testReport
	}
	if slices.ContainsFunc(known.CoverageFormats, hasCoverage) {
		return coverageReport
	}
	if _, err := report.SARIF(data, "", nil); err == nil {
		return scanReport
	}
	return ordinary
}
