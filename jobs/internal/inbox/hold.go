package inbox

import (
	"cmp"
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/job"
)

// announceLooks is how often an approval is put off until the comment that it may be answering has been noted.
const announceLooks = 5

var errUnannounced = errors.New("what is to be approved is still being posted")

// checkRead fails unless the sender wrote after the plan, or the whole diff, that a wait holds had been posted.
// Otherwise an approval that was sent twice, came late or was meant for another wait would let unread code through.
func (h *handler) checkRead(ctx context.Context, wait *job.Wait) error {
	unread := job.Notice{Topic: job.AboutUnread}
	if wait != nil && wait.For == job.ForPlan {
		unread = job.Notice{Topic: job.AboutPlan, Subject: "unread"}
	}
	switch {
	case wait == nil || wait.Hold == nil && wait.For != job.ForPlan:
		return nil
	case wait.Hold != nil && wait.Hold.Diff == "":
		return job.Notice{Topic: job.AboutUnread, Subject: "long"}
	case wait.Comment == 0 && h.mail.Attempts < announceLooks:
		return errUnannounced
	case wait.Comment == 0:
		unread.Subject = cmp.Or(unread.Subject, "unposted")
		return unread
	}
	follows := h.ID > wait.Comment
	if h.Kind != job.Commented { // a review's id is of another series
		announcement, err := h.repo.Comment(ctx, wait.Comment)
		if err != nil {
			return err
		}
		follows = h.At.After(announcement.CreatedAt)
	}
	if !follows {
		return unread
	}
	return nil
}
