package verdict

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// changingNames knows the tests that have another name in every run, as with a time or a random number in it. Such a
// test is known by its place among its like instead.
type changingNames struct {
	// lasting are the IDs that two runs have in common.
	lasting map[string]bool
	// stems has, for each group with changing names, what those names begin with.
	stems map[string]string
}

// groupOf keeps together the tests that one declaration generates, or else those of one suite.
func groupOf(t report.Case) string {
	if t.Variant == "" {
		return t.Suite
	}
	return t.Suite + " " + t.Declared
}

// askForCensus asks for a second run of the head, to tell a name that changes from a test that came or went.
func (j *checkJudge) askForCensus() {
	asked := slices.ContainsFunc(j.Repeats, func(r *Repeat) bool { return r.census && r.Check == j.Check })
	if j.names == nil && !asked {
		j.Repeats = append(j.Repeats, &Repeat{Check: j.Check, Way: onHead, Fresh: true, census: true})
	}
}

// learnNames compares a second run of the head with the first, and settles the names of every run so far.
func (c *Check) learnNames(again *Outcome) {
	c.names = &changingNames{lasting: map[string]bool{}, stems: map[string]string{}}
	head := c.Runs[onHead]
	if !again.Conclusive() || len(again.cases()) != len(head.cases()) {
		return
	}
	seenIn := map[string]*Outcome{}
	for _, o := range append(slices.Collect(maps.Values(c.Runs)), again) {
		for _, t := range o.cases() {
			if o.borrowed(t) {
				continue
			}
			if first := seenIn[t.ID()]; first != nil && first != o {
				c.names.lasting[t.ID()] = true
			}
			seenIn[t.ID()] = o
		}
	}
	for _, t := range slices.Concat(head.cases(), again.cases()) {
		if !head.has(t) || !again.has(t) {
			c.names.noteStem(t)
		}
	}
	for _, o := range c.Runs {
		c.names.settle(o)
	}
}

// noteStem cuts a group's stem down to the words, before any digit, that it shares with one more name.
func (n *changingNames) noteStem(t report.Case) {
	stem, known := n.stems[groupOf(t)]
	if !known {
		stem = t.Name
	}
	if i := strings.IndexFunc(stem, unicode.IsDigit); i >= 0 {
		stem = stem[:i]
	}
	for !strings.HasPrefix(t.Name, stem) {
		stem = stem[:len(stem)-1]
	}
	if known {
		stem = strings.TrimRightFunc(stem, func(r rune) bool { return unicode.IsLetter(r) || r == unicode.ReplacementChar })
	}
	n.stems[groupOf(t)] = stem
}

// Settled gives the tests of a further run the names that they have in the others, and returns it.
func (c *Check) Settled(o *Outcome) *Outcome {
	c.names.settle(o)
	return o
}

// settle gives each test with a changing name the name of its place. It may be called again on the same run.
func (n *changingNames) settle(o *Outcome) {
	if n == nil || len(n.stems) == 0 || o == nil {
		return
	}
	places := map[string]int{}
	for i, t := range o.cases() {
		stem, changes := n.stems[groupOf(t)]
		if changes && !n.lasting[t.ID()] && strings.HasPrefix(t.Name, stem) {
			places[groupOf(t)]++
			o.Tests.Cases[i].Name = fmt.Sprintf("%s… (%d)", stem, places[groupOf(t)])
			o.Tests.Cases[i].Namesakes = 0
		}
	}
	o.index = nil
}

// pairNamesakes matches old tests with the head's where more of them share a name than did before. Their numbers are
// then no guide, since a new one may have come first. Each old one takes, in order, the next whose results fit it best.
func (j *checkJudge) pairNamesakes(old []report.Case) map[string]report.Case {
	before, after := map[string][]report.Case{}, map[string][]report.Case{}
	for _, t := range old {
		before[t.SharedID()] = append(before[t.SharedID()], t)
	}
	for _, t := range j.run(onHead).cases() {
		after[t.SharedID()] = append(after[t.SharedID()], t)
	}
	pairs := map[string]report.Case{}
	for name, olds := range before {
		candidates := after[name]
		if len(candidates) <= len(olds) {
			continue
		}
		for i, was := range olds {
			best, spare := 0, len(candidates)-(len(olds)-i)
			for k := 1; k <= spare && !j.fits(subject{was, candidates[best]}); k++ {
				if j.fits(subject{was, candidates[k]}) {
					best = k
				}
			}
			pairs[was.ID()] = candidates[best]
			candidates = candidates[best+1:]
		}
	}
	return pairs
}

// fits reports whether an old test and a new one give the same results on the same code.
func (j *checkJudge) fits(s subject) bool {
	decided := func(status proof.Status) bool { return status == proof.Pass || status == proof.Fail }
	if !j.testsChanged || !decided(j.status(s, withBaseTests)) {
		return j.status(s, onBase) == s.now.Status
	}
	onBaseCode := j.status(s, withHeadTests)
	return j.status(s, withBaseTests) == s.now.Status && (!decided(onBaseCode) || onBaseCode == j.status(s, onBase))
}
