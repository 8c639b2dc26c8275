package inbox

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// readProfileLabel lets the issue's labels choose the profile, unless the sender's command has.
func (h *handler) readProfileLabel(issue github.Issue) error {
	switch names := slices.Compact(job.ProfileLabels(issue.Labels)); {
	case h.profile != "" || len(names) == 0:
	case len(names) > 1:
		return job.Notice{Topic: job.AboutProfile, Subject: "the labels name several profiles (" + strings.Join(names, ", ") + "): keep one"}
	default:
		h.profile = names[0]
	}
	return nil
}

// keepsProfile refuses a choice that comes while a job is live under another profile.
func (h *handler) keepsProfile(record *job.Record) error {
	if h.profile == "" || record == nil || !record.Live() || h.profile == record.Job.Profile {
		return nil
	}
	return job.Notice{Topic: job.AboutProfile, Subject: "a job keeps its profile until it ends: cancel it first, and then retry with the other"}
}
