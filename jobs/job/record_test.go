package job

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var issue = Place{Repo: Repo{ID: 1, Owner: "acme", Name: "widgets"}, Number: 7}

func order() Order {
	return Order{Kind: Fix, Cause: ByPerson, Requester: "maintainer", Place: issue, Inputs: []Input{{Kind: InputRequest}}}
}

func running(t *testing.T) *Record {
	t.Helper()
	r := NewThread(issue, time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
	require.NoError(t, r.Start(order()))
	require.NoError(t, r.Begin())
	require.NoError(t, r.Advance(Agent))
	return r
}

func ask() Wait {
	return Wait{For: ForAnswer, Timeout: time.Hour, Question: &Question{Text: "Which?", Assumption: "The first."}}
}

func takeAll(r *Record) {
	for _, in := range r.Job.Inputs {
		r.Take([]string{in.ID})
	}
}

func notices(r *Record, topic Topic) (count int) {
	for _, effect := range r.Effects {
		if effect.Notice != nil && effect.Notice.Topic == topic && effect.Withdraws == "" {
			count++
		}
	}
	return count
}

func TestARunningJobIsCancelledOnlyOnceItsWorkerHasStopped(t *testing.T) {
	r := running(t)
	require.NoError(t, r.Cancel(Stop{Reason: CancelAsked, By: "maintainer"}))
	require.Equal(t, Running, r.Job.State)
	require.ErrorIs(t, r.BeginPush(), ErrStopping)

	require.NoError(t, r.End(Stop{Reason: Internal}))
	require.Equal(t, Cancelled, r.Job.State, "the error that the stop caused is not the reason")
}

func TestAJobThatHasBegunToPushCannotBeCancelled(t *testing.T) {
	r := running(t)
	require.NoError(t, r.BeginPush())
	require.ErrorIs(t, r.Cancel(Stop{Reason: CancelAsked}), ErrPublishing)
}

func TestAReplyThatAnswersNothingIsWaitedOutWithoutAskingTwice(t *testing.T) {
	r := running(t)
	require.NoError(t, r.Wait(ask()))
	deadline := r.Job.Wait.Deadline
	require.NoError(t, r.Answer("maintainer", "", "Ask the other team"))
	require.NoError(t, r.Begin())
	require.NoError(t, r.KeepWaiting())

	require.Equal(t, Waiting, r.Job.State)
	require.Equal(t, deadline, r.Job.Wait.Deadline)
	require.Equal(t, 1, notices(r, AboutWait))
	require.Empty(t, r.Thread.Questions[0].Answer)
}

func TestAQuestionIsNotAskedOverAnInstructionThatTheAgentHasNotRead(t *testing.T) {
	r := running(t)
	require.NoError(t, r.Instruct(Input{Kind: InputInstruction, By: "maintainer", Text: "Use the first"}))
	require.NoError(t, r.Wait(ask()))
	require.Equal(t, Running, r.Job.State)
	require.Zero(t, notices(r, AboutWait))
}

func TestWhatCameTooLateBecomesOneNextRound(t *testing.T) {
	r := running(t)
	first := r.Job
	takeAll(r)
	for _, text := range []string{"Also this", "And that"} {
		require.NoError(t, r.Instruct(Input{Kind: InputInstruction, By: "maintainer", Text: text}))
	}
	require.NoError(t, r.Succeed())

	require.Equal(t, Succeeded, first.State)
	require.Equal(t, Queued, r.Job.State)
	require.Len(t, r.Job.Inputs, 2)
}

func TestARetryKeepsTheWorkAndTheHostsButNotAnApprovalOrTheSpentLimits(t *testing.T) {
	r := running(t)
	r.Job.Work = []Work{{Checkpoint: &Checkpoint{Pack: "saved"}}}
	r.Job.AgentTime = time.Hour
	require.NoError(t, r.Grant(Grant{Kind: GrantHost, Host: "example.com", By: "maintainer"}))
	require.NoError(t, r.Grant(Grant{Kind: GrantPublish, By: "maintainer"}))
	require.NoError(t, r.End(Stop{Reason: SecretFound, Items: []string{"key.txt:1"}}))
	require.NoError(t, r.Retry("another", ""))

	require.Equal(t, "saved", r.Job.Work[0].Checkpoint.Pack)
	require.Equal(t, []string{"example.com"}, r.Job.Hosts())
	require.False(t, r.Job.Approved())
	require.Zero(t, r.Job.AgentTime)
	require.Equal(t, "another", r.Job.Requester)
	require.Contains(t, r.Job.Inputs[len(r.Job.Inputs)-1].Text, "key.txt:1")
}

func TestStateLabelsAskForNoWork(t *testing.T) {
	for _, state := range []State{Queued, Running, Waiting, Succeeded, Failed, Cancelled} {
		_, asks := ParseLabel(state.Label())
		require.False(t, asks, state)
	}
	kind, asks := ParseLabel("Errand:Security")
	require.True(t, asks)
	require.Equal(t, Security, kind)
}
