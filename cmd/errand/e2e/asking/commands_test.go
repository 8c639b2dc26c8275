//go:build slow

package asking

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const mailThread = "\r\n\r\nOn Mon, 5 Jan 2026 at 10:00, errand[bot] <notifications@example.com> wrote:\r\n\r\n" +
	"> Queued.\r\n>\r\n> /errand cancel\r\n"

func TestCommandsAreUnderstoodAsPeopleTypeThem(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: plots{}.script})
		issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
		for _, text := range []string{"> /errand fix it", "```\n/errand fix it\n```", "Try `/errand fix it`.", "Thanks" + mailThread} {
			issue.Comment(w.Maintainer, text)
		}
		w.Settle()
		require.Empty(t, issue.CommentsBy(w.GitHub.Bot()))

		require.Contains(t, say(w, issue, w.Maintainer, "/errand cancle"), "Did you mean `/errand cancel`?")
		require.Contains(t, say(w, issue, w.Maintainer, "/errand status"), "There is no job here yet")
		require.Contains(t, say(w, issue, w.Stranger, "/errand fix it"), "Only people with write access")
		require.Empty(t, say(w, issue, w.Stranger, "/errand fix it now"), "a stranger is told once")
		require.Empty(t, w.Jobs())

		command := issue.Comment(w.Maintainer, "Hello,\r\n\r\n  /ERRAND mind the sign"+mailThread)
		w.AwaitJob(1, job.Waiting)
		require.Contains(t, asOrders(latest(w)), "mind the sign")
		require.NotContains(t, strings.SplitAfter(latest(w).Text(), "## The instruction")[1], "Queued.")
		comments := issue.Comments()
		require.Len(t, comments[slices.IndexFunc(comments, func(c githubtest.Comment) bool { return c.ID == command.ID })].Reactions, 1)
		require.Contains(t, say(w, issue, w.Maintainer, "Hi, /errand Status?"), "**Waiting** for an answer")

		issue.Comment(w.Maintainer, "/errand cancel, wrong issue")
		require.Equal(t, job.CancelAsked, w.AwaitJob(1, job.Cancelled).Reason)
		require.Contains(t, say(w, issue, w.Maintainer, "/errand status"), "Cancelled by maintainer")
	})
}

func TestErrandsOwnCommandsStartNoJob(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll})
		issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
		require.Contains(t, say(w, issue, w.Maintainer, "/errand help"), "`/errand retry`")
		issue.Comment(w.GitHub.Bot(), "/errand fix it")
		w.Settle()
		require.Len(t, issue.Comments(), 3)
		require.Empty(t, w.Jobs())
	})
}

func TestAnotherBotGetsNoJobAndNoReply(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll})
		bot := w.GitHub.CreateBot("other")
		issue := w.Repo.OpenIssue(bot, e2e.IssueTitle, e2e.IssueBody, "errand")
		for range 20 {
			issue.Comment(bot, "/errand fix it")
		}
		w.Settle()
		require.Empty(t, issue.CommentsBy(w.GitHub.Bot()))
		require.Empty(t, w.Jobs())
	})
}

func TestOneLabellingIsOneJobHoweverOftenItIsReported(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	redeliver := func() {
		require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
		for _, delivery := range w.GitHub.Deliveries() {
			if delivery.Event == "issues" && !delivery.Redelivery {
				require.NoError(t, w.GitHub.Redeliver(delivery.ID))
			}
		}
		require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	}
	w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, "errand", "errand:fix")
	redeliver()
	w.Kill()
	w.Start()
	w.AwaitJob(1, job.Succeeded)
	redeliver()
	w.Settle()
	require.Len(t, w.Jobs(), 1)
	require.Len(t, w.Repo.Pulls(), 1)
}

func TestAnInstructionReachesTheAgentAtItsNextTurnOrInOneNextRound(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		thinking := modeltest.NewGate()
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(
			e2e.Mend().After(thinking), e2e.Finish(),
			modeltest.WriteFile("NOTES.md", "Noted.\n"), modeltest.Finish("Add notes", "As asked."),
		)})
		pushing := w.GitHub.Block(githubtest.GitPush())
		issue := w.Label()
		reach(w, thinking)
		say(w, issue, w.Maintainer, "/errand keep it to one line")
		thinking.Open()
		<-pushing.Reached()
		require.Contains(t, latest(w).Last(), "keep it to one line")

		issue.Comment(w.Maintainer, "/errand add some notes")
		issue.Comment(w.Maintainer, "/errand and keep them short")
		require.Contains(t, say(w, issue, w.Maintainer, "/errand cancel"), "too late to cancel")
		pushing.Release()
		w.AwaitJob(2, job.Succeeded)
		w.Settle()
		require.Len(t, w.Jobs(), 2)
		require.Contains(t, latest(w).Text(), "add some notes")
		require.Contains(t, latest(w).Text(), "and keep them short")
		require.Equal(t, "Noted.\n", fileAt(w, w.Pull().View().Head, "NOTES.md"))
	})
}

