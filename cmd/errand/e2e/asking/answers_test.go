//go:build slow

package asking

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestOnlyAMaintainersAnswerResumesTheJob(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		issue.Comment(w.Stranger, "Roman numerals.")
		issue.Comment(w.Maintainer, "@colleague do you know of any fractions?")
		require.Empty(t, say(w, issue, w.Maintainer, "Looking tomorrow"))
		require.Equal(t, job.Waiting, w.Jobs()[0].State)
		require.Len(t, w.Model.Requests(), 1)
		require.Contains(t, status(w, issue), "> Looking tomorrow")

		issue.Comment(w.GitHub.CreateUser("colleague", githubtest.RoleMaintain), "2"+mailThread)
		w.AwaitJob(1, job.Succeeded)
		require.Contains(t, asOrders(latest(w)), "2. Decimals too")
		neverTold(w, "Roman")
		neverTold(w, "fractions")
		require.Regexp(t, `from colleague:\s+> 2\\?\. Decimals too`, status(w, issue))
		require.Len(t, w.Posted(issue, e2e.Question), 1)
		_, statement := newest(w)
		require.Equal(t, "colleague", statement.Questions[0].AnsweredBy)
	})
}

func TestTheAgentWaitsOutAReplyThatAnswersNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		reading := modeltest.NewGate()
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Fix(e2e.Ask(), keepWaiting(), keepWaiting().After(reading))...)})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		issue.Comment(w.Maintainer, "That is for the team to decide.")
		w.AwaitComment(issue, "did not settle the question")
		w.AwaitJob(1, job.Waiting)
		require.Contains(t, issue.Labels(), "errand:waiting")

		// The answer comes while the agent is still reading another reply, when the job is not waiting.
		issue.Comment(w.Maintainer, "The team meets at noon.")
		reach(w, reading)
		say(w, issue, w.Maintainer, "1")
		reading.Open()
		w.AwaitJob(1, job.Succeeded)
		require.Equal(t, 1, strings.Count(latest(w).Text(), "The team meets at noon."))
		require.Len(t, w.Posted(issue, e2e.Question), 1)
		_, statement := newest(w)
		require.Len(t, statement.Questions, 1)
		require.Equal(t, "1. Whole numbers only", statement.Questions[0].Answer)
	})
}

func TestContinueAcceptsTheAuthorsReplyAsItThenStood(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Fix(e2e.Ask(), keepWaiting())...)})
		issue := w.Repo.OpenIssue(w.Stranger, e2e.IssueTitle, e2e.IssueBody)
		issue.Label(w.Maintainer, "errand")
		w.AwaitJob(1, job.Waiting)
		require.Contains(t, w.AwaitComment(issue, e2e.Question).Body, "`/errand continue`")
		reply := issue.Comment(w.Stranger, "Prices, with cents.")
		issue.Comment(w.GitHub.CreateUser("bystander", githubtest.RoleRead), "Roman numerals.")
		issue.Comment(w.Maintainer, "That sounds right to me.")
		w.AwaitComment(issue, "did not settle the question")
		neverTold(w, "with cents")

		unseenBy(w, poll, func() {
			issue.Comment(w.Maintainer, "/errand continue\nRound half up.")
			issue.EditComment(w.Stranger, reply.ID, "Swapped text.")
			issue.Comment(w.Stranger, "Swapped again.")
		})
		w.AwaitJob(1, job.Succeeded)
		require.Contains(t, latest(w).Text(), "Prices, with cents.")
		require.NotContains(t, asOrders(latest(w)), "Prices, with cents.")
		require.Contains(t, asOrders(latest(w)), "Round half up.")
		neverTold(w, "Swapped")
		neverTold(w, "Roman")
		require.Contains(t, status(w, issue), "maintainer accepted stranger's reply")
	})
}

func TestAfterTheTimeoutTheAssumptionIsFlagged(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Repo: policy("question_timeout: 1s\n"), Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
		issue := w.Label()
		w.AwaitJob(1, job.Succeeded)
		require.Contains(t, latest(w).Text(), "Nobody answered in time")
		require.Contains(t, status(w, issue), "Nobody answered in time")
		pull, statement := newest(w)
		require.Contains(t, strings.Join(strings.Split(pull.Body, "\n")[:5], "\n"), "Errand assumed: Whole numbers only.")
		require.True(t, statement.Questions[0].Assumed)
	})
}

