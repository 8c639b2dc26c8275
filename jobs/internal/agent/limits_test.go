package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

// notices returns what Errand said of the limits, by the number of the turn that it came before.
func (j *job) notices() map[int]string {
	told := map[int]string{}
	for i, request := range j.server.Requests() {
		if last := request.Messages[len(request.Messages)-1]; strings.HasPrefix(last.Text, "A note from Errand") {
			told[i+1] = last.Text
		}
	}
	return told
}

func TestTheAgentIsToldTwiceThatALimitIsNear(t *testing.T) {
	for name, tc := range map[string]struct {
		model  string
		limits model.Limits
		left   string
	}{
		"turns":   {"claude-sonnet-5-5", model.Limits{JobTurns: 12}, "turns: 5"},
		"money":   {"claude-sonnet-5-5", model.Limits{Job: model.USD(1.2), Day: model.USD(100)}, "money: $0.50"},
		"the day": {"claude-sonnet-5-5", model.Limits{Job: model.USD(100), Day: model.USD(1.2)}, "money: $0.50"},
		"tokens":  {"unpriced", model.Limits{JobTokens: 120_000}, "written: 50000"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, model.OpenAICompatible)
			j.config.Name = tc.model
			j.limits = tc.limits
			j.server.Script = func(c mt.Conversation) mt.Reply {
				return mt.Bash(fmt.Sprint("step ", c.Turns())).Using(mt.Usage{Output: 10_000})
			}
			j.fails(agent.CauseLimit)
			require.Len(t, j.server.Requests(), 12)
			require.Len(t, j.notices(), 2)
			assert.Contains(t, j.notices()[8], tc.left)
			assert.Contains(t, j.notices()[11], "call finish now")

			j.limits = model.Limits{}
			j.server.Script = func(mt.Conversation) mt.Reply { return finish }
			j.run()
			assert.Contains(t, j.notices()[13], "no longer holds")
		})
	}
}

func TestTheAgentIsToldThatItsTimeIsRunningOut(t *testing.T) {
	for left, want := range map[time.Duration]int{59 * time.Minute: 0, 5 * time.Minute: 1} {
		j := newJob(t, model.Anthropic)
		j.script(mt.Bash("ls"), finish)
		ctx, cancel := context.WithTimeout(t.Context(), left)
		_, err := j.try(ctx)
		cancel()
		require.NoError(t, err)
		assert.Equal(t, want, strings.Count(j.last().Text(), "What is left of its time: "))
	}
}
