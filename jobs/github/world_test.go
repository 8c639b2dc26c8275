package github_test

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

// inspector judges all traffic in the slow suite.
var inspector func(*testing.T) githubtest.Inspector

// world is a stand-in with one repository and one issue, and a client for it. The App has only what app.yml asks for.
type world struct {
	*testing.T
	server     *githubtest.Server
	remote     *githubtest.Repo
	issue      *githubtest.Issue
	maintainer *githubtest.User
	app        *github.App
	repo       *github.Repo
	announced  sync.Map // tokens
}

func newWorld(t *testing.T, options githubtest.RepoOptions, adjust ...func(*githubtest.Config)) *world {
	t.Parallel()
	var manifest struct {
		Permissions map[string]string `yaml:"default_permissions"`
		Events      []string          `yaml:"default_events"`
	}
	w := &world{T: t}
	require.NoError(t, yaml.Unmarshal(must(os.ReadFile("../../app.yml"))(t), &manifest))
	config := githubtest.Config{Permissions: manifest.Permissions, Events: manifest.Events}
	for _, change := range adjust {
		change(&config)
	}
	w.server = must(githubtest.Start(config))(t)
	t.Cleanup(func() {
		assert.Empty(t, w.server.Problems())
		assert.NoError(t, w.server.Close())
	})
	if inspector != nil {
		w.server.SetInspector(inspector(t))
	}
	options.Files = map[string]string{"sum.txt": strings.Repeat("line\n", 40), "old/notes.txt": "notes\n"}
	w.remote = must(w.server.CreateRepo("acme/widgets", options))(t)
	w.maintainer = w.server.CreateUser("maintainer", githubtest.RoleMaintain)
	w.issue = w.remote.OpenIssue(w.maintainer, "Sum is wrong", "It is off by one.")
	w.app = must(github.NewApp(github.Config{
		AppID: w.server.AppID(), PrivateKey: w.server.PrivateKey(), APIURL: w.server.APIURL(), WebURL: w.server.WebURL(),
		OnToken: func(token string) { w.announced.Store(token, true) },
	}))(t)
	w.repo = w.app.Repo(github.RepoRef{
		ID: w.remote.ID, Owner: "acme", Name: "widgets", InstallationID: w.remote.Installation().ID,
	})
	return w
}

func must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		require.NoError(t, err)
		return value
	}
}

const branch = "errand/1-sum"

// push changes the first line of sum.txt on the branch.
func (w *world) push() string {
	files := map[string]string{"sum.txt": "fixed\n" + strings.Repeat("line\n", 39)}
	return must(w.remote.Push(w.maintainer, githubtest.Commit{Branch: branch, Files: files}))(w)
}

func (w *world) openPull() *githubtest.Pull {
	w.push()
	return must(w.remote.OpenPull(w.maintainer, githubtest.PullOptions{Title: "Fix", Head: branch}))(w)
}

// statusesDuring returns the HTTP statuses of the requests that calls makes, leaving out those for tokens.
func (w *world) statusesDuring(calls func()) (statuses []int) {
	before := len(w.server.Requests())
	calls()
	for _, request := range slices.Clone(w.server.Requests()[before:]) {
		if !strings.HasSuffix(request.Path, "/access_tokens") {
			statuses = append(statuses, request.Status)
		}
	}
	return statuses
}

// loseReply makes the next matching write land but fail, and checks that call reports a failure worth retrying.
func loseReply[T any](w *world, method, path string, call func() (T, error)) T {
	w.server.FailAfterWrite(githubtest.Match{Method: method, Path: path}, 502)
	_, err := call()
	_, retry := github.Retry(err)
	require.True(w, retry, "%v", err)
	return must(call())(w)
}
