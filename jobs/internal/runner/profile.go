package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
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

// settleProfile chooses the job's profile, now that the repositories' files and visibility are known.
func (r *run) settleProfile(ctx context.Context, targets []job.Target, works []job.Work) error {
	var repos []job.Repo
	for _, target := range targets {
		repos = append(repos, target.Repo)
	}
	inFile := r.sites[works[0].Target].policy.Profile
	name, err := r.ChooseProfile(repos, r.Thread.Profile, inFile)
	if err != nil {
		return profileStop(err)
	}
	if wanted := cmp.Or(r.Thread.Profile, inFile, name); wanted != name {
		r.logf("the profile is %s, not %s, because the repository is public", name, wanted)
	}
	err = r.update(ctx, func(record *job.Record) error {
		record.Job.Profile = name
		return nil
	})
	r.useProfile()
	for _, work := range works {
		r.confine(r.sites[work.Target].policy)
	}
	return err
}

// confine holds what a repository allows the agent to the profile, as the operator's file now has it.
func (r *run) confine(rules *policy.Policy) {
	profile := r.profile()
	rules.Agent.Shell = rules.Agent.Shell && profile.Capabilities.Shell
	if profile.Egress != nil {
		rules.Agent.Egress, rules.Agent.EgressFixed = *profile.Egress, true
	}
}

// recheckProfile stops a job whose profile has been removed or withheld since it was prepared. Going on under
// another, unasked, could send the code to another provider. A push that has begun is always finished.
func (r *run) recheckProfile(ctx context.Context) error {
	if r.Job.Profile == "" || r.Job.PushBegun || !slices.Contains([]job.Step{job.Agent, job.Collect, job.Check, job.Push}, r.Job.Step) {
		return nil
	}
	if r.Job.Step == job.Agent {
		if err := r.checkModelKey(ctx); err != nil {
			return err
		}
	}
	repos := r.Thread.Repos()
	for i, repo := range repos {
		if r.Job.Step == job.Agent && repo.Private && r.PublicProfile != "" && r.PublicProfile != r.Job.Profile {
			info, err := r.GitHub.For(repo).Info(ctx)
			if err != nil {
				return err
			}
			repos[i] = info.Repo() // it may have been made public while the job waited
		}
	}
	return profileStop(r.CheckProfile(repos, r.Job.Profile))
}

func profileStop(err error) error {
	if refused, ok := errors.AsType[*job.ProfileError](err); ok {
		return &job.Stop{Reason: job.NoProfile, Detail: refused.Error()}
	}
	return err
}
