package inbox

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// leaveOut notes what the agent does not get of one text. The job's status tells of it once the activity is accepted.
func (c *call) leaveOut(in job.Writing, unread ...job.Unread) {
	for _, what := range unread {
		c.leftOut.Add(job.Omission{What: what, In: in, Count: 1})
	}
}

// displayed returns what GitHub displays of a text, and notes what it does not.
func (c *call) displayed(in job.Writing, markdown string) string {
	text, unread := intake.Displayed(markdown)
	c.leaveOut(in, unread...)
	return strings.TrimSpace(text)
}

// writing is the kind of text that the activity itself is.
func (c *call) writing() job.Writing {
	if c.Kind == job.ReviewWritten {
		return job.InReview
	}
	return job.InComment
}

// leaveOutAside notes the words beside a command that passes none to the agent.
func (c *call) leaveOutAside(command intake.Command) {
	if command.SaysMore() {
		c.leaveOut(c.writing(), job.UnreadAside)
	}
}
