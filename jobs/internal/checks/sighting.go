package checks

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// sighting is what one command showed of a test file.
type sighting struct {
	status         proof.Status
	cases          []report.Case
	detail, output string
}

// weights orders the statuses, for a file of which several commands show something.
var weights = []proof.Status{proof.NotRun, proof.Pass, proof.NoBuild, proof.TimedOut, proof.Fail}

// bestSighting returns the most that any command showed of a test file, and that command's name, or "" if none showed anything.
func bestSighting(commands []policy.Command, with, without *session, edits bool) (best sighting, name string) {
	best = sighting{status: proof.NotRun, detail: cmp.Or(with.unready, "no test command picked the file up")}
	for _, command := range commands {
		o, control := with.outcome(command.Name), without.outcome(command.Name)
		seen := sighting{status: proof.NotRun}
		if runsTests(command) {
			seen = sight(o, control, edits)
		} else if control.Status == proof.Pass && o.Status == proof.Fail {
			seen = sighting{status: proof.NoBuild, output: o.Log}
		}
		if slices.Index(weights, seen.status) > slices.Index(weights, best.status) {
			best, name = seen, command.Name
		}
	}
	return best, name
}

// sight compares a run that had a test file with one that did not. Only a file that edits another answers for old tests.
func sight(with, without *verdict.Outcome, edits bool) sighting {
	switch {
	case !without.Conclusive():
		return sighting{status: proof.NotRun}
	case with.Status == proof.TimedOut:
		return sighting{status: proof.TimedOut, output: with.Log}
	case without.Tests == nil && without.Status == proof.Pass && with.Conclusive():
		return sighting{status: with.Status, output: with.Log, detail: "the command gives no result for each test, so this is its exit code"}
	case without.Tests == nil:
		return sighting{status: proof.NotRun}
	}
	before := map[string]proof.Status{}
	for _, one := range without.Tests.Cases {
		before[one.ID()] = one.Status
	}
	own := map[proof.Status][]report.Case{}
	for _, one := range casesOf(with) {
		if was, old := before[one.ID()]; !old || edits && was == proof.Pass && one.Status == proof.Fail {
			own[one.Status] = append(own[one.Status], one)
		}
	}
	if failed := own[proof.Fail]; len(failed) > 0 {
		return sighting{status: proof.Fail, cases: failed, output: cmp.Or(failed[0].Output, failed[0].Message)}
	}
	if with.Tests != nil {
		for _, suite := range with.Tests.Broken {
			if !slices.ContainsFunc(without.Tests.Broken, func(b report.Broken) bool { return b.Name == suite.Name }) {
				return sighting{status: suite.Status, output: cmp.Or(suite.Output, with.Log)}
			}
		}
	}
	switch {
	case len(own[proof.Pass]) > 0:
		return sighting{status: proof.Pass, cases: own[proof.Pass]}
	case with.ExitCode != 0 && (with.Tests == nil || with.StepFails && !without.StepFails):
		return sighting{status: proof.NoBuild, output: with.Log}
	case edits && with.Status == proof.Pass:
		return sighting{status: proof.Pass, detail: "it adds no test, so this is the whole command's result"}
	}
	return sighting{status: proof.NotRun}
}
