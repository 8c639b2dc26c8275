//go:build slow && linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestEachInvariantCanFail(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Start()
	task := s.request()
	s.finish()
	s.GitHub.DropWebhooks(true)
	pull, bot, requests := s.Pull().View(), s.GitHub.Bot(), s.Model.Requests()
	must := func(_ any, err error) { require.NoError(t, err) }
	plant := func(complaint string, damage func()) {
		t.Helper()
		report := func() string { return strings.Join(append(s.breaches(), s.leftovers()...), "\n") }
		require.NotContains(t, report(), complaint)
		damage()
		assert.Contains(t, report(), complaint)
	}

	plant("questions: want 1, got 2", func() { task.Comment(bot, e2e.Question) })
	plant("status comments: want 1, got 2", func() { task.Comment(bot, task.CommentsBy(bot)[0].Body) })
	plant("labels: want", func() { task.Label(bot, "errand:working") })
	plant("check runs: want 1, got 2", func() {
		must(s.Repo.ReportCheck(pull.HeadSHA, githubtest.Check{Name: "Errand proof", Conclusion: "success"}))
	})
	plant("pull requests: want 1, got 2", func() {
		must(s.Repo.Push(bot, githubtest.Commit{Branch: "errand/again", Files: map[string]string{"again.txt": "again\n"}}))
		must(s.Repo.OpenPull(bot, githubtest.PullOptions{Title: "Again", Head: "errand/again"}))
	})
	onProof := func(tree string) {
		const commit = `git update-ref "$0" "$(git -c user.name=a -c user.email=a@example.com commit-tree -p "$0" -m again "$1^{tree}")"`
		again := exec.Command("sh", "-c", commit, proof.Ref(pull.HeadSHA), tree)
		again.Dir = s.Repo.Dir()
		require.NoError(t, again.Run())
	}
	plant("proofs: want 1, got 2", func() { onProof(proof.Ref(pull.HeadSHA)) })
	plant("the proof's fault", func() { onProof(pull.HeadSHA) })
	last := requests[len(requests)-1].Conversation
	plant("with no fault to lose it", func() { s.model.reply(last) })
	plant("the stored turn 4 was requested again", func() {
		s.model.interrupted(task.title, storedTurns(t, s.DataDir, s.records()[0].Thread))
		s.model.reply(last)
	})

	workspace := filepath.Join(s.DataDir, "workspaces", "job-left")
	plant("folder "+workspace, func() { require.NoError(t, os.Mkdir(workspace, 0o700)) })
	plant("process /proc", func() {
		stray := exec.CommandContext(t.Context(), "sleep", "3600")
		stray.Env = []string{"TMPDIR=" + s.temp}
		require.NoError(t, stray.Start())
		t.Cleanup(func() { _ = stray.Wait() })
	})
	for _, group := range s.cgroups {
		plant("cgroup "+group, func() { require.NoError(t, os.Mkdir(filepath.Join(group, "left"), 0o755)) })
	}
	if os.Getenv(ownMounts) != "" {
		plant("mount in", func() {
			require.NoError(t, unix.Mount("tmpfs", workspace, "tmpfs", 0, ""))
			t.Cleanup(func() { require.NoError(t, unix.Unmount(workspace, unix.MNT_DETACH)) })
		})
	}
}
