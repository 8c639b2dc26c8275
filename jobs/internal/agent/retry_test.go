package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestRetriesPassingFailures(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.result(mt.Bash("ls").FailingFirst(mt.Overloaded(), mt.CutStream(), mt.RateLimited(0), mt.StreamError()))
		assert.Equal(t, []string{"ls"}, j.workspace.commands, "a broken reply is not acted on")
		assert.Len(t, j.ledger.Calls(), 4, "broken streams are charged")
	})
}

func TestHonoursRetryAfter(t *testing.T) {
	j := newJob(t, model.Anthropic)
	start := time.Now()
	j.result(mt.Bash("ls").FailingFirst(mt.RateLimited(time.Second)))
	assert.GreaterOrEqual(t, time.Since(start), time.Second)
}

func TestFailuresAreTyped(t *testing.T) {
	for _, tc := range []struct {
		cause    agent.Cause
		reply    mt.Reply
		requests int
	}{
		{agent.CauseNoCredit, mt.Fail(mt.OutOfCredit()), 1},
		{agent.CauseRateLimit, mt.Fail(mt.RateLimited(0)), 5},
		{agent.CauseRateLimit, mt.Fail(mt.RateLimited(time.Hour)), 1},
		{agent.CauseOutage, mt.Fail(mt.HTTPError(500, "raw detail "+key)), 5},
		{agent.CauseOutage, mt.Fail(mt.CutStream()), 5},
		{agent.CauseRejected, mt.Fail(mt.HTTPError(400, "raw detail")), 1},
		{agent.CauseRejected, mt.Fail(mt.HTTPError(501, "raw detail")), 1},
		{agent.CauseContextFull, mt.Fail(mt.PromptTooLong()), 1},
		{agent.CauseContextFull, mt.Fail(mt.HTTPError(429, "Request too large for this model: limit 30000 tokens per min")), 1},
		{agent.CauseRefusal, mt.Bash("ls").Stopping(mt.Refusal), 1},
	} {
		t.Run(string(tc.cause), func(t *testing.T) {
			eachProvider(t, func(t *testing.T, j *job) {
				j.script(tc.reply)
				j.fails(tc.cause)
				assert.NotContains(t, j.failure.Error(), "raw detail")
				assert.Len(t, j.server.Requests(), tc.requests)
				assert.Empty(t, j.workspace.commands)
				j.script(finish)
				assert.Equal(t, finished, j.run(), "the saved state can go on")
			})
		})
	}
}

func TestWrongKeyOrModel(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.server.Model = "another"
		j.fails(agent.CauseUnknownModel)
		j.config.APIKey = "a-wrong-key"
		j.fails(agent.CauseBadKey)
		assert.Len(t, j.server.Requests(), 2)
	})
}

func TestALimitStopsTheRunAndLosesNothing(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.limits.Job = model.USD(1)
		j.script(mt.Bash("ls").Using(mt.Usage{Output: 150_000}), finish)
		j.fails(agent.CauseLimit)
		var limit *model.LimitError
		require.ErrorAs(t, j.failure, &limit)
		assert.Equal(t, model.LimitJob, limit.Limit)
		assert.EqualError(t, j.failure, "The job stopped because the spending limit of $1.00 a job is reached ($1.50 spent).")
		j.limits.Job = model.USD(2)
		require.Equal(t, finished, j.run())
		assert.Equal(t, []string{"ls"}, j.workspace.commands)
	})
}

func TestCancelEndsAModelCall(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		gate := mt.NewGate()
		j.script(finish.After(gate))
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-gate.Reached(); cancel() }()
		_, err := j.try(ctx)
		require.ErrorIs(t, err, context.Canceled)
		gate.Open()
		assert.Equal(t, finished, j.run())
	})
}

