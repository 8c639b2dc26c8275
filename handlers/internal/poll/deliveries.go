package poll

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/errand-bot/errand/handlers/internal/events"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// Deliveries reads GitHub's log of webhook deliveries, since GitHub does not try a failed one again.
type Deliveries struct {
	App  *github.App
	Jobs *jobs.Service
	Log  *slog.Logger

	// stored has the missed deliveries of the last reading that need not be fetched again.
	stored map[string]bool
}

// Read stores the activities of the deliveries that failed since the last reading. If it fails, those before the
// failure are kept, and the next reading goes on from there.
func (d *Deliveries) Read(ctx context.Context) error {
	return follow(ctx, d.Jobs, "deliveries", time.Now(), func(since time.Time) ([]job.Activity, error) {
		deliveries, err := d.App.Deliveries(ctx, since)
		if err != nil {
			return nil, err
		}
		missed := slices.DeleteFunc(deliveries, func(one github.Delivery) bool {
			return one.Delivered || !slices.Contains(events.Names(), one.Event)
		})
		before := d.stored
		d.stored = map[string]bool{}
		for _, delivery := range missed {
			d.stored[delivery.GUID] = before[delivery.GUID]
		}
		for _, delivery := range missed {
			if !d.stored[delivery.GUID] {
				if err := d.store(ctx, delivery); err != nil {
					return nil, err
				}
				d.stored[delivery.GUID] = true
			}
		}
		return nil, nil
	})
}

func (d *Deliveries) store(ctx context.Context, delivery github.Delivery) error {
	event, payload, err := d.App.DeliveryPayload(ctx, delivery.ID)
	if github.IsGone(err) {
		d.Log.Warn("GitHub no longer has a missed delivery", "delivery", delivery.GUID, "event", delivery.Event)
		return nil
	} else if err != nil {
		return err
	}
	activities, err := events.Parse(event, delivery.GUID, payload)
	if err != nil {
		d.Log.Warn("skipped a missed delivery", "delivery", delivery.GUID, "error", err)
	}
	return d.Jobs.Receive(ctx, activities...)
}
