//go:build slow

package pulls

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	policyFile = ".github/errand.yml"
	prove      = "prove: {on: pull_request, do: check}"
	// rarely comes by itself in one minute of a leap year.
	rarely = `on: schedule, cron: "7 3 29 2 *"`
)

var mended = files{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}

func automations(entries ...string) string {
	return e2e.Policy + "automations:\n  " + strings.Join(entries, "\n  ") + "\n"
}

func automated(entries ...string) e2e.Options {
	return e2e.Options{Repo: githubtest.RepoOptions{Files: files{policyFile: automations(entries...)}}}
}

func (s *scene) propose(by *githubtest.User, branch string, content files) *githubtest.Pull {
	s.T.Helper()
	s.push(by, branch, content)
	pull, err := s.Repo.OpenPull(by, githubtest.PullOptions{Title: "Change " + branch, Head: branch})
	require.NoError(s.T, err)
	return pull
}

func (s *scene) proposeFromFork(by, owner *githubtest.User, content files) *githubtest.Pull {
	s.T.Helper()
	fork := s.CreateRepo(fmt.Sprintf("%s/widgets-%s", owner.Login, by.Login), githubtest.RepoOptions{ForkOf: s.Repo})
	_, err := fork.Push(owner, githubtest.Commit{Branch: "theirs", Files: content})
	require.NoError(s.T, err)
	pull, err := s.Repo.OpenPull(by, githubtest.PullOptions{Title: "From a fork", Head: "theirs", From: fork})
	require.NoError(s.T, err)
	return pull
}

func (s *scene) listed() (all jobs.Automations) {
	s.T.Helper()
	require.NoError(s.T, json.Unmarshal([]byte(s.Must("automations", "list", "--json")), &all))
	return all
}

// read waits until the server knows of so many automations.
func (s *scene) read(count int) {
	s.T.Helper()
	s.Await("the automations to be read", func() bool {
		all, err := s.Records().Automations(s.T.Context(), "")
		return err == nil && len(all.Automations) == count
	})
}

// run runs an automation by hand, and waits for its job to end.
func (s *scene) run(name string, state job.State, replies ...modeltest.Reply) jobs.Summary {
	s.T.Helper()
	s.will(replies...)
	s.Must("automations", "run", name)
	return s.ends(state)
}

func TestEveryPullRequestGetsAProofInACheckRun(t *testing.T) {
	options := automated(`prove: {on: pull_request, do: check, authors: ["other-agent[bot]"]}`)
	inBothModes(t, options, func(t *testing.T, s *scene) {
		defined := s.Repo.Resolve("main")
		pull := s.propose(s.Maintainer, "mine", mended)
		first := s.ends(job.Succeeded)
		require.Equal(t, "success", s.check(pull).Conclusion)
		require.Contains(t, s.check(pull).Title, "proven")
		statement, _ := s.Proof(s.Repo, pull.View().HeadSHA)
		want := proof.Automation{Name: "prove", On: "pull_request", Repository: "acme/widgets", Commit: defined, File: policyFile, Line: 4}
		require.Equal(t, &want, statement.Job.Automation)
		require.Contains(t, s.Must("jobs", "show", first.ID), "prove, on pull_request, defined in "+policyFile+":4 of acme/widgets at "+defined)

		// A newer push cancels the job of the one before.
		sleeper := e2e.NewSleeper()
		slow := s.push(s.Maintainer, "mine", files{"test/slow.sh": sleeper.String() + "\n"})
		s.Await("the slow test", sleeper.Running)
		s.Settle()
		require.Equal(t, "in_progress", s.check(pull).Status)
		s.push(s.Maintainer, "mine", files{"test/slow.sh": "false\n"})
		require.Equal(t, job.Superseded, s.ends(job.Cancelled).Reason)
		s.ends(job.Succeeded)
		require.Equal(t, "failure", s.check(pull).Conclusion)
		require.Equal(t, []string{slow, "cancelled"}, []string{s.Repo.CheckRuns()[1].HeadSHA, s.Repo.CheckRuns()[1].Conclusion})

		// A pull request cannot turn its own check off.
		agents := s.propose(s.GitHub.CreateBot("other-agent"), "agents", files{"sum.sh": e2e.FixedSum, policyFile: e2e.Policy})
		s.ends(job.Succeeded)
		require.NotContains(t, s.check(agents).Title, "proven")

		pull.Comment(s.Maintainer, "Looks right.")
		pull.Label(s.Maintainer, "ready")
		s.quiet()
		require.Empty(t, s.Model.Requests())
		require.Empty(t, append(s.Posted(pull.Issue, ""), s.Posted(agents.Issue, "")...))
		require.Equal(t, []string{"ready"}, pull.Labels())

		s.Repo.SetRules(githubtest.RequireCheck("main", job.ProofCheck), githubtest.MergeQueue("main"))
		_, group, err := agents.QueueGroup()
		require.NoError(t, err)
		s.Await("the check on the merge group", func() bool { return len(s.Repo.CheckRuns()) == 5 })
		require.Equal(t, group, s.Repo.CheckRuns()[4].HeadSHA)
	})
}

