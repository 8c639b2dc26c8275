package app

import (
	"context"
	"log/slog"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// OpenForShell opens the jobs for entering their sandboxes. It needs no model's key.
func OpenForShell(ctx context.Context, cfg *config.Config, log *slog.Logger) (_ *jobs.Service, err error) {
	service, noAgent := jobs.Config{Log: log}, *cfg
	noAgent.Gates.AllowAgent = false
	if cfg.GitHub.AppID != 0 {
		if service.GitHub, err = appConfig(cfg); err != nil {
			return nil, err
		}
	}
	return open(ctx, &noAgent, service)
}
