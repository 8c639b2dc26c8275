package c

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// mesonSuites matches what Meson puts before a test's own name, in its older way and in its newer.
var mesonSuites = regexp.MustCompile(`^\S+ / |^(?:\S+ - )?[^\s:]+:`)

// readMeson reads Meson's log of tests, which has a JSON object on each line.
func readMeson(log []byte) (*report.Tests, error) {
	all := &report.Tests{}
	for line := range report.Lines(log) {
		var test struct{ Name, Result, Stdout, Stderr string }
		if err := json.Unmarshal([]byte(line), &test); err != nil {
			return nil, fmt.Errorf("read Meson's log of tests: %w", err)
		}
		if all.Overflows(0) {
			return nil, report.ErrTooMany
		}
		c := report.Case{Name: test.Name, Declared: mesonSuites.ReplaceAllString(test.Name, ""), Status: proof.Skip}
		switch test.Result {
		case "":
			return nil, errors.New("a test in Meson's log has no result")
		case "OK":
			c.Status = proof.Pass
		case "FAIL", "ERROR", "TIMEOUT", "UNEXPECTEDPASS":
			printed := output{ending: test.Result}
			for line := range report.Lines([]byte(test.Stdout + test.Stderr)) {
				printed.add(line)
			}
			c.Status = proof.Fail
			c.Output = printed.text()
		case "INTERRUPT":
			all.Incomplete = "Meson stopped before all its tests had run"
		}
		all.Cases = append(all.Cases, c)
	}
	if len(all.Cases) == 0 {
		return nil, errors.New("the log of Meson has no tests")
	}
	return all.Numbered(), nil
}
