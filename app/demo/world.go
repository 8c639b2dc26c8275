package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/templates"
)

//go:embed all:sample
var sample embed.FS

const (
	repository          = "demo/bills"
	scriptedKeyVariable = "ERRAND_DEMO_MODEL_KEY"
)

// world is a real server, set up as an operator would, between the two stand-ins.
type world struct {
	github     *githubtest.Server
	repo       *githubtest.Repo
	maintainer *githubtest.User
	server     *app.Server
	closers    []func() error
}

func (w *world) close() {
	for i := len(w.closers) - 1; i >= 0; i-- {
		_ = w.closers[i]()
	}
}

func (d Demo) setUp(ctx context.Context, w *world, dir string) error {
	manifest, err := templates.AppManifest()
	if err != nil {
		return err
	}
	pages, err := w.pages()
	if err != nil {
		return err
	}
	w.github, err = githubtest.Start(githubtest.Config{Permissions: manifest.Permissions, Events: manifest.Events, Pages: pages})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.github.Close)
	if err := w.createRepository(dir); err != nil {
		return err
	}

	cfg, err := config.Default(dir, jobs.Presets()...)
	if err != nil {
		return err
	}
	cfg.Listen = "127.0.0.1:0"
	cfg.Log.Level = "warn"
	cfg.GitHub.AppID = w.github.AppID()
	cfg.GitHub.ClientID = w.github.ClientID()
	cfg.GitHub.APIURL = w.github.APIURL()
	cfg.GitHub.WebURL = w.github.WebURL()
	cfg.GitHub.GraphQLURL = w.github.GraphQLURL()
	if err := errors.Join(
		os.WriteFile(cfg.GitHub.PrivateKeyFile, w.github.PrivateKey(), 0o600),
		os.WriteFile(cfg.GitHub.WebhookSecretFile, []byte(w.github.WebhookSecret()), 0o600),
		os.WriteFile(cfg.GitHub.ClientSecretFile, []byte(w.github.ClientSecret()), 0o600),
	); err != nil {
		return err
	}
	if d.Live != nil {
		cfg.Model = *d.Live
	} else if err := w.startModel(&cfg.Model); err != nil {
		return err
	}

	if w.server, err = app.NewServer(ctx, cfg, d.Log); err != nil {
		return err
	}
	w.github.SetWebhookURL(w.server.URL() + "/webhook")
	w.github.SetCallbackURLs(w.server.URL() + "/auth/callback") // whoever signs out can come back as the maintainer
	running, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- w.server.Run(running) }()
	w.closers = append(w.closers, func() error { stop(); return <-stopped })
	return nil
}

func (w *world) createRepository(dir string) error {
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	folder := filepath.Join(dir, "sample")
	if err := os.CopyFS(folder, files); err != nil {
		return err
	}
	w.maintainer = w.github.CreateUser("maintainer", githubtest.RoleWrite)
	if w.repo, err = w.github.CreateRepo(repository, githubtest.RepoOptions{Folder: folder, Private: true}); err != nil {
		return err
	}
	w.repo.SetRules(githubtest.RequireReviews("main", 1))
	return nil
}

// git shows something of the repository on the stand-in. The revisions may come from an address, and are never options.
func (w *world) git(ctx context.Context, verb string, revisions ...string) (string, error) {
	args := append([]string{"--git-dir", w.repo.Dir(), verb, "--no-color", "--no-ext-diff", "--end-of-options"}, revisions...)
	output, err := exec.CommandContext(ctx, "git", append(args, "--")...).Output()
	if err != nil {
		return "", fmt.Errorf("git %s %v: %w", verb, revisions, err)
	}
	return string(output), nil
}

func (w *world) startModel(settings *config.Model) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("start the scripted model: %w", err)
	}
	key := rand.Text()
	server := &http.Server{Handler: modeltest.New(key, script), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	w.closers = append(w.closers, server.Close)
	settings.Name = "scripted-model"
	settings.BaseURL = "http://" + listener.Addr().String()
	settings.APIKeyEnv = scriptedKeyVariable
	return os.Setenv(scriptedKeyVariable, key)
}
