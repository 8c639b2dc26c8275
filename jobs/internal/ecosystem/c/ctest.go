package c

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	ctestResult  = regexp.MustCompile(`^\s*(?:\d+/\d+ +)?Test +#(\d+): (.+?) \.+ *(Passed|\*\*\*.*?|Subprocess .*?) +[\d.]+ sec$`)
	ctestStart   = regexp.MustCompile(`^\s+Start +\d+: `)
	ctestSummary = regexp.MustCompile(`^\d+% tests passed(?:, (\d+) tests failed)? out of (\d+)$`)
)

// readCTest reads what CTest prints, which every version does and however it was started. The summary has the last
// word: results that do not add up to it, as when a test prints some of its own, are incomplete.
func readCTest(log []byte) (*report.Tests, error) {
	all, run := &report.Tests{}, ctestRun{}
	for line := range report.Lines(log) {
		if all.Overflows(len(run.cases)) {
			return nil, report.ErrTooMany
		}
		result, summary := ctestResult.FindStringSubmatch(line), ctestSummary.FindStringSubmatch(line)
		switch {
		case result != nil:
			run.add(result[1], result[2], result[3])
		case summary != nil:
			run.end(all)
			if !run.addsUpTo(summary[1], summary[2]) {
				all.Incomplete = "the results that CTest printed do not add up to its summary"
			}
			run = ctestRun{}
		case ctestStart.MatchString(line):
			run.failing = nil
		case run.failing != nil:
			run.failing.add(line)
		}
	}
	if len(run.cases) > 0 {
		run.end(all)
		all.Incomplete = "CTest ended before all its tests had run"
	}
	if len(all.Cases) == 0 {
		return nil, errors.New("the output has no results of CTest")
	}
	return all.Numbered(), nil
}

// ctestRun is one start of CTest.
type ctestRun struct {
	cases []report.Case
	// places and outputs go by the number of a test, which comes again when it is repeated.
	places   map[string]int
	outputs  map[int]*output
	failing  *output
	disabled int
}

func (r *ctestRun) add(number, name, result string) {
	if r.places == nil {
		r.places = map[string]int{}
		r.outputs = map[int]*output{}
	}
	place, repeated := r.places[number]
	if !repeated {
		place = len(r.cases)
		r.places[number] = place
		r.cases = append(r.cases, report.Case{Name: name, Declared: name})
	}
	r.failing = nil
	switch result = strings.TrimPrefix(result, "***"); {
	case result == "Passed":
		r.cases[place].Status = proof.Pass
	case result == "Skipped":
		r.cases[place].Status = proof.Skip
	case strings.Contains(result, "(Disabled)"):
		r.cases[place].Status = proof.Skip
		r.disabled++
	case strings.HasPrefix(result, "Not Run"):
		r.cases[place].Status = proof.NoBuild
	default:
		r.cases[place].Status = proof.Fail
		r.failing = &output{ending: result}
		r.outputs[place] = r.failing
	}
}

// end takes a test whose program is missing for one that did not build: it has not failed at anything.
func (r *ctestRun) end(all *report.Tests) {
	for place, c := range r.cases {
		if c.Status == proof.NoBuild {
			all.Broken = append(all.Broken, report.Broken{Name: c.Name, Status: proof.NoBuild, Output: "CTest could not start it.", Anywhere: true})
			continue
		}
		if c.Status == proof.Fail {
			c.Output = r.outputs[place].text()
		}
		all.Cases = append(all.Cases, c)
	}
}

func (r *ctestRun) addsUpTo(failed, total string) bool {
	failures, _ := strconv.Atoi(failed) // Newer versions leave out a zero.
	fine := slices.DeleteFunc(slices.Clone(r.cases), func(c report.Case) bool { return c.Status == proof.Fail || c.Status == proof.NoBuild })
	return total == strconv.Itoa(len(r.cases)-r.disabled) && failures == len(r.cases)-len(fine)
}
