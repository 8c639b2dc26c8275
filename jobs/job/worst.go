package job

import (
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
