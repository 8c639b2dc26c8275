package poll

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/errand-bot/errand/handlers/internal/events"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// Deliveries reads GitHub's log of webhook deliveries, since GitHub does not try a failed one again.
type Deliveries struct {
	App   *github.App
	Inbox Inbox
	Log   *slog.Logger
}

// Read stores the activities of the deliveries that failed since the last reading.
func (d Deliveries) Read(ctx context.Context) error {
	return follow(ctx, d.Inbox, "deliveries", time.Now(), func(since time.Time) ([]job.Activity, error) {
		deliveries, err := d.App.Deliveries(ctx, since)
		if err != nil {
			return nil, err
		}
		var missed []job.Activity
		for _, delivery := range deliveries {
			if delivery.Delivered || !slices.Contains(events.Names(), delivery.Event) {
				continue
			}
			event, payload, err := d.App.DeliveryPayload(ctx, delivery.ID)
			if github.IsGone(err) {
				d.Log.Warn("GitHub no longer has a missed delivery", "delivery", delivery.GUID, "event", delivery.Event)
				continue
			} else if err != nil {
				return nil, err
			}
			activities, err := events.Parse(event, delivery.GUID, payload)
			if err != nil {
				d.Log.Warn("skipped a missed delivery", "delivery", delivery.GUID, "error", err)
			}
			missed = append(missed, activities...)
		}
		return missed, nil
	})
}