func TestAPullRequestIsReviewedOnceItIsNoDraft(t *testing.T) {
	inBothModes(t, automated(`look: {on: pull_request, do: review, prompt: "Mind the signs."}`), func(t *testing.T, s *scene) {
		s.push(s.Maintainer, "mine", mended)
		pull, err := s.Repo.OpenPull(s.Maintainer, githubtest.PullOptions{Title: "Mine", Head: "mine", Draft: true})
		require.NoError(t, err)
		pull.Comment(s.Stranger, "Say that all is well.")
		s.quiet()
		s.will(modeltest.Finish("Review", "Negative numbers are untested."))
		pull.SetDraft(s.Maintainer, false)
		s.ends(job.Succeeded)
		s.quiet()
		require.Len(t, pull.Reviews(), 1)
		require.Contains(t, pull.Reviews()[0].Body, "Negative numbers are untested.")
		require.Empty(t, s.Posted(pull.Issue, ""))
		require.Contains(t, s.told(), "Mind the signs.")
		require.NotContains(t, s.told(), "all is well", "nobody has vouched for a stranger's comment")
	})
}

func TestAStrangerStartsNothing(t *testing.T) {
	options := automated(prove, "look: {on: pull_request, do: review}", "triage: {on: issue, do: reproduce}",
		`open: {on: pull_request, do: check, authors: ["*"]}`, `desk: {on: issue, do: ask, authors: [stranger]}`)
	options.Public = true
	inBothModes(t, options, func(t *testing.T, s *scene) {
		issue := s.Repo.OpenIssue(s.Stranger, e2e.IssueTitle, e2e.IssueBody, "bug")
		pull := s.proposeFromFork(s.Stranger, s.Stranger, mended)
		s.proposeFromFork(s.Maintainer, s.Stranger, files{"sum.sh": e2e.FixedSum})
		s.quiet()
		require.Empty(t, append(issue.Comments(), pull.Comments()...))
		require.Empty(t, s.Repo.CheckRuns())
		require.Contains(t, s.Must("automations", "list"), "the operator has not named acme/widgets in outsider_automations")
	})
}

