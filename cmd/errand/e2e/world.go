package e2e

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/conform"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates"
)

// ModelKey is the only key that the scripted model accepts.
const ModelKey = "the-scripted-model-accepts-this-alone"

const modelKeyVariable = "E2E_MODEL_KEY"

// Options describe a world. The zero value has the sample repository, private, and a model that fixes it.
type Options struct {
	Script modeltest.Script
	// Repo is acme/widgets. With no Folder, its Files go over those of the sample.
	Repo   githubtest.RepoOptions
	Public bool
	// Poll runs with no webhooks, and Enterprise with Enterprise Server's addresses.
	Poll, Enterprise bool
	// Settings is YAML to merge into the operator's file, and Env is added to the program's environment.
	Settings string
	Env      []string
	// Stopped leaves the server for the test to start, if at all.
	Stopped bool
}

// World is one installation of Errand, with a GitHub and a model of its own.
type World struct {
	T      *testing.T
	GitHub *githubtest.Server
	Model  *modeltest.Server
	Repo   *githubtest.Repo
	// Maintainer has write access everywhere, and Stranger can only read.
	Maintainer, Stranger *githubtest.User
	// Dir is the operator's private home folder, which holds ConfigFile and DataDir.
	Dir, ConfigFile, DataDir string
	// URL is the running server's address.
	URL string
	// Adjust, if set, has the last word on how the program is run.
	Adjust func(*exec.Cmd)
	// Cluster is where [World.Records] looks, if the settings name a database.
	Cluster jobs.Cluster

	// balanced is set for one of several servers.
	balanced bool
	options  Options
	modelURL string
	records  *jobs.Service
	server   *server
	logs     []*serverLog
}

// New makes a world that is removed when the test ends. If the test fails, what was logged and posted is printed.
func New(t *testing.T, options Options) *World {
	t.Helper()
	manifest, err := templates.AppManifest()
	require.NoError(t, err)
	gh, err := githubtest.Start(githubtest.Config{Permissions: manifest.Permissions, Events: manifest.Events, Enterprise: options.Enterprise})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gh.Close()) })
	conform.Watch(t, gh)

	if options.Script == nil {
		options.Script = modeltest.Steps(Fix()...)
	}
	w := &World{T: t, GitHub: gh, Model: modeltest.New(ModelKey, options.Script), Dir: privateDir(t), options: options}
	w.ConfigFile = filepath.Join(w.Dir, "errand.yml")
	w.DataDir = filepath.Join(w.Dir, "data")
	model := httptest.NewServer(w.Model)
	t.Cleanup(func() { model.CloseClientConnections(); model.Close() })
	w.modelURL = model.URL

	w.Maintainer = gh.CreateUser("maintainer", githubtest.RoleWrite)
	w.Stranger = gh.CreateUser("stranger", githubtest.RoleRead)
	options.Repo.Private = !options.Public
	w.Repo = w.CreateRepo("acme/widgets", options.Repo)
	require.NoError(t, os.WriteFile(filepath.Join(w.Dir, "app.pem"), gh.PrivateKey(), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(w.Dir, "webhook-secret"), []byte(gh.WebhookSecret()+"\n"), 0o600))
	w.Configure(options.Settings)

	t.Cleanup(w.end)
	if !options.Stopped {
		w.Start()
	}
	return w
}

// privateDir is t.TempDir for a folder that only its owner can enter, and that may come to hold read-only folders.
func privateDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o700))
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	return dir
}

// CreateRepo adds a repository. With no Folder or ForkOf, its Files go over those of the sample.
func (w *World) CreateRepo(name string, options githubtest.RepoOptions) *githubtest.Repo {
	w.T.Helper()
	if options.Folder == "" && options.ForkOf == nil {
		options.Files = Sample(options.Files)
	}
	repo, err := w.GitHub.CreateRepo(name, options)
	require.NoError(w.T, err)
	return repo
}

// yamlMap is a settings file that is being merged.
type yamlMap = map[string]any

// Configure writes the operator's file afresh, with settings merged into the world's own. A server reads it when it starts.
func (w *World) Configure(settings string) {
	w.T.Helper()
	github := yamlMap{"app_id": w.GitHub.AppID(), "api_url": w.GitHub.APIURL(), "web_url": w.GitHub.WebURL()}
	if w.options.Poll {
		github["mode"], github["poll_interval"] = "poll", "1s"
	}
	file := yamlMap{"listen": "127.0.0.1:0", "github": github, "model": yamlMap{"base_url": w.modelURL, "api_key_env": modelKeyVariable}}
	file["sandbox"] = yamlMap{"fetch_toolchains": false} // no test may reach a real registry
	var extra yamlMap
	require.NoError(w.T, yaml.Unmarshal([]byte(settings), &extra))
	merge(file, extra)
	content, err := yaml.Marshal(file)
	require.NoError(w.T, err)
	require.NoError(w.T, os.WriteFile(w.ConfigFile, content, 0o600))
}

func merge(into, from yamlMap) {
	for key, value := range from {
		section, isSection := into[key].(yamlMap)
		if inner, ok := value.(yamlMap); ok && isSection {
			merge(section, inner)
		} else {
			into[key] = value
		}
	}
}

// Records is a data folder's service, with the operator's client.
type Records struct {
	*jobs.Service
	*jobs.Client
}

// Records gives the jobs in the data folder, as the command line sees them.
func (w *World) Records() Records {
	w.T.Helper()
	if w.records == nil {
		var err error
		w.records, err = jobs.Open(background, jobs.Config{DataDir: w.DataDir, Cluster: w.Cluster, Log: slog.New(slog.DiscardHandler)})
		require.NoError(w.T, err)
	}
	return Records{w.records, w.records.As(command.Operator())}
}

// PublicKey returns the key that signs the installation's proofs now.
func (w *World) PublicKey() proof.PublicKey {
	w.T.Helper()
	keys, err := w.Records().PublicKeys()
	require.NoError(w.T, err)
	return keys[0]
}

func (w *World) end() {
	defer w.CloseRecords()
	defer w.Kill()
	if w.T.Failed() {
		w.T.Log(w.account())
	}
}

// ModelURL is the scripted model's address.
func (w *World) ModelURL() string { return w.modelURL }
