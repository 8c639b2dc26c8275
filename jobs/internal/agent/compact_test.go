package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

// reading makes each command print as much as the model is ever shown of one.
func reading(j *job) {
	j.workspace.shell = func() (agent.Result, error) {
		return agent.Result{Output: fmt.Sprint("page ", len(j.workspace.commands), strings.Repeat(" of output", 2000))}, nil
	}
}

func TestALongConversationIsSummedUpAndKeepsWhatPeopleSaid(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		reading(j)
		j.config.ContextTokens = 50_000
		j.server.Script = func(c mt.Conversation) mt.Reply {
			switch {
			case c.Contains("The cause is in round()"):
				return finish
			case strings.Contains(c.Last(), "Write notes"):
				return mt.Say("The cause is in round().")
			case c.Turns() == 0:
				return ask
			}
			return mt.Bash("cat more")
		}
		require.Equal(t, question, j.run())
		j.say("Round down, always.")
		require.Equal(t, finished, j.run())

		require.Less(t, len(j.last().Body), 30_000)
		for _, kept := range []string{"The sum is wrong.", "Round up or down?", "Round down, always.", "Use tabs."} {
			require.Contains(t, j.last().Text(), kept)
		}
		transcript, err := agent.Transcript(j.state, func(text string) string { return text })
		require.NoError(t, err)
		require.Greater(t, len(transcript), len(j.workspace.commands), "people can still read it all")
	})
}

func TestCompactingShortensReportsButNeverPeoplesWords(t *testing.T) {
	j := newJob(t, model.Anthropic)
	reading(j)
	j.config.ContextTokens = 110_000
	long := func(middle string) string {
		return strings.Repeat("word ", 14_000) + middle + strings.Repeat(" word", 14_000)
	}
	j.say(long("Keep the old name."))
	j.inputs = append(j.inputs, agent.Input{ID: "log", Text: long("line 9000 of the log"), Report: true})
	j.server.Script = func(c mt.Conversation) mt.Reply {
		switch {
		case c.Contains("My notes."):
			return finish
		case strings.Contains(c.Last(), "Write notes"):
			return mt.Say("My notes.")
		}
		return mt.Bash("cat more")
	}
	require.Equal(t, finished, j.run())
	require.True(t, strings.Contains(j.last().Text(), long("Keep the old name.")))
	require.False(t, strings.Contains(j.last().Text(), "line 9000 of the log"))
}

func TestASmallContextIsCompactedWithoutTheModel(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		reading(j)
		j.server.Script = func(c mt.Conversation) mt.Reply {
			switch {
			case len(c.Text()) > 45_000:
				return mt.Fail(mt.PromptTooLong())
			case c.Contains("Your latest calls were"):
				return finish
			}
			return mt.Bash("cat more")
		}
		require.Equal(t, finished, j.run())
		require.Contains(t, j.last().Text(), "The sum is wrong.")
		require.Contains(t, j.last().Text(), "cat more")
	})
}

func TestAnAgentThatGoesInCirclesIsToldAndThenStopped(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.server.Script = func(c mt.Conversation) mt.Reply { return mt.Bash([]string{"make", "make test"}[c.Turns()%2]) }
	j.fails(agent.CauseCircles)
	require.Len(t, j.workspace.commands, 24)
	require.NotContains(t, j.server.Requests()[5].Text(), "in circles")
	require.Contains(t, j.server.Requests()[6].Last(), "in circles")

	j.server.Script = func(mt.Conversation) mt.Reply { return finish }
	require.Equal(t, finished, j.run(), "a retry starts afresh")
}

func TestTheSameCallWithNewResultsIsNoCircle(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.workspace.shell = func() (agent.Result, error) {
		return agent.Result{Output: fmt.Sprint(len(j.workspace.commands), "% done")}, nil
	}
	j.server.Script = func(c mt.Conversation) mt.Reply {
		if c.Turns() == 20 {
			return finish
		}
		return mt.Bash("cat progress")
	}
	require.Equal(t, finished, j.run())
	require.NotContains(t, j.last().Text(), "in circles")
}
