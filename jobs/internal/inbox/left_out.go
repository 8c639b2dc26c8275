package inbox

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// leaveOut notes what the agent does not get of one text. The job's status tells of it once the activity is accepted.
func (h *handler) leaveOut(in job.Writing, what job.Unread) {
	h.leftOut.Add(job.Omission{What: what, In: in, Count: 1})
}

// displayed returns what GitHub displays of a text, and notes what it does not.
func (h *handler) displayed(in job.Writing, markdown string) string {
	text, omissions := intake.Displayed(in, markdown)
	h.leftOut.Add(omissions...)
	return strings.TrimSpace(text)
}

// writing is the kind of text that the activity itself is.
func (h *handler) writing() job.Writing {
	if h.Kind == job.ReviewWritten {
		return job.InReview
	}
	return job.InComment
}
