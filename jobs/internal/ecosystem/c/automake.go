package c

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

// automakeCheck goes on to the other folders after a failure, and prints the failing tests' logs.
var automakeCheck = []string{"make", "-k", "check", "VERBOSE=yes"}

func isAutomake(args []string) bool { return slices.Equal(args, automakeCheck) }

var plainPath = regexp.MustCompile(`^[\w./+-]+$`)

// narrowAutomake holds for every folder of the build. Those that lack a test complain, and the others go on.
func narrowAutomake(args []string, _ string, tests ecosystem.Selection) ([]string, bool) {
	names := tests.Declared()
	if slices.ContainsFunc(names, func(name string) bool { return !plainPath.MatchString(name) }) {
		return args, false
	}
	return append(slices.Clone(args), "TESTS="+strings.Join(names, " ")), true
}

var (
	automakeResult = regexp.MustCompile(`^(PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): ((\S+).*)$`)
	automakeTotal  = regexp.MustCompile(`^# TOTAL: +(\d+)$`)
	automakeStatus = map[string]proof.Status{
		"PASS": proof.Pass, "SKIP": proof.Skip, "XFAIL": proof.Skip, "FAIL": proof.Fail, "XPASS": proof.Fail, "ERROR": proof.Fail,
	}
)

// readAutomake reads what Automake's test driver prints. For each folder that is a line for each test, then perhaps
// the logs of those that did not pass, and then a summary. The logs and the summary both start with the totals.
func readAutomake(log []byte) (*report.Tests, error) {
	all := &report.Tests{}
	counted, inLogs, inSummary := 0, false, false
	logs := map[string]*output{}
	var printing *output
	var previous []string
	for line := range report.Lines(log) {
		if all.Overflows(len(logs)) {
			return nil, report.ErrTooMany
		}
		result, total := automakeResult.FindStringSubmatch(line), automakeTotal.FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "Testsuite summary"):
			inSummary = true
			printing = nil
		case inSummary && strings.HasPrefix(line, "# ERROR:"):
			inSummary = false
			inLogs = false
		case total != nil && !inLogs:
			if total[1] != strconv.Itoa(len(all.Cases)-counted) {
				all.Incomplete = "the results that Automake printed do not add up to its summary"
			}
			counted = len(all.Cases)
			inLogs = true
		case result != nil && !inLogs:
			all.Cases = append(all.Cases, report.Case{Name: result[2], Declared: result[3], Status: automakeStatus[result[1]]})
		case inLogs && previous != nil && line == strings.Repeat("=", len(previous[0])):
			printing = &output{}
			logs[previous[3]] = printing
		case printing != nil && result == nil && strings.Trim(line, "=") != "":
			printing.add(line)
		}
		previous = result
	}
	if counted == 0 {
		return nil, errors.New("the output has no results of Automake's test driver")
	} else if counted < len(all.Cases) {
		all.Incomplete = "make ended before all its tests had run"
	}
	for i, c := range all.Cases {
		// A log is named after its test, less any extension that Automake knows.
		for _, name := range []string{strings.TrimSuffix(c.Declared, path.Ext(c.Declared)), c.Declared} {
			if printed := logs[name]; printed != nil {
				all.Cases[i].Output = printed.text()
			}
		}
	}
	return all.Numbered(), nil
}
