//go:build slow

package pulls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const (
	branch = "errand/1-sum-is-off-by-one"
	// otherSum is another's fix of the same line, and bothSums is how the agent settles the conflict.
	otherSum = "echo $(($2 + $1 + 1))\n"
	bothSums = "echo $(($2 + $1))\n"
)

func TestFailingCIIsRepairedAtMostTwice(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		// CI fails on the branch before the pull request is even open.
		gate := s.GitHub.Block(githubtest.Match{Method: "POST", Path: "*/pulls"})
		s.will(e2e.Fix()...)
		s.willWrite("first.txt", "1")
		s.Label()
		s.reach(gate.Reached())
		first := s.Repo.Resolve(branch)
		s.ci(first, "build", "failure")
		gate.Release()
		s.ends(job.Succeeded)
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "the log of build")
		pull := s.Pull()
		head := s.proved(pull, "proven").HeadSHA
		require.NotEqual(t, first, head)
		require.Len(t, s.Posted(pull.Issue, "because CI failed"), 1)

		s.ci(first, "late", "failure")
		s.ci(head, "stopped", "cancelled")
		s.ci("main", "broken", "failure")
		s.ci(head, "broken", "failure")
		s.quiet()

		s.willWrite("second.txt", "2")
		status := githubtest.Status{Context: "ci/style", State: "failure", Description: "tabs on line 3"}
		require.NoError(t, s.Repo.ReportStatus(s.GitHub.CreateBot("ci"), head, status))
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "tabs on line 3")
		require.NotContains(t, s.told(), "the log of broken")

		s.ci(branch, "build", "failure")
		s.AwaitComment(pull.Issue, "used its automatic rounds")
		s.ci(branch, "lint", "timed_out")
		s.quiet()
		require.Len(t, s.Posted(pull.Issue, "used its automatic rounds"), 1)
	})
}

func TestABaseInConflictIsMergedInOrReported(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		_, pull := s.open()
		s.push(s.Maintainer, "main", files{"other.txt": "no conflict"})
		s.quiet()

		s.willWrite("sum.sh", bothSums)
		pull.DelayMergeable(2)
		// The base's own workflow comes in with the merge, and is no change of Errand's.
		base := s.push(s.Maintainer, "main", files{"sum.sh": otherSum, ".github/workflows/ci.yml": "on: push\n"})
		s.ends(job.Succeeded)
		now := s.proved(pull, "proven")
		require.False(t, now.Conflicts)
		s.git("merge-base", "--is-ancestor", base, now.HeadSHA)
		require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, now.Files)

		giveUp := modeltest.Finish("Give up", "I cannot tell which is right.")
		s.will(modeltest.Bash("git merge --abort"), giveUp, giveUp, giveUp)
		s.push(s.Maintainer, "main", files{"sum.sh": "expr $1 + $2 + 1\n"})
		s.ends(job.Failed)
		require.Contains(t, s.AwaitComment(pull.Issue, "conflicts with newer commits").Body, "sum.sh")
		s.quiet()
		require.Equal(t, now.HeadSHA, pull.View().HeadSHA)

		// A retry that leaves the markers in is sent back too.
		s.will(giveUp)
		s.willWrite("sum.sh", bothSums)
		pull.Comment(s.Maintainer, "/errand retry")
		s.ends(job.Succeeded)
		require.Equal(t, bothSums, s.file(pull.View().Head, "sum.sh"))
	})
}

func TestAMaintainersPushIsCheckedAndABotsIsNot(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		_, pull := s.open()
		calls := len(s.Model.Requests())
		s.push(s.GitHub.CreateBot("formatter"), branch, files{"README.md": "# Formatted\n"})
		s.quiet()
		require.Equal(t, "action_required", s.check(pull).Conclusion)
		require.Contains(t, s.check(pull).Title, "does not cover")
		require.Regexp(t, `^### ⚠️ Unverified: no proof covers (?s:.*)What changed and why(?s:.*)Closes #1`, pull.View().Body)
		require.NotContains(t, pull.View().Body, "Proven")

		colleague := s.GitHub.CreateUser("colleague", githubtest.RoleWrite)
		s.push(colleague, branch, files{"sum.sh": e2e.BrokenSum})
		require.Equal(t, "colleague", s.ends(job.Succeeded).Requester)
		now := s.proved(pull, "failed")
		require.True(t, now.Draft)
		require.Equal(t, 1, strings.Count(now.Body, "What changed and why"))
		require.Empty(t, pull.CommentsBy(s.GitHub.Bot()))

		pull.SetDraft(s.Maintainer, false)
		pull.Comment(s.Maintainer, "/errand check")
		s.ends(job.Succeeded)
		require.False(t, s.proved(pull, "failed").Draft, "the verdict is the same, so the maintainer's choice stands")
		require.Len(t, s.Posted(pull.Issue, "with no model call"), 1)
		s.quiet()
		require.Len(t, s.Model.Requests(), calls)
	})
}

func TestCheckProvesAnyonesPullRequest(t *testing.T) {
	inBothModes(t, e2e.Options{Public: true}, func(t *testing.T, s *scene) {
		fork := s.CreateRepo("stranger/widgets", githubtest.RepoOptions{ForkOf: s.Repo})
		for _, from := range []*githubtest.Repo{s.Repo, fork} {
			fix := githubtest.Commit{Branch: "fix", Message: from.FullName(), Files: files{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}}
			head, err := from.Push(s.Stranger, fix)
			require.NoError(t, err)
			pull, err := s.Repo.OpenPull(s.Stranger, githubtest.PullOptions{Title: "Fix", Body: "Mine.", Head: "fix", From: from})
			require.NoError(t, err)
			pull.Comment(s.Maintainer, "/errand check")
			s.ends(job.Succeeded)
			require.Equal(t, "success", s.check(pull).Conclusion)
			require.Contains(t, s.AwaitComment(pull.Issue, "with no model call").Body, "Proven")
			require.Contains(t, s.Must("verify", "--key", s.KeyFile(), pull.View().URL), "intact")
			require.Equal(t, head, pull.View().HeadSHA)
			require.Equal(t, "Mine.", pull.View().Body)
		}
		require.Empty(t, s.Model.Requests())
	})
}
