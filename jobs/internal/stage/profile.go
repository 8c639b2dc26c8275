package stage

import (
	"cmp"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Profile returns the job's profile, which is never nil. It is settled once the job has been prepared.
func (r *Run) Profile() *settings.Profile {
	return cmp.Or(r.Settings.Profiles[r.Job.Profile], r.Settings.Profiles[settings.DefaultProfile], &settings.Profile{Limits: r.Settings.Limits})
}

// UseProfile makes the profile's limits and model those of the run.
func (r *Run) UseProfile() {
	r.Limits = r.Profile().Limits
	r.Gateway = r.Profile().Gateway
}

// Confine holds what a repository allows the agent to the profile, as the operator's file now has it.
func (r *Run) Confine(rules *policy.Policy) {
	profile := r.Profile()
	rules.Agent.Shell = rules.Agent.Shell && profile.Capabilities.Shell
	if profile.Egress != nil {
		rules.Agent.Egress = *profile.Egress
		rules.Agent.EgressFixed = true
	}
	if r.Job.Backtest != nil { // a registry has the repository's later releases
		rules.Agent.Egress = egress.Declaration{Mode: egress.Closed}
		rules.Agent.EgressFixed = true
	}
}

// ForStranger reports whether the job runs a fork's code, or an outsider's text that no maintainer has vouched for.
// It is then given none of the operator's credentials or data.
func (r *Run) ForStranger() bool { return r.Job.Work[0].Fork || r.Job.ForOutsider() }

// HasModel is false when the operator has closed the gate allow_agent.
func (r *Run) HasModel() bool { return r.Gateway != nil || r.Profile().Program.Subscription != nil }
