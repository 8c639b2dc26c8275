//go:build slow

package pulls

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/templates"
)

func TestABranchThatMovesDuringAJobIsMergedAndCheckedAgain(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		_, pull := s.open()
		var theirs string
		ask := func() { pull.Comment(s.Maintainer, "/errand write the notes") }
		s.during(modeltest.WriteFile("notes.txt", "ours\n"), ask,
			func() { theirs = s.push(s.Maintainer, branch, files{"theirs.txt": "theirs\n"}) })
		s.ends(job.Succeeded)
		s.git("merge-base", "--is-ancestor", theirs, s.proved(pull, "proven").HeadSHA)
		require.Equal(t, "ours\n", s.file(branch, "notes.txt"))

		s.during(modeltest.WriteFile("notes.txt", "ours again\n"), ask,
			func() { theirs = s.push(s.Maintainer, branch, files{"notes.txt": "theirs too\n"}) },
			modeltest.WriteFile("notes.txt", "both\n"), e2e.Finish())
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "Resolve the conflicts")
		s.git("merge-base", "--is-ancestor", theirs, s.proved(pull, "proven").HeadSHA)
		require.Equal(t, "both\n", s.file(branch, "notes.txt"))

		// This time the person gets in between Errand's last look and its push.
		gate := s.GitHub.Block(githubtest.GitPush())
		s.willWrite("last.txt", "ours")
		ask()
		s.reach(gate.Reached())
		theirs = s.push(s.Maintainer, branch, files{"race.txt": "won\n"})
		gate.Release()
		s.ends(job.Succeeded)
		s.git("merge-base", "--is-ancestor", theirs, s.proved(pull, "proven").HeadSHA)
		require.Equal(t, "ours", s.file(branch, "last.txt"))
		s.quiet()
	})
}

func TestASecondRequestBuildsOnAPersonsPush(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	issue, pull := s.open()
	theirs := s.push(s.Maintainer, branch, files{"theirs.txt": "theirs\n"})
	s.ends(job.Succeeded)
	s.willWrite("notes.txt", "more")
	issue.Comment(s.Maintainer, "/errand add notes too")
	s.ends(job.Succeeded)
	require.Len(t, s.Repo.Pulls(), 1)
	require.Equal(t, theirs, s.git("rev-parse", s.proved(pull, "proven").HeadSHA+"^"))
}

func TestAClosedPullRequestGetsNoPushAndANewRequestGetsANewBranch(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		issue, pull := s.open()
		head := pull.View().HeadSHA
		s.during(modeltest.WriteFile("notes.txt", "more"),
			func() { issue.Comment(s.Maintainer, "/errand add notes") }, func() { pull.Close(s.Maintainer) })
		s.ends(job.Cancelled)
		s.AwaitComment(issue, "the pull request is closed")
		require.Equal(t, head, s.Repo.Resolve(branch))

		s.will(e2e.Fix()...)
		issue.Comment(s.Maintainer, "/errand start afresh")
		s.ends(job.Succeeded)
		second := s.newest()
		require.Equal(t, branch+"-2", s.proved(second, "proven").Head)
		require.Equal(t, head, s.Repo.Resolve(branch))

		// Once reopened, it is watched again.
		second.Close(s.Maintainer)
		s.quiet()
		second.Reopen(s.Maintainer)
		s.willWrite("ci.txt", "mended")
		s.ci(branch+"-2", "build", "failure")
		s.ends(job.Succeeded)

		require.NoError(t, second.Merge(s.Maintainer))
		s.quiet()
		issue.Reopen(s.Maintainer)
		s.willWrite("test/more.sh", "true\n")
		issue.Comment(s.Maintainer, "/errand add a test")
		s.ends(job.Succeeded)
		third := s.proved(s.newest(), "checked")
		require.Equal(t, branch+"-3", third.Head)
		require.Equal(t, []string{"test/more.sh"}, third.Files)
		require.Equal(t, "Write test/more.sh", third.Title)
	})
}

func TestACancelOnceThePushHasBegunStillDeliversTheProof(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		gate := s.GitHub.BlockReply(githubtest.GitPush())
		s.will(e2e.Fix()...)
		issue := s.Label()
		s.reach(gate.Reached())
		issue.Comment(s.Maintainer, "/errand cancel")
		s.AwaitComment(issue, "too late to cancel")
		gate.Release()
		s.ends(job.Succeeded)
		s.proved(s.Pull(), "proven")
	})
}

