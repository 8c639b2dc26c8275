package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

// busy has the model run commands that each print some bytes, and write notes when it is asked to.
func busy(j *job, commands, printed int) {
	j.workspace.shell = func() (agent.Result, error) {
		return agent.Result{Output: fmt.Sprint(len(j.workspace.commands), strings.Repeat(" line", printed/5))}, nil
	}
	j.server.Script = func(c mt.Conversation) mt.Reply {
		switch {
		case strings.Contains(c.Last(), "Write notes"):
			return mt.Say(strings.Repeat("My notes. ", 3000))
		case !c.Contains("The sum is wrong."):
			return mt.WriteFile("forgot", "the task")
		case len(j.workspace.commands) >= commands:
			return finish
		}
		return mt.Bash("cat more")
	}
}

func TestAServerThatTruncatesIsNoticedAndNamed(t *testing.T) {
	for window, provider := range map[int64]model.Provider{2048: model.Anthropic, 6000: model.OpenAI, 8192: model.OpenAICompatible} {
		t.Run(fmt.Sprint(window), func(t *testing.T) {
			j := newJob(t, provider)
			j.server.Window = window
			j.inputs[0].Text += strings.Repeat(" It is off by one.", 100)
			busy(j, 30, 2000)
			j.fails(agent.CauseTruncated)
			assert.Contains(t, j.failure.Advice(), "model.context_tokens")
			assert.Empty(t, j.workspace.files, "a reply to part of the conversation is not acted on")

			j.server.Window = 0
			busy(j, 0, 0)
			assert.Equal(t, finished, j.run())
		})
	}
}

func TestCountsThatFallForOtherReasonsAreNoTruncation(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	// The template leaves out earlier reasoning once the user has spoken again.
	j.script(mt.Bash("a").Using(mt.Usage{Input: 6000, Output: 9000}), ask.Using(mt.Usage{Input: 15_100, Output: 50}), finish.Using(mt.Usage{Input: 6300, Output: 50}))
	j.run()
	j.say("Up.")
	assert.Equal(t, finished, j.run())

	j = newJob(t, model.OpenAICompatible)
	busy(j, 5, 15_000)
	script := j.server.Script
	j.server.Script = func(c mt.Conversation) mt.Reply { return script(c).Using(mt.Usage{Input: 5000, Output: 50}) }
	assert.Equal(t, finished, j.run(), "a fixed figure is no count")
}

func TestCompactionFollowsTheWindow(t *testing.T) {
	for window, provider := range map[int64]model.Provider{8192: model.OpenAICompatible, 12_000: model.Anthropic, 32_768: model.OpenAI} {
		t.Run(fmt.Sprint(window), func(t *testing.T) {
			j := newJob(t, provider)
			j.server.Window = window
			j.config.ContextTokens = window
			j.inputs = append(j.inputs, agent.Input{ID: "log", Text: strings.Repeat("a long log ", 20_000), Report: true})
			busy(j, 8, 19_000)
			require.Equal(t, finished, j.run())
			assert.Empty(t, j.workspace.files)
			assert.Contains(t, j.log.String(), "summing it up")
			for _, request := range j.server.Requests() {
				assert.LessOrEqual(t, int64(len(request.Body)/4), window)
			}
		})
	}
	j := newJob(t, model.OpenAICompatible)
	busy(j, 8, 19_000)
	j.run()
	assert.NotContains(t, j.log.String(), "summing it up", "a large window holds it all")
}

func TestARequestThatCannotFitIsNotSent(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	j.config.ContextTokens = 8192
	j.say(strings.Repeat("Every word of this matters. ", 2000))
	j.fails(agent.CauseContextFull)
	assert.Empty(t, j.server.Requests())
}

func TestTheWindowIsLearntFromARefusal(t *testing.T) {
	j := newJob(t, model.OpenAICompatible)
	busy(j, 1, 19_000)
	script := j.server.Script
	j.server.Script = func(c mt.Conversation) mt.Reply {
		if len(j.last().Body)/4 > 7000 {
			return mt.Fail(mt.HTTPError(400, "This model's maximum context length is 7000 tokens."))
		}
		return script(c)
	}
	require.Equal(t, finished, j.run())
	assert.Contains(t, j.last().Last(), "cut to fit")
}
