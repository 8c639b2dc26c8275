package app

import (
	"context"
	"log/slog"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// OpenWithApp is [OpenRecords] with the GitHub App, if the settings name one, for opening issues and looking up
// users. It needs the App's key, and still no sandbox or model.
func OpenWithApp(ctx context.Context, cfg *config.Config, log *slog.Logger) (*jobs.Service, error) {
	if cfg.GitHub.AppID == 0 {
		return OpenRecords(ctx, cfg, log)
	}
	app, err := appConfig(cfg)
	if err != nil {
		return nil, err
	}
	return openJobs(ctx, cfg, withRules(cfg, jobs.Config{DataDir: cfg.DataDir, Log: log, GitHub: app}))
}
