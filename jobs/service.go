// Package jobs is Errand's work as the rest of the program sees it. A [Service] opens an installation. A [Client] is
// that service as one actor may use it: it submits, lists and reads jobs, and hands what changes one to package
// command, whose permission table it asks before anything else. A [Server] works on the jobs from GitHub.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/installation"
	"github.com/errand-bot/errand/jobs/internal/janitor"
	"github.com/errand-bot/errand/jobs/internal/reindex"
	"github.com/errand-bot/errand/jobs/internal/runner"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/shell"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/undo"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Config is what a service is made from. DataDir, Cluster and Log are enough to read jobs and steer them. Listing or
// resetting workspaces also takes Router, and running a job or a shell takes Proxy and the profiles in Settings as well.
type Config struct {
	DataDir string
	Cluster Cluster
	Log     *slog.Logger
	// TakeoverAfter is how long a silent server keeps its work. The default is 30 seconds.
	TakeoverAfter time.Duration

	Settings   settings.Settings
	Router     *sandbox.Router
	Proxy      *egress.Proxy
	Toolchains settings.Toolchains
	// GitHub is nil for a service that runs only local jobs.
	GitHub *github.Config
	// CredentialsKeyFile encrypts the named credentials. Without one a key is made in DataDir, unless other servers
	// share the database and would lack it.
	CredentialsKeyFile string
	// Secrets are kept out of every log and proof, and HostPaths out of all that is published.
	Secrets, HostPaths []string
}

// Service holds the jobs of one installation. It is safe for concurrent use.
type Service struct {
	config Config
	store  *store.Store
	blobs  blob.Inventory
	keys   installation.Keys
	github *github.App
	vault  *vault.Vault

	env      stage.Env
	runner   *runner.Runner
	janitor  *janitor.Janitor
	graphs   reindex.Follower
	shell    shell.Shell
	commands *command.Dispatcher
}

// Open opens the data folder, and makes it and the signing key if this is the first start.
func Open(ctx context.Context, config Config) (*Service, error) {
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w; set data_dir to one that this user can write", err)
	}
	s := &Service{config: config}
	var err error
	redactor := redact.New(config.Secrets...)
	if config.GitHub != nil {
		app := *config.GitHub
		app.OnToken = func(token string) { redactor.Add(token) }
		if config.Cluster.Database.URL != "" {
			app.MayWrite = func(ctx context.Context) error { return s.store.Holds(ctx) }
		}
		if s.github, err = github.NewApp(app); err != nil {
			return nil, err
		}
	}
	parts, err := installation.Open(ctx, config.DataDir, config.Cluster, redactor.Add)
	if err != nil {
		return nil, err
	}
	s.store = parts.Store
	s.blobs = parts.Blobs
	s.keys = parts.Keys

	s.vault = &vault.Vault{
		Store: s.store, KeyFile: cmp.Or(config.CredentialsKeyFile, s.path(vault.KeyFile)),
		MakesKey: config.CredentialsKeyFile == "" && !s.store.InCluster(), OnSecret: redactor.Add,
	}
	hostPaths := []redact.Replacement{{Literal: config.DataDir, With: "[data]"}}
	for _, path := range config.HostPaths {
		hostPaths = append(hostPaths, redact.Replacement{Literal: path, With: "[host]"})
	}
	s.wire(redactor, redactor.Published(hostPaths...))
	s.commands = &command.Dispatcher{
		Store: s.store, GitHub: s.github, Settings: config.Settings, Proxy: config.Proxy,
		Undoer: undo.Planner{Env: s.env}, Cancel: s.cancel, DataDir: config.DataDir, Log: config.Log,
	}
	return s, nil
}

func (s *Service) path(name ...string) string {
	return filepath.Join(append([]string{s.config.DataDir}, name...)...)
}

// Close ends the work in the background, and closes the database.
func (s *Service) Close() error {
	s.graphs.Graphs.Close()
	s.runner.Sandboxes.Spares.Close()
	return s.store.Close()
}

// Ready reports whether the service can store work.
func (s *Service) Ready(ctx context.Context) error { return s.store.Ping(ctx) }

// GitHub returns the App as which the service acts, or nil.
func (s *Service) GitHub() *github.App { return s.github }