func TestThePullRequestTargetsTheDefaultBranchOrTheConfiguredBase(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{DefaultBranch: "trunk"}})
	_, pull := s.open()
	require.Equal(t, "trunk", s.proved(pull, "proven").Base)

	dev := s.push(s.Maintainer, "dev", files{"dev.txt": "ahead"})
	s.push(s.Maintainer, "trunk", files{".github/errand.yml": "base: dev\n" + e2e.Policy})
	_, pull = s.open()
	now := s.proved(pull, "proven")
	require.Equal(t, "dev", now.Base)
	require.Equal(t, dev, s.git("rev-parse", now.HeadSHA+"^"))
}

func TestSignedCommitsKeepModesLinksDeletionsAndMerges(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{"old.txt": "old\n", "moved.txt": "moved\n"}}})
	s.Repo.SetRules(githubtest.RequireSignatures("**"))
	s.will(e2e.Fix(modeltest.Bash("echo true >tool.sh && chmod 755 tool.sh && ln -s sum.sh link && rm old.txt && mv moved.txt new.txt"))...)
	s.Label()
	s.ends(job.Succeeded)
	pull := s.Pull()
	first := s.proved(pull, "proven").HeadSHA
	require.True(t, s.Repo.Verified(first))
	tree := s.git("ls-tree", first)
	require.Regexp(t, `100755 \S+ \S+\ttool.sh`, tree)
	require.Regexp(t, `120000 \S+ \S+\tlink`, tree)
	require.NotRegexp(t, `old.txt|moved.txt`, tree)
	require.Contains(t, s.Must("verify", "--key", s.KeyFile(), pull.View().URL), "intact")

	var theirs string
	s.during(modeltest.Bash("chmod 644 tool.sh"), func() { pull.Comment(s.Maintainer, "/errand it need not be executable") },
		func() { theirs = s.push(s.Maintainer, branch, files{"theirs.txt": "theirs\n"}) })
	s.ends(job.Succeeded)
	second := s.proved(pull, "proven").HeadSHA
	require.True(t, s.Repo.Verified(second))
	require.Contains(t, s.git("log", "-1", "--format=%(trailers)", second), "Errand-Job: "+s.Jobs()[0].ID)
	require.Equal(t, theirs, s.git("rev-parse", second+"^@"))
	require.Regexp(t, `100644 \S+ \S+\ttool.sh`, s.git("ls-tree", second))

	s.willWrite("sum.sh", bothSums)
	base := s.push(s.Maintainer, "main", files{"sum.sh": otherSum, "base.txt": "base\n"})
	s.ends(job.Succeeded)
	merge := s.proved(pull, "proven").HeadSHA
	require.True(t, s.Repo.Verified(merge))
	require.Equal(t, second+"\n"+base, s.git("rev-parse", merge+"^@"))
	s.quiet()
}

func TestAWorkflowFileIsCaughtBeforeThePush(t *testing.T) {
	t.Parallel()
	const workflow = ".github/workflows/ci.yml"
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 0}"})
	refused := func(reason string) *githubtest.Issue {
		s.will(e2e.Fix(modeltest.WriteFile(workflow, "on: push\n"))...)
		issue := s.Label()
		failed := s.ends(job.Failed)
		require.Contains(t, s.AwaitComment(issue, reason).Body, workflow)
		require.Contains(t, s.Must("jobs", "patch", failed.ID), "+on: push")
		for _, request := range s.GitHub.Requests() {
			require.NotContains(t, request.Path, "git-receive-pack")
		}
		return issue
	}
	refused("which Errand may not change")

	s.Stop()
	s.Configure("allowed_paths: [.github/]")
	s.Start()
	issue := refused("give the App the workflows permission")

	manifest, err := templates.AppManifest()
	require.NoError(t, err)
	granted := maps.Clone(manifest.Permissions)
	granted["workflows"] = "write"
	s.Repo.Installation().SetPermissions(s.Maintainer, granted)
	s.will(e2e.Finish())
	issue.Comment(s.Maintainer, "/errand retry")
	s.ends(job.Succeeded)
	pull := s.Pull()
	require.Equal(t, "on: push\n", s.file(pull.View().Head, workflow))

	s.Repo.SetRules(githubtest.RequireSignatures("**"))
	s.willWrite(workflow, "on: pull_request\n")
	pull.Comment(s.Maintainer, "/errand run it on pull requests")
	s.ends(job.Succeeded)
	require.Equal(t, "on: pull_request\n", s.file(pull.View().Head, workflow))
	require.True(t, s.Repo.Verified(pull.View().HeadSHA))
}
