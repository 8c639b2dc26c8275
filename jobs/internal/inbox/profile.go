package inbox

import (
	"errors"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// readProfileLabel lets the issue's labels choose the profile, unless the sender's command has.
func (c *call) readProfileLabel(issue github.Issue) error {
	switch names := slices.Compact(job.ProfileLabels(issue.Labels)); {
	case c.profile != "" || len(names) == 0:
	case len(names) > 1:
		return job.Notice{Topic: job.AboutProfile, Subject: "the labels name several profiles (" + strings.Join(names, ", ") + "): keep one"}
	default:
		c.profile = names[0]
	}
	return nil
}

// chooseProfile makes the sender's choice, if there is one, that of the thread's jobs from now on.
func (c *call) chooseProfile(thread *job.Thread) error {
	if c.profile == "" {
		return nil
	}
	// The thread's own note of the visibility is as old as its last job.
	repos := thread.Repos()
	for i := range repos {
		repos[i].Private = c.Place.Repo.Private
	}
	err := c.CheckProfile(repos, c.profile)
	if refused, ok := errors.AsType[*job.ProfileError](err); ok {
		return job.Notice{Topic: job.AboutProfile, Subject: refused.Error()}
	}
	thread.Profile = c.profile
	return err
}

// keepsProfile refuses a choice that comes while a job is live under another profile.
func (c *call) keepsProfile(record *job.Record) error {
	if c.profile == "" || record == nil || !record.Live() || c.profile == record.Job.Profile {
		return nil
	}
	return job.Notice{Topic: job.AboutProfile, Subject: "a job keeps its profile until it ends: cancel it first, and then retry with the other"}
}