func TestRemovingTheLabelOrClosingCancelsAndARetryGoesOn(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		gate := modeltest.NewGate()
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Mend(), e2e.Ask().After(gate), e2e.Finish())})
		issue := w.Label()
		reach(w, gate)
		w.Settle()
		require.ElementsMatch(t, []string{"errand", "errand:working"}, issue.Labels())
		issue.Unlabel(w.Maintainer, "errand")
		require.Equal(t, job.LabelRemoved, w.AwaitJob(1, job.Cancelled).Reason)
		require.Empty(t, issue.Labels())

		gate.Open()
		issue.Comment(w.Maintainer, "/errand retry")
		w.AwaitJob(2, job.Waiting)
		require.Equal(t, []string{"errand:waiting"}, issue.Labels())
		issue.Close(w.Maintainer)
		require.Equal(t, job.IssueClosed, w.AwaitJob(2, job.Cancelled).Reason)
		require.Contains(t, say(w, issue, w.Maintainer, "/errand retry"), "This is closed")

		issue.Reopen(w.Maintainer)
		issue.Comment(w.Maintainer, "/errand whole numbers will do")
		w.AwaitJob(3, job.Succeeded)
		require.Equal(t, e2e.FixedSum, fileAt(w, w.Pull().View().Head, "sum.sh"))
		require.Len(t, w.Model.Requests(), 4, "only the turn that was cut off is asked for again")
		require.Equal(t, []string{"errand:done"}, issue.Labels())
	})
}

func TestStateLabelsStartAndCancelNothingButRelabellingDoes(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: plots{}.script})
		issue := w.Label()
		w.AwaitJob(1, job.Waiting)
		issue.Unlabel(w.Maintainer, "errand:waiting")
		w.Repo.OpenIssue(w.Maintainer, "Another", "", "errand:waiting", "errand:working", "errand:done", "errand:failed")
		w.Settle()
		require.Len(t, w.Jobs(), 1)
		require.Equal(t, job.Waiting, w.Jobs()[0].State)

		issue.Unlabel(w.Maintainer, "errand")
		w.AwaitJob(1, job.Cancelled)
		nextSecond()
		issue.Label(w.GitHub.CreateUser("triager", githubtest.RoleTriage), "errand")
		w.AwaitComment(issue, "Only people with write access")
		issue.Unlabel(w.Maintainer, "errand")
		issue.Label(w.Maintainer, "errand:enhance")
		require.Equal(t, job.Enhance, w.AwaitJob(2, job.Waiting).Kind)
	})
}

func TestARetryRightAfterACancelWaitsForTheJobToStop(t *testing.T) {
	t.Parallel()
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Finish().After(gate))})
	issue := w.Label()
	reach(w, gate)
	unseenBy(w, false, func() {
		issue.Comment(w.Maintainer, "/errand cancel")
		issue.Comment(w.Maintainer, "/errand retry")
	})
	w.AwaitJob(1, job.Cancelled)
	gate.Open()
	w.AwaitJob(2, job.Succeeded)
	require.Equal(t, e2e.FixedSum, fileAt(w, w.Pull().View().Head, "sum.sh"))
}

func TestRelabellingWhileAJobStopsStartsAfreshWithoutItsAssumptions(t *testing.T) {
	t.Parallel()
	var afresh atomic.Bool
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		if afresh.Load() {
			return modeltest.Steps(e2e.Fix()...)(c)
		}
		return modeltest.Steps(e2e.Ask(), e2e.Finish().After(gate))(c)
	}})
	issue := w.Label()
	w.AwaitJob(1, job.Waiting)
	issue.Comment(w.Maintainer, "/errand continue")
	reach(w, gate)
	w.Settle()
	afresh.Store(true)

	// Errand sees the label gone, and its return is next in the inbox.
	nextSecond()
	read := w.GitHub.BlockReply(githubtest.Match{Method: "GET", Path: "*/issues/1"})
	issue.Unlabel(w.Maintainer, "errand")
	<-read.Reached()
	issue.Label(w.Maintainer, "errand")
	require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	read.Release()

	require.Equal(t, job.LabelRemoved, w.AwaitJob(1, job.Cancelled).Reason)
	w.AwaitJob(2, job.Succeeded)
	pull, statement := newest(w)
	require.Empty(t, statement.Questions)
	require.NotContains(t, pull.Body, "Whole numbers only")
}
