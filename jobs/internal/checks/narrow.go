package checks

import (
	"path"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// narrowing is a call that takes in only the tests which a mixed way has from the other side.
type narrowing struct {
	args []string
	// part is what it answers for. The results of all other tests are those of the side with the same code.
	part verdict.Part
	// tests are set where the suites share a process in a full run, so that leaving some out may change a result.
	tests []report.Case
}

// narrow returns nil if a command has to run in full in a mixed way.
func (c *checker) narrow(check *verdict.Check, way proof.Way) *narrowing {
	command, _ := c.Policy.Command(check.Name)
	base, head := check.Runs[proof.OnBase], check.Runs[proof.OnHead]
	if way == proof.OnHeadWithBaseCode || c.InFull {
		return nil
	}
	if only := known.RunnerOf(command.Run).OnlySuites; only != nil {
		packages := c.change.TestedPackages()
		if !covers(head, packages) || way == proof.OnBaseWithHeadTests && !covers(base, packages) {
			return nil
		}
		if args, ok := only(command.Run, packages); ok {
			return &narrowing{args: args, part: verdict.Part{Suites: packages}}
		}
		return nil
	}
	if !ranAllTests(base) || !ranAllTests(head) {
		return nil
	}
	for _, try := range []func(policy.Command, *verdict.Outcome, *verdict.Outcome, proof.Way) *narrowing{c.narrowToPrograms, c.narrowToFiles, c.narrowToNames} {
		// Where another test's result changed, only a full run tells whether the code or the changed tests did that.
		if n := try(command, base, head, way); n != nil && head.AgreesBeyond(n.part, base) {
			return n
		}
	}
	return nil
}

// take sets the tests that the run must have: those of its part, on the side whose tests the way has.
func (n *narrowing) take(base, head *verdict.Outcome, way proof.Way) {
	from := head
	if way == proof.OnHeadWithBaseTests {
		from = base
	}
	n.tests = slices.DeleteFunc(slices.Clone(from.Tests.Cases), func(t report.Case) bool { return !n.part.Has(t) })
}

func (c *checker) narrowToPrograms(command policy.Command, base, head *verdict.Outcome, way proof.Way) *narrowing {
	only := known.RunnerOf(command.Run).OnlyPrograms
	if only == nil {
		return nil
	}
	n := &narrowing{}
	n.args, n.part.Suites = only(command.Run, c.change.LoneTestFiles(), ecosystem.Selection(head.Tests.Cases).Suites())
	n.take(base, head, way)
	if len(n.tests) == 0 {
		return nil
	}
	return n
}

func (c *checker) narrowToFiles(command policy.Command, base, head *verdict.Outcome, way proof.Way) *narrowing {
	old, now := c.change.TestsInChangedFiles(base.Tests.Cases, head.Tests.Cases)
	n := &narrowing{part: verdict.Part{Suites: ecosystem.Selection(slices.Concat(old, now)).Suites()}, tests: now}
	if way == proof.OnHeadWithBaseTests {
		n.tests = old
	}
	var ok bool
	n.args, ok = known.OnlyFiles(command.Run, c.head.observed[command.Name].Reported, n.tests)
	if !ok {
		return nil
	}
	return n
}

// narrowToNames is for a runner that does not say which file has a test.
func (c *checker) narrowToNames(command policy.Command, base, head *verdict.Outcome, way proof.Way) *narrowing {
	n := &narrowing{part: verdict.Part{Declared: c.change.DeclaredInChangedFiles(base.Tests.Cases, head.Tests.Cases)}}
	n.take(base, head, way)
	command, ok := c.narrowed(command, n.tests)
	if !ok {
		return nil
	}
	n.args = command.Run
	return n
}

// covers reports whether a full run took in each of some packages.
func covers(o *verdict.Outcome, packages []string) bool {
	return len(packages) > 0 && o.Conclusive() && o.Tests != nil &&
		!slices.ContainsFunc(packages, func(name string) bool { return !slices.Contains(o.Tests.Suites, name) })
}

func ranAllTests(o *verdict.Outcome) bool {
	return o.Conclusive() && o.Tests != nil && len(o.Tests.Broken) == 0
}

// holds reports whether a narrowed run can stand for a full one. It cannot if it missed a test. Nor can it if an old test
// fails on the head's code, which counts against the change and may only be for want of its neighbours.
func (n *narrowing) holds(o *verdict.Outcome, way proof.Way) bool {
	if n.tests == nil {
		return true
	}
	if n.part.Declared != nil && o.FailsBeyond(n.part) {
		return false
	}
	return o.Conclusive() && o.Tests != nil && o.TookIn(n.tests, way == proof.OnHeadWithBaseTests)
}

// projectsApart lists the folders of the detected projects that the change cannot affect.
func (c *checker) projectsApart() []string {
	var dirs []string
	for _, command := range c.Policy.Commands {
		if dir := path.Clean(command.Dir); command.Check && runsTests(command) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if c.InFull || len(dirs) < 2 || slices.ContainsFunc(c.Policy.Commands, func(command policy.Command) bool { return !command.Detected }) {
		return nil
	}
	apart := c.change.OutOfReach(dirs)
	if len(apart) > 0 {
		const maxNamed = 5
		c.note("The checks of %s were left out: nothing there leads to a project that changed.", plaintext.Some(apart, maxNamed))
	}
	return apart
}
