// Package app wires Errand together from the operator's settings, and starts and stops it.
//
// It is where a [config.Config] becomes live things: it reads the secrets that the settings name, picks the sandbox
// backends, and opens a [jobs.Service]. The packages below it take plain values, and never read the settings or choose
// a backend.
//
// A command opens only what it needs, so that listing jobs does not demand a model's key. [Open] opens the database,
// and adds the parts that its [Needs] name. [NewServer] opens everything, and checks all that it can before it listens.
package app

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// version is set by the build, with -ldflags -X.
var version string

// Version returns Errand's own version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	} else if version == "" {
		return "development"
	}
	return version
}

// Sandboxes is the sandbox backends, which have been seen to work, and the proxy for their sandboxes.
type Sandboxes struct {
	Router  *sandbox.Router
	Proxy   *egress.Proxy
	Limits  sandbox.Limits
	cfg     *config.Config
	secrets *secretReader
}

// OpenSandboxes opens the backends. Workspaces on this machine go in dir.
func OpenSandboxes(ctx context.Context, cfg *config.Config, dir string, log *slog.Logger) (*Sandboxes, error) {
	router, err := openRouter(ctx, cfg, dir, log)
	if err != nil {
		return nil, err
	}
	sandboxes := &Sandboxes{Router: router, cfg: cfg, Limits: sandboxLimits(cfg.Limits)}
	proxy := egress.Config{OpenAddresses: cfg.Egress.PrivateAddresses, Registries: jobs.Registries(), Logger: log}
	sandboxes.secrets = &secretReader{cfg: cfg}
	if proxy.Credentials, err = sandboxes.secrets.registries(); err != nil {
		return nil, err
	}
	sandboxes.Proxy, err = egress.New(proxy)
	return sandboxes, err
}

// hostPaths returns the folders of this machine whose names must not be published.
func hostPaths(cfg *config.Config) []string {
	paths := append(cfg.PrivatePaths(), cfg.Sandbox.Toolchains...)
	if home, err := os.UserHomeDir(); err == nil && home != sandbox.Home {
		paths = append(paths, home)
	}
	return paths
}

func githubConfig(cfg *config.Config) (*github.Config, error) {
	if err := cfg.CheckServe(); err != nil {
		return nil, err
	}
	return appConfig(cfg)
}

func appConfig(cfg *config.Config) (*github.Config, error) {
	key, err := cfg.GitHub.PrivateKey()
	return &github.Config{
		AppID: cfg.GitHub.AppID, PrivateKey: key, Version: Version(),
		APIURL: cfg.GitHub.APIURL, WebURL: cfg.GitHub.WebURL, GraphQLURL: cfg.GitHub.GraphQLURL,
	}, err
}

// ReadToken returns a token that can fetch a pull request's repository: the App's, where the settings have one for
// that host, or else the user's own. It returns "" if there is none.
func ReadToken(ctx context.Context, cfg *config.Config, pull github.PullURL) (string, error) {
	names := []string{"GH_ENTERPRISE_TOKEN"}
	if pull.WebURL == "https://github.com" || pull.WebURL == cfg.GitHub.WebURL {
		names = append(names, "GH_TOKEN", "GITHUB_TOKEN")
		if pull.WebURL == "https://github.com" {
			names = names[1:]
		}
	}
	for _, name := range names {
		if token := os.Getenv(name); token != "" {
			return token, nil
		}
	}
	if cfg.GitHub.AppID == 0 || pull.WebURL != cfg.GitHub.WebURL {
		return "", nil
	}
	settings, err := githubConfig(cfg)
	if err != nil {
		return "", err
	}
	app, err := github.NewApp(*settings)
	if err != nil {
		return "", err
	}
	info, err := app.FindRepo(ctx, pull.Owner, pull.Name)
	if err != nil {
		return "", err
	}
	return app.Repo(info.RepoRef).GitToken(ctx, github.Read)
}
