package verdict

import (
	"math/bits"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// samplesFor says how often a result must recur on each of two sides before it counts.
//
// A test that passes by chance is likeliest to mislead when it is a fair coin. It then fails six times on one side and
// passes six times on the other in one job of 2,048, counting both directions. Each flaky test is another chance, so
// every doubling of those seen adds a sample.
func samplesFor(flaky int) int { return 5 + bits.Len(uint(flaky)) }

// probe is a claim that repeated runs must bear out: in this way, this gives that result.
type probe struct {
	way  proof.Way
	name string
	// tests are all that a run needs to take in. With none, it is the whole command.
	tests []report.Case
	read  func(*Outcome) proof.Status
	want  proof.Status
	// excuse is set for a claim that counts against the change. Only that result refutes it: a run that breaks does not.
	excuse  proof.Status
	samples int
	// inFull is set where quick results are not enough.
	inFull bool
}

type probeKey struct {
	way  proof.Way
	name string
}

// tally holds a probe's results. Quick ones come from one sandbox, with the tests alone where the runner allows that.
// Fresh ones come from a full run in a sandbox of its own.
type tally struct{ quick, fresh []proof.Status }

// finding is what the results so far say of a probe.
type finding int

const (
	holds finding = iota
	wantsQuick
	wantsFresh
	// refuted is a claim that no repeat bore out, and varies one that some did.
	refuted
	varies
)

func (p probe) refutedBy(status proof.Status) bool {
	return status != p.want && (p.excuse == "" || status == p.excuse)
}

// weigh believes quick results that all agree with the claim, or that come and go. Those that turn against it and stay
// so may be the doing of a test that needs its neighbours or leaves something behind, and fresh runs settle that.
func (p probe) weigh(t *tally) finding {
	turned := slices.IndexFunc(t.quick, p.refutedBy)
	switch {
	case turned >= 0 && slices.Contains(t.quick[turned:], p.want):
		return varies
	case slices.ContainsFunc(t.fresh, p.refutedBy) && slices.Contains(slices.Concat(t.quick, t.fresh), p.want):
		return varies
	case slices.ContainsFunc(t.fresh, p.refutedBy):
		return refuted
	case len(t.quick) < p.samples:
		return wantsQuick
	case p.inFull && len(t.fresh) == 0:
		return wantsFresh
	case !slices.ContainsFunc(t.quick, func(status proof.Status) bool { return status != p.want }):
		return holds
	case len(t.fresh) <= p.samples:
		return wantsFresh
	}
	return holds
}

func (c *Check) tally(p probe) *tally {
	key := probeKey{p.way, p.name}
	if c.tallies == nil {
		c.tallies = map[probeKey]*tally{}
	}
	if c.tallies[key] == nil {
		c.tallies[key] = &tally{}
	}
	return c.tallies[key]
}

// Repeat asks for further runs of a command in one way. Give each to [Repeat.Note] until it is [Repeat.Done].
type Repeat struct {
	Check *Check
	Way   proof.Way
	// Fresh asks for one run of the whole command in a sandbox of its own. Otherwise the runs may share a sandbox, and
	// need only take in [Repeat.Tests].
	Fresh bool

	probes []probe
	// census marks the run that shows which names last.
	census bool
	noted  bool
}

// Tests lists the tests in question. It is empty if the whole command is.
func (r *Repeat) Tests() []report.Case {
	var tests []report.Case
	for _, p := range r.probes {
		if len(p.tests) == 0 {
			return nil
		}
		tests = append(tests, p.tests...)
	}
	return tests
}

// Misses reports whether a run left out a test in question, as one that was narrowed by a wrong name does.
func (r *Repeat) Misses(o *Outcome) bool {
	r.Check.names.settle(o)
	return slices.ContainsFunc(r.Tests(), func(t report.Case) bool {
		status := o.status(t)
		return t.Name != "" && (status == proof.NotRun || status == proof.Skip || status == proof.NoBuild && o.StepFails)
	}) || o.Status == proof.Unreadable
}

// Note takes in a run.
func (r *Repeat) Note(o *Outcome) {
	r.noted = true
	if r.census {
		r.Check.learnNames(o)
		return
	}
	r.Check.names.settle(o)
	for _, p := range r.probes {
		if t := r.Check.tally(p); r.Fresh {
			t.fresh = append(t.fresh, p.read(o))
		} else {
			t.quick = append(t.quick, p.read(o))
		}
	}
}

// Done reports whether enough runs have been noted.
func (r *Repeat) Done() bool {
	if r.Fresh {
		return r.noted
	}
	return !slices.ContainsFunc(r.probes, func(p probe) bool { return p.weigh(r.Check.tally(p)) == wantsQuick })
}

// Runs says how many more are wanted, if they bear the claims out.
func (r *Repeat) Runs() (n int) {
	if r.Fresh {
		return 1
	}
	for _, p := range r.probes {
		n = max(n, p.samples-len(r.Check.tally(p).quick))
	}
	return n
}

// confirm returns the worst finding of some probes, and asks for the runs that they still need.
func (j *checkJudge) confirm(probes ...probe) finding {
	findings := make([]finding, len(probes))
	for i := range probes {
		probes[i].way = j.way(probes[i].way)
		findings[i] = probes[i].weigh(j.tally(probes[i]))
	}
	worst := slices.Max(findings)
	for i, p := range probes {
		if worst < refuted && findings[i] != holds {
			r := j.repeat(p.way, findings[i] == wantsFresh)
			r.probes = append(r.probes, p)
		}
		if p.way == onHead && slices.Contains(j.tally(p).quick, proof.NotRun) {
			j.askForCensus()
		}
	}
	return worst
}

func (j *checkJudge) repeat(way proof.Way, fresh bool) *Repeat {
	for _, r := range j.Repeats {
		if r.Check == j.Check && r.Way == way && r.Fresh == fresh && !r.census {
			return r
		}
	}
	r := &Repeat{Check: j.Check, Way: way, Fresh: fresh}
	j.Repeats = append(j.Repeats, r)
	return r
}

// tidyRepeats drops the runs that could only bear out a proof which the verdict has no use for, and orders the rest:
// names first, since all else is keyed by them, then the head, whose time bounds the other ways.
func (j *judge) tidyRepeats() {
	j.Repeats = slices.DeleteFunc(j.Repeats, func(r *Repeat) bool {
		r.probes = slices.DeleteFunc(r.probes, func(p probe) bool { return p.excuse == "" && j.Verdict != proof.Proven })
		return len(r.probes) == 0 && !r.census
	})
	rank := func(r *Repeat) int {
		return slices.Index([]bool{r.census, !r.Fresh && r.Way == onHead, !r.Fresh, true}, true)
	}
	slices.SortStableFunc(j.Repeats, func(a, b *Repeat) int { return rank(a) - rank(b) })
}

// gives is the claim that a subject has some result in a way.
func (j *checkJudge) gives(s subject, way proof.Way, want proof.Status) probe {
	test := s.in(way)
	p := probe{way: way, name: test.ID(), want: want, samples: j.samples, read: func(o *Outcome) proof.Status { return o.Status }}
	if !s.isCommand() {
		p.tests = []report.Case{test}
		p.read = func(o *Outcome) proof.Status { return o.status(test) }
	}
	return p
}

// byChance reports whether a subject's failure in one way, beside its pass in another, is down to chance. It is for
// results that count against the change. With no way in which it passes, the failure alone must recur twice as often.
func (j *checkJudge) byChance(s subject, failsOn, passesOn proof.Way) bool {
	fails := j.gives(s, failsOn, proof.Fail)
	fails.excuse = proof.Pass
	if passesOn == "" {
		fails.samples *= 2
		return j.confirm(fails) >= refuted
	}
	passes := j.gives(s, passesOn, proof.Pass)
	passes.excuse = proof.Fail
	// Failures are settled before proofs, when fewer of the flaky tests have been seen.
	fails.samples++
	passes.samples++
	return j.confirm(fails, passes) >= refuted
}
