package stage

import (
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/policy"
)

// Confidential reports whether what the agent says of its work in progress must stay off GitHub: anyone could read it
// there, and it may give away a vulnerability or the operator's data.
func (r *Run) Confidential() bool {
	if !r.Thread.Origin.Repo.Public() {
		return false
	}
	waived := r.Repos[r.Job.Work[0].Target].Policy.Publish == policy.PublishAuto
	return r.SawPrivateData.Load() || !waived && (intake.ConcernsSecurity(r.Thread) || r.Job.Observed.ReadPrivate())
}
