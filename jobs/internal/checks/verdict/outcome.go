package verdict

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// Outcome is what one run of one command showed. A nil Outcome is a run that did not take place.
type Outcome struct {
	Status   proof.Status `json:"status"`
	Detail   string       `json:"detail,omitempty"`
	ExitCode int          `json:"exitCode"`
	// Tests and Scan are nil when the command gave no such report.
	Tests *report.Tests `json:"tests,omitempty"`
	Scan  *report.Scan  `json:"scan,omitempty"`
	// StepFails is set when its script failed at something other than a test, such as a compiler or a linter.
	StepFails bool `json:"stepFails,omitempty"`
	// Partial is as much of the report as a run that timed out had written.
	Partial *report.Tests `json:"-"`
	// Blocked is set when it was refused a host.
	Blocked bool `json:"-"`
	// Log is what the command printed. If ReadLog is set it is only the end, and ReadLog fetches the whole.
	Log     string        `json:"-"`
	ReadLog func() string `json:"-"`

	// own is what a narrowed run took in. It is nil for a full one.
	own   *Part
	index map[string]int
}

// Conclusive reports whether the command ran to its end and could be read.
func (o *Outcome) Conclusive() bool {
	return o != nil && (o.Status == proof.Pass || o.Status == proof.Fail || o.Status == proof.NoBuild)
}

func (o *Outcome) wholeLog() string {
	if o.ReadLog == nil {
		return o.Log
	}
	return o.ReadLog()
}

func (o *Outcome) cases() []report.Case {
	if o == nil || o.Tests == nil {
		return nil
	}
	return o.Tests.Cases
}

func (o *Outcome) broken() []report.Broken {
	if o == nil || o.Tests == nil {
		return nil
	}
	return o.Tests.Broken
}

func (o *Outcome) hasBroken(b report.Broken) bool {
	return slices.ContainsFunc(o.broken(), func(own report.Broken) bool {
		return own.Name == b.Name && own.Status == b.Status
	})
}

func (o *Outcome) find(c report.Case) (report.Case, bool) {
	if len(o.cases()) == 0 {
		return report.Case{}, false
	}
	if o.index == nil {
		o.index = map[string]int{}
		for i, own := range o.Tests.Cases {
			o.index[own.ID()] = i
		}
	}
	i, ok := o.index[c.ID()]
	return o.Tests.Cases[i], ok
}

func (o *Outcome) has(c report.Case) bool {
	_, ok := o.find(c)
	return ok
}

// status gives a test's result, or the reason that the run has none for it.
func (o *Outcome) status(c report.Case) proof.Status {
	if o == nil {
		return proof.NotRun
	}
	if own, ok := o.find(c); ok {
		return own.Status
	}
	for _, b := range o.broken() {
		if b.Covers(c) {
			return b.Status
		}
	}
	switch {
	case o.Status == proof.Unreadable && o.ExitCode != 0:
		// The command gave a report on the head, so here it stopped before the tests, as at a compiler's error.
		return proof.NoBuild
	case c.Name == "" && o.Tests != nil && o.Conclusive():
		if slices.ContainsFunc(o.cases(), func(t report.Case) bool { return t.Suite == c.Suite && t.Status == proof.Fail }) {
			return proof.Fail
		}
		return proof.Pass // A suite as a whole passes when nothing in it fails.
	case o.StepFails && o.Conclusive():
		return proof.NoBuild // The script stopped ahead of this test's runner.
	case o.Status == proof.Pass || o.Status == proof.Fail:
		return proof.NotRun
	}
	return o.Status
}

// unexplained reports a failure that no test, suite or finding accounts for.
func (o *Outcome) unexplained() bool {
	if o == nil || o.Status != proof.Fail && (o.Status != proof.NoBuild || !o.StepFails) {
		return false
	}
	if o.Scan != nil {
		return len(o.Scan.Findings) == 0
	}
	return o.StepFails || o.Tests == nil || o.Tests.Counts().Failed == 0 && len(o.Tests.Broken) == 0
}

// Notices reports whether this run is worse than the head's: something that passed there does not pass here.
func (o *Outcome) Notices(head *Outcome) bool {
	return head.Status == proof.Pass && o.Status != proof.Pass || slices.ContainsFunc(head.cases(), func(c report.Case) bool {
		return c.Status == proof.Pass && o.status(c) != proof.Pass
	})
}

// RecursIn reports whether all that fails in this run also fails in another, and with the same words.
func (o *Outcome) RecursIn(other *Outcome) bool {
	if o.Status == proof.Pass {
		return true
	}
	differs := func(c report.Case) bool {
		return c.Status == proof.Fail && (other.status(c) != proof.Fail || o.maskedFailureOf(c) != other.maskedFailureOf(c))
	}
	isMended := func(b report.Broken) bool { return !other.hasBroken(b) }
	return other.Status != proof.Pass && !slices.ContainsFunc(o.cases(), differs) && !slices.ContainsFunc(o.broken(), isMended) &&
		(!o.unexplained() || other.unexplained() && o.ExitCode == other.ExitCode && addedComplaints(other, o) == "")
}

// maskedFailureOf is a test's failure, less what varies from run to run.
func (o *Outcome) maskedFailureOf(t report.Case) string {
	return varying.ReplaceAllString(o.failureOf(t), "")
}

// StatusOf gives a test's result, or the reason that the run has none for it. The zero test stands for the command.
func (o *Outcome) StatusOf(t report.Case) proof.Status {
	if o != nil && t.ID() == "" {
		return o.Status
	}
	return o.status(t)
}

// FailsIn reports whether a test fails, or another that has the same declaration.
func (o *Outcome) FailsIn(t report.Case) bool {
	return o.StatusOf(t) == proof.Fail || t.Declared != "" && slices.ContainsFunc(o.cases(), func(c report.Case) bool {
		return c.Status == proof.Fail && keyOf(c) == keyOf(t)
	})
}
