package outbox

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

// postHeldDiff posts the diff that a wait asks people to read, if there is one. It goes before the wait's own
// comment, so whoever answers that comment has had all of it.
func (d *delivery) postHeldDiff(ctx context.Context, wait *job.Wait) error {
	if wait == nil || wait.Hold == nil || wait.Hold.Diff == "" {
		return nil
	}
	var parts []job.DiffPart
	if err := blob.ReadJSON(ctx, d.Blobs, wait.Hold.Diff, &parts); err != nil {
		return fmt.Errorf("read the held diff: %w", err)
	}
	for i, part := range parts {
		body, err := message.Diff(part, i+1, len(parts))
		if err != nil {
			return err
		}
		if _, err := d.repo.EnsureComment(ctx, d.effect.Place.Number, fmt.Sprintf("%s-diff-%d", d.effect.Key, i+1), body); err != nil {
			return err
		}
	}
	return nil
}
