package runner

import (
	"cmp"
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// profile returns the job's profile, which is never nil. It is settled once the job has been prepared.
func (r *run) profile() *job.Profile {
	return cmp.Or(r.Profiles[r.Job.Profile], r.Profiles[job.DefaultProfile], &job.Profile{Limits: r.Settings.Limits})
}

// useProfile makes the profile's limits, model and backend those of the run.
func (r *run) useProfile() {
	r.Limits, r.Gateway = r.profile().Limits, r.profile().Gateway
	r.Backend = r.Router.For(r.profile().Sandbox)
}

// credential returns a credential's present value, which the redactor then knows.
func (r *run) credential(_ context.Context, c job.Credential) (string, error) {
	r.Redactor.Add(c.Value)
	return c.Value, nil
}
