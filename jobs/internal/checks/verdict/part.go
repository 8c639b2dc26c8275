package verdict

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// Part is the tests that a narrowed run answers for: whole suites or, where a runner cannot be kept to files, all the
// tests that are declared under some names.
type Part struct{ Suites, Declared []string }

// Has reports whether a test is one of them.
func (p Part) Has(c report.Case) bool {
	return slices.Contains(p.Suites, c.Suite) || slices.Contains(p.Declared, c.Declared)
}

// Over fills in, for a run of a part, the results that a full run gave for the rest.
func (o *Outcome) Over(full *Outcome, part Part) *Outcome {
	if !o.Conclusive() || o.Tests == nil || full == nil || full.Tests == nil {
		return o
	}
	// A runner may take in more than it was asked to. Further suites are whole, but further names may lack their namesakes.
	seen := *o.Tests
	if part.Declared != nil {
		seen.Cases = slices.DeleteFunc(slices.Clone(seen.Cases), func(c report.Case) bool { return !part.Has(c) })
	} else {
		part.Suites = slices.Clone(part.Suites)
		for _, c := range seen.Cases {
			if !part.Has(c) {
				part.Suites = append(part.Suites, c.Suite)
			}
		}
	}
	rest := &report.Tests{
		Suites: full.Tests.Suites,
		Cases:  slices.DeleteFunc(slices.Clone(full.Tests.Cases), part.Has),
		Broken: slices.DeleteFunc(slices.Clone(full.Tests.Broken), func(b report.Broken) bool { return slices.Contains(part.Suites, b.Name) }),
	}
	return &Outcome{Status: o.Status, ExitCode: o.ExitCode, Log: o.Log, ReadLog: o.ReadLog, Tests: report.Merge(&seen, rest), own: &part}
}

// AgreesBeyond reports whether two runs have the same tests with the same results, outside of a part.
func (o *Outcome) AgreesBeyond(part Part, other *Outcome) bool {
	differs := func(a, b *Outcome) bool {
		return slices.ContainsFunc(a.cases(), func(c report.Case) bool { return !part.Has(c) && b.status(c) != c.Status })
	}
	return !differs(o, other) && !differs(other, o)
}

// FailsBeyond reports whether anything broke, or a test outside of a part failed.
func (o *Outcome) FailsBeyond(part Part) bool {
	return len(o.broken()) > 0 || slices.ContainsFunc(o.cases(), func(c report.Case) bool { return c.Status == proof.Fail && !part.Has(c) })
}

// TookIn reports whether the run has a result for each of some tests of another run. With unchanged, it must be the same one.
func (o *Outcome) TookIn(tests []report.Case, unchanged bool) bool {
	return !slices.ContainsFunc(tests, func(c report.Case) bool {
		isLost := slices.ContainsFunc(o.broken(), func(b report.Broken) bool { return b.Covers(c) })
		return !o.has(c) && !isLost || unchanged && o.status(c) != c.Status
	})
}

// borrowed reports whether a result was filled in from another run.
func (o *Outcome) borrowed(c report.Case) bool {
	return o.own != nil && !o.own.Has(c)
}
