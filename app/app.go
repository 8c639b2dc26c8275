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
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// version is set by the build, with -ldflags -X.
var version string

// Version returns Errand's own version.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "development")
	}
	return cmp.Or(version, "development")
}

// Sandboxes is the sandbox backends, which have been seen to work, and the proxy for their sandboxes.
type Sandboxes struct {
	Router *sandbox.Router
	Proxy  *egress.Proxy
	Limits sandbox.Limits
	cfg    *config.Config
}

// OpenSandboxes opens the backends. Workspaces on this machine go in dir.
func OpenSandboxes(ctx context.Context, cfg *config.Config, dir string, log *slog.Logger) (*Sandboxes, error) {
	router, err := openRouter(ctx, cfg, dir, log)
	if err != nil {
		return nil, err
	}
	proxy, err := openProxy(cfg, &secretReader{cfg: cfg}, log)
	return &Sandboxes{Router: router, Proxy: proxy, Limits: sandboxLimits(cfg.Limits), cfg: cfg}, err
}

func openProxy(cfg *config.Config, secrets *secretReader, log *slog.Logger) (*egress.Proxy, error) {
	credentials, err := secrets.registries()
	if err != nil {
		return nil, err
	}
	return egress.New(egress.Config{
		OpenAddresses: cfg.Egress.PrivateAddresses, Registries: jobs.Registries(), Credentials: credentials, Logger: log,
	})
}

// Toolchains returns what the settings say of fetching them.
func Toolchains(cfg *config.Config) settings.Toolchains {
	return settings.Toolchains{Fetch: cfg.Sandbox.FetchToolchains, Channel: cfg.Sandbox.ToolchainChannel}
}

// hostPaths returns the folders of this machine whose names must not be published.
func hostPaths(cfg *config.Config) []string {
	paths := append(cfg.PrivatePaths(), cfg.Sandbox.Toolchains...)
	if home, err := os.UserHomeDir(); err == nil && home != sandbox.Home {
		paths = append(paths, home)
	}
	return paths
}

func appConfig(cfg *config.Config) (*github.Config, error) {
	key, err := cfg.GitHub.PrivateKey()
	return &github.Config{
		AppID: cfg.GitHub.AppID, PrivateKey: key, Version: Version(),
		APIURL: cfg.GitHub.APIURL, WebURL: cfg.GitHub.WebURL, GraphQLURL: cfg.GitHub.GraphQLURL,
	}, err
}

// OpenApp returns the client of the App that the settings name. It makes no request.
func OpenApp(cfg *config.Config) (*github.App, error) {
	app, err := appConfig(cfg)
	if err != nil {
		return nil, err
	}
	return github.NewApp(*app)
}

// ReadToken returns a token that can fetch a pull request's repository: the user's own, or else the App's where the
// settings have one for that host. It returns "" if there is none.
func ReadToken(ctx context.Context, cfg *config.Config, pull github.PullURL) (string, error) {
	names := []string{"GH_ENTERPRISE_TOKEN"}
	switch pull.WebURL {
	case "https://github.com":
		names = []string{"GH_TOKEN", "GITHUB_TOKEN"}
	case cfg.GitHub.WebURL:
		names = append(names, "GH_TOKEN", "GITHUB_TOKEN")
	}
	for _, name := range names {
		if token := os.Getenv(name); token != "" {
			return token, nil
		}
	}
	if cfg.GitHub.AppID == 0 || pull.WebURL != cfg.GitHub.WebURL {
		return "", nil
	}
	app, err := OpenApp(cfg)
	if err != nil {
		return "", err
	}
	info, err := app.FindRepo(ctx, pull.Owner, pull.Name)
	if err != nil {
		return "", err
	}
	return app.Repo(info.RepoRef).GitToken(ctx, github.Read)
}
