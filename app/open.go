package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/settings"
)

// Needs says what a command needs beside the jobs' records. Each part costs a key or a working backend, which a
// command that does without it must not ask for. The zero value is enough to look at jobs and to steer them.
type Needs struct {
	// GitHub is the App, if the settings name one.
	GitHub bool
	// Workspaces are the backends, for listing and removing workspaces.
	Workspaces bool
	// Sandboxes are the backends with their proxy and the operator's credentials, for running commands.
	Sandboxes bool
	// Agent adds the models' keys to Sandboxes, for running jobs.
	Agent bool
}

// Open opens the installation that the settings name.
func Open(ctx context.Context, cfg *config.Config, log *slog.Logger, needs Needs) (_ *jobs.Service, err error) {
	service := jobs.Config{Log: log}
	if needs.GitHub && cfg.GitHub.AppID != 0 {
		service.GitHub, err = appConfig(cfg)
		if err != nil {
			return nil, err
		}
	}
	return open(ctx, cfg, service, needs, &secretReader{cfg: cfg})
}

// open is [Open] for a service whose log and App are settled.
func open(ctx context.Context, cfg *config.Config, service jobs.Config, needs Needs, secrets *secretReader) (_ *jobs.Service, err error) {
	switch {
	case needs.Agent:
		err = addSandboxes(ctx, cfg, &service, secrets)
	case needs.Sandboxes:
		noAgent := *cfg
		noAgent.Gates.AllowAgent = false
		err = addSandboxes(ctx, &noAgent, &service, secrets)
	case needs.Workspaces:
		err = addWorkspaces(ctx, cfg, &service)
	default:
		service.Settings = ProfileRules(cfg)
	}
	if err != nil {
		return nil, err
	}
	if err := addInstallation(cfg, &service); err != nil {
		return nil, err
	}
	opened, err := jobs.Open(ctx, service)
	secrets.service.Store(opened) // named credentials are in the database, so they can be read only from here on
	return opened, err
}

// addInstallation adds what every service must know: where the records and the credentials' key are, and which
// profiles are chosen for a job that names none.
func addInstallation(cfg *config.Config, service *jobs.Config) (err error) {
	service.DataDir = cfg.DataDir
	service.CredentialsKeyFile = cfg.CredentialsKeyFile
	service.TakeoverAfter = cfg.TakeoverAfter
	service.Settings.DefaultProfile = cfg.DefaultProfile
	service.Settings.PublicProfile = cfg.PublicProfile
	service.Cluster, err = Cluster(cfg)
	for _, secret := range []string{service.Cluster.Database.Password, service.Cluster.Storage.SecretAccessKey} {
		// A password such as "postgres" must not have that word struck from every log and pull request.
		if len(secret) >= 16 {
			service.Secrets = append(service.Secrets, secret)
		}
	}
	return err
}

func addWorkspaces(ctx context.Context, cfg *config.Config, service *jobs.Config) (err error) {
	service.Settings = settings.Settings{Limits: limits(cfg.Limits), Attach: cfg.Sandbox.Workspace, Profiles: map[string]*settings.Profile{}}
	for name, p := range cfg.AllProfiles() {
		service.Settings.Profiles[name] = &settings.Profile{Name: name, Workspace: workspaceSpec(p.Workspace)}
	}
	service.Router, err = openRouter(ctx, cfg, filepath.Join(cfg.DataDir, "workspaces"), service.Log)
	return err
}

func addSandboxes(ctx context.Context, cfg *config.Config, service *jobs.Config, secrets *secretReader) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("git is not on the PATH: install it")
	}
	service.Settings, err = jobSettings(cfg, secrets)
	if err != nil {
		return err
	}
	service.Settings.Profiles, err = profiles(cfg, secrets, service.Log)
	if err != nil {
		return err
	}
	service.Settings.Environments, err = environments(cfg, secrets)
	if err != nil {
		return err
	}
	// The data folder is made first, so that it is private whatever is then made inside it.
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w; set data_dir to one that this user can write", err)
	}
	service.Router, err = openRouter(ctx, cfg, filepath.Join(cfg.DataDir, "workspaces"), service.Log)
	if err != nil {
		return err
	}
	service.Proxy, err = openProxy(cfg, secrets, service.Log)
	service.Secrets = append(service.Secrets, secrets.values...)
	service.HostPaths = hostPaths(cfg)
	service.Toolchains = Toolchains(cfg)
	return err
}
