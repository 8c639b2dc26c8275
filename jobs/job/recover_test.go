package job

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANewConversationHearsEverythingAndRecordsNothingTwice(t *testing.T) {
	r := running(t)
	takeAll(r)
	require.NoError(t, r.Wait(ask()))
	require.NoError(t, r.Answer("maintainer", "", "The second."))
	require.NoError(t, r.Instruct(Input{Kind: InputInstruction, By: "maintainer", Text: "Keep the old name"}))
	require.NoError(t, r.Begin())
	takeAll(r)
	require.False(t, r.AnswerAgain(*ask().Question), "an agent that has its conversation asks because the reply was no answer")
	entries := r.Thread.Entries

	r.LoseConversation()
	require.Contains(t, r.Thread.PendingNotes[0].Text, "You asked: Which?\nThe answer: The second.")
	require.Len(t, r.Job.Unheard(), 1)
	takeAll(r)
	require.Equal(t, entries, r.Thread.Entries)
	require.Len(t, r.Thread.FollowUps, 1)

	require.False(t, r.AnswerAgain(Question{Text: "Why?"}))
	require.True(t, r.AnswerAgain(*ask().Question))
	require.False(t, r.AnswerAgain(*ask().Question))
}

func TestAJobGoesBackOnlySoOften(t *testing.T) {
	r := running(t)
	require.NoError(t, r.BeginPush())
	require.NoError(t, r.Advance(Delivering))
	require.NoError(t, r.Recover(Sign, "the proof"))
	require.Equal(t, Queued, r.Job.State, "the outbox hands it to a worker")
	require.True(t, r.Job.PushBegun)

	require.NoError(t, r.Begin())
	for range maxRecoveries - 1 {
		require.NoError(t, r.Recover(Deliver, "the policy"))
	}
	require.Equal(t, Sign, r.Job.Step, "it never skips a step")
	require.ErrorIs(t, r.Recover(Sign, "the proof"), ErrPastRecovery)
}