func TestThreeMalformedRepliesInARow(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		brokenJSON := mt.Reply{Calls: []mt.ToolCall{{Name: "bash", Args: `{"command":`}}}
		notAnObject := mt.Reply{Calls: []mt.ToolCall{{Name: "bash", Args: `["ls"]`}}}
		j.script(mt.Say("Done!"), notAnObject, mt.Bash("ls"), mt.Say(""), brokenJSON, mt.Call("browse", nil), finish)
		j.fails(agent.CauseConfused)
		require.Len(t, j.server.Requests(), 6)
		assert.Contains(t, j.server.Requests()[1].Last(), "calls no tool")
		assert.Equal(t, finished, j.run())
		assert.Equal(t, []string{"ls"}, j.workspace.commands)
	})
}

func TestAReplyThatHitTheOutputLimitIsNotCarriedOut(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		assert.Contains(t, j.result(mt.WriteFile("a", "half").Stopping(mt.MaxTokens)), "output limit")
		assert.Empty(t, j.workspace.files)
	})
}

func TestAPausedTurnIsNotMalformed(t *testing.T) {
	j := newJob(t, model.Anthropic)
	paused := mt.Say("One moment.").Stopping(mt.PauseTurn)
	j.script(paused, paused, paused, finish)
	assert.Equal(t, finished, j.run())

	j.state = nil
	j.script(mt.Say("So").Stopping(mt.ContextWindow))
	j.fails(agent.CauseContextFull)
}

func TestAFullContextDropsOldOutputButNotWhatPeopleSaid(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		long, answer := strings.Repeat("old output ", 200), strings.Repeat("A long answer.", 200)
		steps := mt.Steps(mt.Bash(long), ask, mt.Bash("a"), mt.Bash("b"), mt.Bash("c"), finish)
		j.server.Script = func(c mt.Conversation) mt.Reply {
			if c.Turns() == 5 && c.Contains("old output") {
				return mt.Fail(mt.PromptTooLong())
			}
			return steps(c)
		}
		j.run()
		j.say(answer)
		require.Equal(t, finished, j.run())
		assert.Contains(t, j.last().Text(), "removed to make room")
		assert.Contains(t, j.last().Text(), answer)
	})
}

func TestReasoningThatTheProviderNoLongerAcceptsIsDropped(t *testing.T) {
	j := newJob(t, model.OpenAI)
	j.script(ask, finish)
	j.run()
	j.state = []byte(strings.Replace(string(j.state), `"encrypted_content":"`, `"encrypted_content":"other-account`, 1))
	j.say("Up.")
	outcome, err := j.try(t.Context())
	require.NoError(t, err)
	assert.Equal(t, finished, outcome)
	assert.Contains(t, j.server.Requests()[1].Invalid, "could not be verified")
}

func TestLooseChatServers(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	chunks := []string{
		`{"index":0,"function":{"name":"bash","arguments":"{\"command\":\"no id\"}"}}`,
		`{"index":0,"id":"b","function":{"name":"bash","arguments":"{\"command\":"}}`,
		`{"index":0,"id":"b","function":{"name":"bash","arguments":"\"same index\"}"}}`,
		`{"index":1,"id":"b","function":{"name":"finish","arguments":"{\"title\":\"t\",\"summary\":\"s\"}"}}`,
	}
	loose := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, chunk := range chunks {
			fmt.Fprintf(w, `data:{"choices":[{"delta":{"content":null,"tool_calls":[%s]}}]}`+"\r\n\r\n", chunk)
		}
		fmt.Fprint(w, `data:{"choices":[{"finish_reason":"stop"}]}`+"\r\n\r\n")
	}))
	defer loose.Close()
	strict := j.config.BaseURL
	j.config.BaseURL = loose.URL
	assert.Equal(t, &agent.Outcome{Finished: &agent.Finished{Title: "t", Summary: "s"}}, j.run())
	assert.Equal(t, []string{"no id", "same index"}, j.workspace.commands)
	assert.True(t, j.ledger.Calls()[0].Estimated)

	j.config.BaseURL = strict
	j.script(finish, finish)
	j.say("Once more.")
	assert.Equal(t, finished, j.run(), "the history is valid all the same")
}
