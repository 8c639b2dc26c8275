//go:build slow && linux

// Package limits tries each of the default limits at it and from just above it, and times the refusal. Where a job's
// record has the time that has passed, that is moved on. A command's time is tried at a lower setting, and the package
// app holds what the default becomes. The automatic rounds are tried in the suite pulls.
//
// ERRAND_SOAK=1 fills the default memory, and not a lower setting.
package limits

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestTheDefaults(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	var printed struct{ Limits map[string]string }
	require.NoError(t, yaml.Unmarshal([]byte(w.Must("config", "check", w.ConfigFile)), &printed))
	for key, want := range map[string]string{
		"job_usd": "10", "thread_usd": "30", "day_usd": "100", "month_usd": "1000", "automatic_rounds": "2",
		"agent_turns": "250", "agent_time": "1h", "command_time": "10m", "command_output": "10MiB", "check_time": "1h",
		"sandbox_memory": "4GiB", "sandbox_processes": "1024", "sandbox_disk": "20GiB", "change_files": "1000", "change_size": "50MiB",
		"webhook_size": "25MiB", "config_size": "256KiB", "api_request_size": "1MiB", "report_size": "50MiB",
		"question_timeout": "24h", "keep_workspaces": "14d",
	} {
		assert.Equal(t, want, printed.Limits[key], key)
	}
}

// byTitle gives each issue of a world its own turns. No title may be part of another.
func byTitle(turns map[string][]modeltest.Reply) modeltest.Script {
	return func(conversation modeltest.Conversation) modeltest.Reply {
		for title, replies := range turns {
			if conversation.Contains(title) {
				return modeltest.Steps(replies...)(conversation)
			}
		}
		return modeltest.Steps(e2e.Fix()...)(conversation)
	}
}

// work labels an issue, and waits for its job to be in a state.
func work(w *e2e.World, title string, state job.State) (*githubtest.Issue, string) {
	w.T.Helper()
	n := len(w.Jobs()) + 1
	issue := w.Repo.OpenIssue(w.Maintainer, title, "", "errand")
	return issue, w.AwaitJob(n, state).ID
}

// refused is work for a job that a limit stops, which must say so quickly and in some words.
func refused(w *e2e.World, title string, state job.State, words string) (issue *githubtest.Issue, id string) {
	w.T.Helper()
	quickly(w, forAJob, func() { issue, id = work(w, title, state) })
	require.NotEmpty(w.T, w.Posted(issue, words), words)
	return issue, id
}

// kept applies a job's patch to a fresh clone, and returns its files.
func kept(w *e2e.World, id string) *os.Root {
	w.T.Helper()
	dir := w.T.TempDir()
	apply := exec.Command("sh", "-c", `git clone -q "$0" . && git apply`, w.Repo.Dir())
	apply.Dir = dir
	apply.Stdin = strings.NewReader(w.Must("jobs", "patch", id))
	output, err := apply.CombinedOutput()
	require.NoError(w.T, err, "%s", output)
	root, err := os.OpenRoot(dir)
	require.NoError(w.T, err)
	w.T.Cleanup(func() { root.Close() })
	return root
}

func requireFixKept(w *e2e.World, id string) {
	w.T.Helper()
	content, err := kept(w, id).ReadFile("sum.sh")
	require.NoError(w.T, err)
	require.Equal(w.T, e2e.FixedSum, string(content))
}

func setPolicy(w *e2e.World, policy string) {
	w.T.Helper()
	_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{".github/errand.yml": policy}})
	require.NoError(w.T, err)
}

// told returns what the model heard after each of its turns.
func told(w *e2e.World) (results []string) {
	for _, request := range w.Model.Requests()[1:] {
		results = append(results, request.Last())
	}
	return results
}
