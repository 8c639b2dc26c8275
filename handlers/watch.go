package handlers

import (
	"context"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/handlers/internal/poll"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
)

// catchUpInterval is how often a server that gets webhooks looks for any that it missed.
const catchUpInterval = 5 * time.Minute

// Poll asks GitHub what has happened, at every interval, until ctx ends. It takes the place of webhooks.
func Poll(ctx context.Context, app *github.App, service *jobs.Service, interval time.Duration, log *slog.Logger) {
	poll.Every(ctx, interval, log, poll.NewRepositories(app, service).Read)
}

// CatchUp fetches the webhook deliveries that did not arrive, at once and then now and again, until ctx ends.
func CatchUp(ctx context.Context, app *github.App, service *jobs.Service, log *slog.Logger) {
	poll.Every(ctx, catchUpInterval, log, (&poll.Deliveries{App: app, Jobs: service, Log: log}).Read)
}

// Survey reads the automations that no webhook has told of, at once and then now and again, until ctx ends.
func Survey(ctx context.Context, app *github.App, service *jobs.Service, log *slog.Logger) {
	poll.Every(ctx, catchUpInterval, log, func(ctx context.Context) error { return poll.Survey(ctx, app, service) })
}