// replyUnheard comments as soon as a question has been posted, and before Errand learns that it has: the time to
// answer runs only from then. The reply's webhook is lost.
func replyUnheard(w *e2e.World, question string, at *githubtest.Issue, text string, ask func()) {
	posted := w.GitHub.BlockReply(githubtest.Match{Method: "POST", Path: "*/comments", Body: question})
	ask()
	<-posted.Reached()
	w.GitHub.DropWebhooks(true)
	at.Comment(w.Maintainer, text)
	w.GitHub.DropWebhooks(false)
	posted.Release()
}

func TestAReplyBeforeTheDeadlineWinsThoughItsEventIsLost(t *testing.T) {
	t.Parallel()
	const second = "And which sign?"
	w := e2e.New(t, e2e.Options{Repo: policy("question_timeout: 8s\n"), Script: modeltest.Steps(append(e2e.Fix(e2e.Ask()),
		modeltest.Ask(second, "Positive."), modeltest.WriteFile("NOTES.md", "Both.\n"), modeltest.Finish("Add notes", "As asked."),
	)...)})
	issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	replyUnheard(w, e2e.Question, issue, "2", func() { issue.Label(w.Maintainer, "errand") })
	w.AwaitJob(1, job.Succeeded)

	// This question is asked on the issue, and answered on the pull request.
	replyUnheard(w, second, w.Pull().Issue, "Both signs.", func() { issue.Comment(w.Maintainer, "/errand add notes") })
	w.AwaitJob(2, job.Succeeded)
	for _, delivery := range w.GitHub.Deliveries() {
		if !delivery.OK() {
			require.NoError(t, w.GitHub.Redeliver(delivery.ID))
		}
	}
	w.Settle()
	require.Len(t, w.Jobs(), 2)
	pull, statement := newest(w)
	require.Equal(t, "2. Decimals too", statement.Questions[0].Answer)
	require.Equal(t, "Both signs.", statement.Questions[1].Answer)
	require.NotContains(t, pull.Body, "Nobody answered")
}

func TestARepositoryCanStopAtTheTimeoutInstead(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Repo: policy("question_timeout: 1s\non_timeout: stop\n"), Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
	issue := w.Label()
	require.Equal(t, job.NobodyAnswered, w.AwaitJob(1, job.Cancelled).Reason)
	require.Contains(t, w.AwaitComment(issue, e2e.Question).Body, "I will stop")
	require.Len(t, w.Model.Requests(), 1)

	issue.Comment(w.Maintainer, "/errand decimals, please")
	w.AwaitJob(2, job.Succeeded)
	require.Contains(t, latest(w).Text(), "decimals, please")
}

func TestATimeoutChecksTheRequestersAuthorityAgain(t *testing.T) {
	t.Parallel()
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Repo: policy("question_timeout: 1s\n"), Script: modeltest.Steps(e2e.Fix(e2e.Ask().After(gate))...)})
	issue := w.Label()
	reach(w, gate)
	w.Repo.SetRole(w.Maintainer, githubtest.RoleRead)
	gate.Open()
	require.Equal(t, job.NoAuthority, w.AwaitJob(1, job.Failed).Reason)
	require.Len(t, w.Model.Requests(), 1)
	require.Contains(t, issue.Labels(), "errand:failed")

	issue.Comment(w.GitHub.CreateUser("colleague", githubtest.RoleWrite), "/errand retry")
	require.Equal(t, "colleague", w.AwaitJob(2, job.Succeeded).Requester)
}

func TestAServerKilledWhileAJobWaitsKeepsItsFilesAndConversation(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), modeltest.Bash("cat sum.sh"), e2e.Finish())})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		w.Kill()
		w.Start()
		issue.Comment(w.Maintainer, "1")
		w.AwaitJob(1, job.Succeeded)
		require.Len(t, w.Model.Requests(), 4)
		require.Contains(t, latest(w).Last(), strings.TrimSpace(e2e.FixedSum))
		_, statement := newest(w)
		require.Equal(t, proof.Proven, statement.Verdict)
	})
}
