package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// stopped returns a thread whose job failed with work that it had not published.
func stopped(t *testing.T) *Record {
	t.Helper()
	r := running(t)
	takeAll(r)
	r.Thread.Conversation = "the author's"
	r.Thread.Request.Instruction = "fix it"
	r.Job.Work = []Work{{Checkpoint: &Checkpoint{Pack: "saved"}}}
	r.Note(Input{Kind: NoteShellOpened})
	require.NoError(t, r.End(Stop{Reason: Internal}))
	return r
}

func runToItsEnd(t *testing.T, r *Record, kind Kind, cause Cause) {
	t.Helper()
	require.NoError(t, r.Start(Order{Kind: kind, Cause: cause, Requester: "maintainer", Place: issue}))
	require.NoError(t, r.Begin())
	require.NoError(t, r.Succeed())
}

func TestChecksAndReviewsLeaveStoppedWorkToBeRetried(t *testing.T) {
	r := stopped(t)
	failed := r.Job.ID
	runToItsEnd(t, r, CheckOnly, ByPerson)
	require.Empty(t, r.Thread.Conversation, "a reviewer does not go on with the author's conversation")
	require.Empty(t, r.Thread.PendingNotes)
	runToItsEnd(t, r, Review, ByPerson)
	r.Thread.Conversation = "the reviewer's"
	r.Thread.Request.Instruction = "review"
	require.True(t, r.Interrupted())
	runToItsEnd(t, r, CheckOnly, ByPush)
	require.False(t, r.Interrupted(), "after a push, only a retry brings the work back")

	require.NoError(t, r.Retry("maintainer", ""))
	require.Equal(t, failed, r.Job.RetryOf)
	require.Equal(t, "saved", r.Job.Work[0].Checkpoint.Pack)
	require.Equal(t, "the author's", r.Thread.Conversation)
	require.Equal(t, "fix it", r.Thread.Request.Instruction)
	require.Len(t, r.Thread.PendingNotes, 1)
	require.Nil(t, r.Thread.Shelved)
}

func TestShelvedWorkWaitsForALiveJobAndGoesWithTheThreadsWork(t *testing.T) {
	r := stopped(t)
	require.NoError(t, r.Start(Order{Kind: Review, Cause: ByPerson, Requester: "maintainer", Place: issue}))
	require.ErrorIs(t, r.Retry("maintainer", ""), ErrNotStopped)
	require.NoError(t, r.Discard("maintainer"))
	require.ErrorIs(t, r.Retry("maintainer", ""), ErrWorkRemoved)
}

func TestAFreshStartNamesTheWorkThatItGivesUp(t *testing.T) {
	for _, checked := range []bool{false, true} {
		r := stopped(t)
		failed := r.Job.ID
		if checked {
			runToItsEnd(t, r, CheckOnly, ByPerson)
		}
		runToItsEnd(t, r, Fix, ByPerson)
		require.Equal(t, failed, r.Job.Abandons)
		require.ErrorIs(t, r.Retry("maintainer", ""), ErrNotStopped)
		runToItsEnd(t, r, Fix, ByPerson)
		require.Empty(t, r.Job.Abandons)
	}
}

func TestOverheardCommentsWaitOnceAndWithinBounds(t *testing.T) {
	r, pull := running(t), Place{Repo: issue.Repo, Number: 8, Pull: true}
	takeAll(r)
	r.Overhear("maintainer", issue, 1, "On the issue")
	r.Overhear("maintainer", pull, 2, "On the pull request")
	r.Overhear("maintainer", pull, 2, "On the pull request")
	require.NoError(t, r.Succeed())
	require.Equal(t, Succeeded, r.Job.State, "they start no round")
	require.Equal(t, Omissions{{What: UnreadLate, In: InComment, Count: 2}}, r.Job.LeftOut)

	require.NoError(t, r.Start(order()))
	require.Equal(t, []string{"On the pull request"}, texts(r.Thread.PendingNotes), "the request has the issue's comments")
	r.Take([]string{r.Thread.PendingNotes[0].ID})
	require.Equal(t, []Remark{{Author: "maintainer", Trusted: true, Text: "On the pull request"}}, r.Thread.FollowUps)

	for id := range int64(4) {
		r.Overhear("maintainer", pull, 10+id, strings.Repeat("x", 65_000))
	}
	require.Len(t, r.Thread.PendingNotes, 3)
	require.EqualValues(t, 11, r.Thread.PendingNotes[0].Comment)
	require.Equal(t, Omissions{{What: UnreadOld, In: InComment, Count: 1}}, r.Job.LeftOut)
}
