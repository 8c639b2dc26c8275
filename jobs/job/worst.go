package job

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/proof"
)

var worstFirst = []proof.Verdict{proof.Failed, proof.Unverified, proof.Checked, proof.Proven}

// WorstVerdict is the one of a job's [Record.Verdicts] that stands for them all. It is the zero value if there is none.
func (r *Record) WorstVerdict() Checked {
	all := r.Verdicts()
	if len(all) == 0 {
		return Checked{}
	}
	return slices.MinFunc(all, func(a, b Checked) int {
		return slices.Index(worstFirst, a.Verdict) - slices.Index(worstFirst, b.Verdict)
	})
}

// BrokeDown tells a job that failed from one whose verdict is "failed".
const BrokeDown = "job failed"

// outcomeWords name what came of a job that has no verdict.
var outcomeWords = map[Outcome]string{Reviewed: "reviewed", Reported: "reported", Answered: "answered", Divided: "split"}

// Finding sums up in a word or two where a job stands, or what came of it.
func (r *Record) Finding() string {
	verdict := r.WorstVerdict().Verdict
	switch one := r.Job; {
	case one.State == Failed:
		return BrokeDown
	case one.State != Succeeded:
		return string(one.State)
	case one.FoundNothing():
		return "nothing to do"
	case one.Outcome == Tried && verdict == proof.Failed:
		return "reproduced"
	case one.Outcome == Tried:
		return "not reproduced"
	}
	return cmp.Or(string(verdict), outcomeWords[r.Job.Outcome], "done")
}
