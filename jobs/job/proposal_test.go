package job

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestNoStepFollowsTheAgentsUntilAPlanIsApproved(t *testing.T) {
	r := NewThread(issue, time.Now())
	require.NoError(t, r.Start(Order{Kind: Fix, Cause: ByPerson, Requester: person, Place: issue, PlanFirst: true}))
	require.NoError(t, r.Begin())
	require.NoError(t, r.Apply(Done(nil)))
	takeAll(r)
	require.ErrorContains(t, r.Apply(Done(nil)), "no plan has been approved")

	require.NoError(t, r.Instruct(Input{Kind: InputInstruction, By: person, Text: "Be brief."}))
	require.NoError(t, r.Apply(Propose(Proposal{Text: "Stale."}, nil)))
	require.Nil(t, r.Job.Proposal, "a plan that lacks what was said is not posted")
	takeAll(r)
	require.NoError(t, r.Apply(Propose(Proposal{Text: "Short.", Withheld: true, Parts: make([]Part, 2)}, nil)))
	require.ErrorIs(t, r.Split(person), ErrWithheld)

	require.NoError(t, r.Cancel(Stop{Reason: CancelAsked}))
	require.NoError(t, r.Retry(person, ""))
	assert.True(t, r.Job.Planning, "a retry is no approval")
}

func TestOnlyAChangeThatDoesNotFailIsSuggested(t *testing.T) {
	for verdict, want := range map[proof.Verdict]Outcome{proof.Failed: Changed, proof.Unverified: Suggested} {
		one := &Job{Kind: Fix, Outcome: Changed, Work: []Work{{Changed: true, Suggestions: make([]Suggestion, 1), Checked: &Checked{Verdict: verdict}}}}
		one.settleOutcome()
		assert.Equal(t, want, one.Outcome)
		assert.Equal(t, want == Changed, one.Work[0].Changed)
	}
}

func TestARoundThatWasAnAnswerIsCollectedAgain(t *testing.T) {
	assert.Equal(t, Push, (&Job{Kind: Fix, Step: Collect, Outcome: Answered}).next())
	assert.Equal(t, Collect, (&Job{Kind: Fix, Step: Agent, Outcome: Answered}).next())
}
