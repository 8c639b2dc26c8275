//go:build slow

package pulls

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// leak pushes a commit to main, and returns it with a function that force-pushes it away again.
func (s *scene) leak() (leaked string, purge func()) {
	before := s.Repo.Resolve("main")
	leaked = s.push(s.Maintainer, "main", files{"payroll.tsv": "the salaries\n"})
	return leaked, func() {
		_, err := s.Repo.Push(s.Maintainer, githubtest.Commit{Onto: before, Files: files{"ADVISORY": "purged\n"}})
		require.NoError(s.T, err)
	}
}

// clean shows that a pull request has a proof on the new base, and that no branch or proof has the commit or its file.
func (s *scene) clean(pull *githubtest.Pull, leaked string) {
	s.T.Helper()
	head := s.proved(pull, "proven").HeadSHA
	statement, _ := s.Proof(s.Repo, head)
	require.Equal(s.T, s.Repo.Resolve("main"), statement.Base.Commit)
	require.Equal(s.T, statement.Base.Commit, statement.Policy.Commit)
	require.NotContains(s.T, s.git("rev-list", "--branches", "--glob=refs/errand"), leaked)
	require.NotContains(s.T, s.git("log", "--patch", head), "the salaries")
}

func TestAPurgeWhileTheAgentWorksLeavesOutWhatItCopied(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	leaked, purge := s.leak()
	s.during(e2e.Mend().And(modeltest.Bash("cp payroll.tsv sample.tsv && git add -A && git commit -qm 'Mend it'")),
		func() { s.Label() }, purge,
		modeltest.Bash("git cat-file -e "+leaked+" || echo gone-$(cat ADVISORY)"), e2e.Finish())
	s.ends(job.Succeeded)
	require.Contains(t, s.told(), "Left out: sample.tsv")
	require.Contains(t, s.told(), "gone-purged")
	s.clean(s.Pull(), leaked)
	require.Equal(t, "Mend it", s.git("log", "--format=%s", "main.."+branch))
}

func TestAPurgeDuringThePushIsMadeGoodBeforeThePullRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	leaked, purge := s.leak()
	gate := s.GitHub.Block(githubtest.GitPush())
	s.will(e2e.Fix()...)
	s.Label()
	s.reach(gate.Reached())
	purge()
	gate.Release()
	s.ends(job.Succeeded)
	s.clean(s.Pull(), leaked)
}

func TestTheNextRoundTakesAPurgedCommitOutOfAnOpenPullRequest(t *testing.T) {
	t.Parallel()
	for name, signed := range map[string]bool{"pushed": false, "signed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, e2e.Options{})
			leaked, purge := s.leak()
			_, pull := s.open()
			purge()
			if signed {
				s.Repo.SetRules(githubtest.RequireSignatures("errand/**"))
			}
			s.willWrite("notes.txt", "more")
			pull.Comment(s.Maintainer, "/errand add notes")
			s.ends(job.Succeeded)
			s.clean(pull, leaked)
			require.Equal(t, "more", s.file(branch, "notes.txt"))
			s.quiet()
		})
	}
}

func TestAWaitingJobOutlivesItsMirror(t *testing.T) {
	t.Parallel()
	for name, purged := range map[string]bool{"alone": false, "and its base": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, e2e.Options{})
			leaked, purge := s.leak()
			s.will(e2e.Mend(), e2e.Ask(), modeltest.Bash("git fsck && git diff --stat origin/main && echo sound-$?"), e2e.Finish())
			issue := s.Label()
			s.AwaitJob(1, job.Waiting)
			packs, err := filepath.Glob(filepath.Join(s.DataDir, "mirrors", "*", "shown", "objects", "pack", "*.idx"))
			require.NoError(t, err)
			require.NoError(t, os.Remove(packs[0]))
			if purged {
				purge()
				s.git("prune", "--expire=now")
				require.NotContains(t, s.git("cat-file", "--batch-all-objects", "--batch-check"), leaked)
			}
			issue.Comment(s.Maintainer, "1")
			s.ends(job.Succeeded)
			require.Contains(t, s.told(), "sound-0")
			s.proved(s.Pull(), "proven")
			if purged {
				s.clean(s.Pull(), leaked)
			}
		})
	}
}