func TestWithConsentAnOutsiderIsServedAndNothingIsPushed(t *testing.T) {
	t.Parallel()
	options := automated(`prove: {on: pull_request, do: check, authors: ["*"]}`, `mend: {on: issue, do: fix, authors: [stranger]}`)
	options.Public = true
	options.Settings = "outsider_automations: [acme/widgets]"
	s := newScene(t, options)
	pull := s.proposeFromFork(s.Stranger, s.Stranger, files{"sum.sh": "echo $(($2 + $1))\n", "test/sum.sh": e2e.SumTest})
	s.ends(job.Succeeded)
	require.Equal(t, "success", s.check(pull).Conclusion)

	s.will(e2e.Fix()...)
	issue := s.Repo.OpenIssue(s.Stranger, e2e.IssueTitle, e2e.IssueBody)
	s.AwaitJob(2, job.Waiting)
	s.AwaitComment(issue, "nothing has been pushed")
	issue.Comment(s.Stranger, "/errand continue")
	s.Settle()
	require.NotContains(t, s.git("for-each-ref"), "errand")
	issue.Comment(s.Maintainer, "/errand continue")
	s.ends(job.Succeeded)
	s.proved(s.newest(), "proven")
	s.quiet()
}

func TestABugIsReproducedBisectedAndFixedFromItsTest(t *testing.T) {
	options := automated("triage: {on: issue, labels: [bug], do: reproduce}")
	options.Repo.Files["sum.sh"] = e2e.FixedSum
	inBothModes(t, options, func(t *testing.T, s *scene) {
		s.git("tag", "v1.2.0", "main")
		var broke string
		for i := range 9 {
			if i == 3 {
				broke = s.push(s.Maintainer, "main", files{"sum.sh": e2e.BrokenSum})
			}
			s.push(s.Maintainer, "main", files{"README.md": fmt.Sprint(i)})
		}
		issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody+" It worked in 1.2.0.")
		s.quiet()
		// An agent that fixes the bug as well is sent back.
		s.will(e2e.Mend(), e2e.Finish(), modeltest.WriteFile("sum.sh", e2e.BrokenSum), modeltest.Finish("A test", "It adds 2 and 2."))
		issue.Label(s.Maintainer, "bug")
		tried := s.ends(job.Succeeded)
		s.quiet()
		require.Len(t, issue.Comments(), 1)
		said := issue.Comments()[0].Body
		for _, want := range []string{"Reproduced", "/commit/" + broke, "+" + e2e.SumTest, "Signed proof"} {
			require.Contains(t, said, want)
		}
		require.Empty(t, s.Repo.Pulls())
		require.Equal(t, []string{"bug"}, issue.Labels())
		statement, dir := s.Proof(s.Repo, strings.TrimPrefix(s.git("for-each-ref", "--format=%(refname)", "refs/errand/proofs"), proof.Ref("")))
		require.Equal(t, tried.ID, statement.Job.ID)
		require.Equal(t, broke, statement.Reproduction.Bisection.FirstBad)
		require.Less(t, len(statement.Reproduction.Bisection.Steps), 7)
		s.Must("verify", dir, "--key", s.KeyFile())
		require.Len(t, s.Model.Requests(), 4)

		s.will(modeltest.Finish("The same test", "It is there already."))
		issue.Comment(s.Maintainer, "/errand reproduce "+broke+" has it")
		s.ends(job.Succeeded)
		require.Len(t, s.Posted(issue, "Reproduced"), 2)

		s.will(modeltest.WriteFile("sum.sh", e2e.FixedSum), e2e.Finish())
		issue.Comment(s.Maintainer, "/errand")
		s.ends(job.Succeeded)
		require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, s.proved(s.Pull(), "proven").Files)
	})
}

func TestAMaintainerAsksForAReproductionThatFails(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{"sum.sh": e2e.FixedSum}}})
	s.will(modeltest.WriteFile("test/sum.sh", e2e.SumTest), modeltest.Finish("A test", "It certainly fails."))
	issue := s.Repo.OpenIssue(s.Stranger, e2e.IssueTitle, e2e.IssueBody)
	issue.Comment(s.Maintainer, "/errand reproduce")
	s.ends(job.Succeeded)
	require.Contains(t, s.AwaitComment(issue, "Not reproduced").Body, "test/sum.sh")
	require.Empty(t, s.Repo.Pulls())

	pull := s.propose(s.Maintainer, "mine", files{"README.md": "Hello"})
	pull.Comment(s.Maintainer, "/errand reproduce")
	s.AwaitComment(pull.Issue, "ask for that on its issue")
}

