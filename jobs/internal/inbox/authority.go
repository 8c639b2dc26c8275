package inbox

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// authoriseElsewhere fails unless the sender can also write to the other repositories of the thread at this place,
// as every other door asks: whoever steers the agent steers what it pushes to each.
func (c *call) authoriseElsewhere(ctx context.Context) error {
	record, err := c.thread(ctx)
	if record == nil {
		return err
	}
	for _, repo := range record.Thread.Repos() {
		if repo.ID == c.Place.Repo.ID {
			continue
		}
		can, err := c.GitHub.For(repo).CanWrite(ctx, c.Sender.Login)
		if err != nil && !errors.Is(err, github.ErrUninstalled) && !github.IsGone(err) {
			return err
		} else if !can {
			return job.Notice{Topic: job.AboutOtherAccess}
		}
	}
	return nil
}
