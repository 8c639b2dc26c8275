package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
)

// concluded returns a job whose agent has stopped in some way.
func concluded(t *testing.T, outcome *agent.Outcome) *stagetest.Job {
	j := stagetest.Prepared(t, nil)
	result, err := Stage{Sandboxes: j.Sandboxes}.conclude(t.Context(), j.Run, outcome)
	require.NoError(t, err)
	require.NoError(t, j.Finish(t.Context(), result))
	return j
}

func TestTheAgentsLastWordsBecomeClaimsWithNoSecret(t *testing.T) {
	j := concluded(t, &agent.Outcome{Finished: &agent.Finished{Title: "Greet", Summary: "I used " + stagetest.Secret}})
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Equal(t, "Greet", j.Job.Claims.Title)
	assert.Contains(t, j.Job.Claims.Summary, "I used")
	assert.NotContains(t, j.Job.Claims.Summary, stagetest.Secret)
}

func TestAQuestionWaitsForAsLongAsThePolicySays(t *testing.T) {
	j := concluded(t, &agent.Outcome{Question: &agent.Question{Text: "Which world?", Options: []string{stagetest.Secret}}})
	require.True(t, j.Job.WaitingFor(job.ForAnswer))
	assert.Equal(t, "Which world?", j.Job.Wait.Question.Text)
	assert.NotContains(t, j.Job.Wait.Question.Options, stagetest.Secret)
	assert.Equal(t, policy.DefaultCeiling().QuestionTimeout, j.Job.Wait.Timeout)
}

func TestOnlyALimitOnSpendingWaits(t *testing.T) {
	for limit, waits := range map[model.Limit]bool{model.LimitTurns: false, model.LimitTokens: false, model.LimitDay: true, model.LimitMonth: true} {
		result, err := reachLimit(&job.Job{}, &model.LimitError{Limit: limit, Value: 5})
		if !waits {
			assert.Equal(t, job.LimitReached, stagetest.Reason(t, err))
			continue
		}
		j := stagetest.Prepared(t, nil)
		require.NoError(t, j.Finish(t.Context(), result))
		require.True(t, j.Job.WaitingFor(job.ForBudget))
		assert.False(t, j.Job.Wait.Deadline.IsZero(), "it ends by itself with the %s", limit)
	}
}

func TestARequestForAHostWaitsWithTheAgentsReason(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	work, _ := atWork(t, j)
	result, err := work.conclude(t.Context(), j.Run, &agent.Outcome{Host: &agent.HostRequest{Host: "127.0.0.1:9", Reason: "It has " + stagetest.Secret}})
	require.NoError(t, err)
	j.Change(func(record *job.Record) { require.NoError(t, record.Apply(result)) })
	require.True(t, j.Job.WaitingFor(job.ForHost))
	assert.Equal(t, []string{"127.0.0.1:9"}, j.Job.Wait.Hosts)
	assert.Contains(t, j.Job.Wait.Why, "It has")
	assert.NotContains(t, j.Job.Wait.Why, stagetest.Secret)
}

func TestFinishingAgainKeepsTheRepliesThatAreNotRepeated(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Job.Claims = job.Claims{Replies: []job.Reply{{Thread: 1, Body: "Old."}, {Thread: 2, Body: "Kept."}}, Notes: []string{"Use make."}}
	again := claims(j.Run, agent.Finished{Replies: []agent.ThreadReply{{ThreadID: "1", Body: "New."}, {ThreadID: "no number", Body: "Lost."}}})
	assert.Equal(t, []job.Reply{{Thread: 1, Body: "New."}, {Thread: 2, Body: "Kept."}}, again.Replies)
	assert.Equal(t, []string{"Use make."}, again.Notes)
	assert.Equal(t, []string{"One line."}, claims(j.Run, agent.Finished{Notes: []string{"One\nline.", " "}}).Notes)
}