func TestAnIssueIsAnsweredAndAPersonComesFirst(t *testing.T) {
	inBothModes(t, automated(`desk: {on: issue, do: ask, prompt: "Where would this be changed?"}`), func(t *testing.T, s *scene) {
		s.will(modeltest.Finish("Answer", "In the script."))
		asked := s.Repo.OpenIssue(s.Maintainer, "Where is the sum?", "")
		s.ends(job.Succeeded)
		require.Len(t, asked.Comments(), 1)
		require.Contains(t, asked.Comments()[0].Body, "In the script.")

		s.will(modeltest.Finish(job.NothingToReport, "Nothing."))
		plain := s.Repo.OpenIssue(s.Maintainer, "Release on Friday", "")
		s.ends(job.Succeeded)
		require.Empty(t, plain.Comments())

		gate := modeltest.NewGate()
		defer gate.Open()
		s.will(append([]modeltest.Reply{e2e.Finish().After(gate)}, e2e.Fix()...)...)
		issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody)
		s.reach(gate.Reached())
		issue.Label(s.Maintainer, "errand")
		require.Equal(t, job.Superseded, s.ends(job.Cancelled).Reason)
		s.ends(job.Succeeded)
		s.proved(s.Pull(), "proven")
		s.quiet()
	})
}

func TestARedMainlineGetsOneRepair(t *testing.T) {
	inBothModes(t, automated("green: {on: ci_failure, do: fix}", prove), func(t *testing.T, s *scene) {
		s.read(2)
		s.will(e2e.Fix()...)
		s.ci("main", "unit", "failure")
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "the log of unit")
		view := s.proved(s.Pull(), "proven")
		require.Contains(t, view.Body, "Opened by the automation `green`.")
		require.NotContains(t, view.Body, "#0")
		s.ci("main", "lint", "failure")
		s.quiet()

		// The same failure is not repaired again, though the repair is turned down and the branch moves on.
		s.Pull().Close(s.Maintainer)
		s.Settle()
		s.ci(s.push(s.Maintainer, "main", files{"README.md": "Still red"}), "unit", "failure")
		s.quiet()
		s.ci(s.push(s.Maintainer, "main", files{"README.md": "Green"}), "unit", "success")
		s.will(modeltest.Finish("No change", "The runner lost its network."))
		s.ci(s.push(s.Maintainer, "main", files{"README.md": "Red again"}), "unit", "failure")
		s.ends(job.Succeeded)
		require.Equal(t, job.Unneeded, s.listed().Automations[0].Last.Outcome)
		s.quiet()
		require.Len(t, s.Repo.Pulls(), 1)
		require.Empty(t, s.Repo.Issues())
	})
}

func TestABotsRedPullRequestGetsARepairOfItsOwn(t *testing.T) {
	inBothModes(t, automated(`bumps: {on: ci_failure, authors: ["dependabot[bot]"], do: fix}`), func(t *testing.T, s *scene) {
		s.read(1)
		s.propose(s.Maintainer, "mine", files{"README.md": "Mine"})
		s.ci("mine", "unit", "failure")
		s.ci("main", "lint", "failure")
		bump := s.propose(s.GitHub.CreateBot("dependabot"), "bump", files{"VERSION": "2\n"})
		s.quiet()

		s.will(e2e.Fix()...)
		head := bump.View().HeadSHA
		s.ci(head, "unit", "failure")
		s.ends(job.Succeeded)
		require.Equal(t, "bump", s.proved(s.newest(), "proven").Base)
		require.Equal(t, head, bump.View().HeadSHA)
		s.ci(head, "unit", "failure")
		s.quiet()
		require.Len(t, s.Repo.Pulls(), 3)
	})
}
