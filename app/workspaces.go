package app

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

// OpenWorkspaces is [OpenRecords] with the backends, for listing and removing workspaces. It needs no key.
func OpenWorkspaces(ctx context.Context, cfg *config.Config, log *slog.Logger) (*jobs.Service, error) {
	router, err := openRouter(ctx, cfg, filepath.Join(cfg.DataDir, "workspaces"), log)
	if err != nil {
		return nil, err
	}
	settings := job.Settings{Limits: limits(cfg.Limits), Attach: cfg.Sandbox.Workspace, Profiles: map[string]*job.Profile{}}
	for name, p := range cfg.AllProfiles() {
		settings.Profiles[name] = &job.Profile{Name: name, Workspace: manifest(p.Workspace)}
	}
	return openJobs(ctx, cfg, jobs.Config{DataDir: cfg.DataDir, Log: log, Router: router, Settings: settings})
}
