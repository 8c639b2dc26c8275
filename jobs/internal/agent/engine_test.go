package agent_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func reasoning(r mt.Request) []bool {
	var kept []bool
	for _, m := range r.Messages {
		if m.Role == mt.Assistant {
			kept = append(kept, m.Reasoning)
		}
	}
	return kept
}

func TestQuestionAnswerFixAndRepair(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.workspace.files["sum.go"] = "return a - b // <é>\n"
		j.script(
			mt.Call("read_file", mt.Args{"path": "sum.go"}).Saying("Let me look."),
			ask,
			mt.Call("keep_waiting", nil),
			mt.EditFile("sum.go", "a - b // <é>", "a + b").And(mt.Bash("go test")),
			finish,
			mt.Finish("Fix the sum again", "Repaired."),
		)
		require.Equal(t, question, j.run())
		assert.Equal(t, []bool{false, false, false, false, false}, j.saves, "the input, then each reply and its tools")
		for _, told := range []string{"The sum is wrong.", "Use tabs.", "errand/1-sum", "Reproduce it first.", "return a - b"} {
			assert.Contains(t, j.last().Text(), told)
		}
		require.Equal(t, question, j.run())
		assert.Len(t, j.server.Requests(), 2, "with no new input the model is not asked")

		j.say("Looking tomorrow.")
		require.Equal(t, &agent.Outcome{KeepWaiting: question.Question}, j.run())
		answer := j.last().Messages[len(j.last().Messages)-1]
		assert.Equal(t, mt.Message{Role: mt.User, Text: "Looking tomorrow."}, answer)
		assert.Contains(t, j.last().Last(), "call keep_waiting")
		require.Equal(t, &agent.Outcome{KeepWaiting: question.Question}, j.run())

		j.say("Down.")
		j.saves = nil
		require.Equal(t, finished, j.run())
		assert.Equal(t, []bool{false, false, true, false, false}, j.saves)
		assert.Equal(t, "return a + b\n", j.workspace.files["sum.go"])
		require.Equal(t, finished, j.run())

		j.say("TestSum fails.")
		require.Equal(t, &agent.Outcome{Finished: &agent.Finished{Title: "Fix the sum again", Summary: "Repaired."}}, j.run())
		assert.Equal(t, "Received. The reply is in the next message.\nTestSum fails.", j.last().Last())
		assert.Equal(t, []bool{true, true, true, true, true}, reasoning(j.last()))
		assert.Len(t, j.ledger.Calls(), 6)
		for _, r := range j.server.Requests() {
			assert.Equal(t, r.Messages, j.last().Messages[:len(r.Messages)], "the history only grows")
		}
		taken, err := agent.TakenInputs(j.state)
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "2", "3", "4"}, taken)
		for _, logged := range []string{"Turn 6", "Let me look.", "▶ bash", "ran go test"} {
			assert.Contains(t, j.log.String(), logged)
		}
	})
}

func TestRequestsAreStreamedAndCacheable(t *testing.T) {
	wants := map[model.Provider][]string{
		model.Anthropic:        {`"cache_control":{"type":"ephemeral"}`, `"type":"adaptive"`, `"max_tokens":128000`},
		model.OpenAI:           {`"prompt_cache_key":"`, `"store":false`},
		model.OpenAICompatible: {`"include_usage":true`},
	}
	eachProvider(t, func(t *testing.T, j *job) {
		j.result(mt.Bash("ls"))
		for _, want := range append(wants[j.config.Provider], `"stream":true`, `"required":["path","old","new"]`) {
			assert.Contains(t, string(j.last().Body), want)
		}
		assert.Contains(t, j.last().System, "You are Errand")
		assert.False(t, j.ledger.Calls()[0].Estimated)
	})
}

func TestNothingComesFromTheEnvironment(t *testing.T) {
	decoy := mt.New("", mt.Steps(finish))
	server := httptest.NewServer(decoy)
	defer server.Close()
	for _, vendor := range []string{"ANTHROPIC", "OPENAI"} {
		t.Setenv(vendor+"_BASE_URL", server.URL+"/from-the-environment")
		t.Setenv(vendor+"_API_KEY", "from-the-environment")
		t.Setenv(vendor+"_AUTH_TOKEN", "from-the-environment")
		t.Setenv(vendor+"_ORG_ID", "from-the-environment")
		t.Setenv(vendor+"_CUSTOM_HEADERS", "Anthropic-Beta: from-the-environment") // one that the gateway passes on
	}
	eachProvider(t, func(t *testing.T, j *job) {
		j.result(mt.Bash("ls"))
		assert.NotContains(t, fmt.Sprint(j.last().Header), "from-the-environment")
		assert.Empty(t, decoy.Requests())
	})
}

func TestAnInstructionReachesTheNextTurn(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.workspace.shell = func() (agent.Result, error) {
			j.say("Update the docs too.")
			return agent.Result{}, nil
		}
		assert.Contains(t, j.result(mt.Bash("ls")), "Update the docs too.")
	})
}

func TestALaterJobIsToldOnlyWhatIsNew(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.script(finish, finish)
		j.run()
		j.brief.Kind = "coverage"
		j.inputs = []agent.Input{{ID: "later", Text: "Now add tests."}}
		j.brief.Procedure = "Measure coverage."
		j.run()
		assert.Contains(t, j.last().Last(), "Now add tests.")
		assert.Contains(t, j.last().Last(), "Measure coverage")
		assert.NotContains(t, j.last().Last(), "Use tabs.")
		assert.Equal(t, []bool{true}, reasoning(j.last()))
	})
}

func TestPendingCallsRunAgainButStoredTurnsAreNotRequestedAgain(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.script(mt.Bash("one").And(mt.Bash("two")), finish)
		j.workspace.shell = func() (agent.Result, error) {
			if len(j.workspace.commands) == 2 {
				return agent.Result{}, fmt.Errorf("stream closed: %w", agent.ErrSandboxBroken)
			}
			return agent.Result{}, nil
		}
		_, err := j.try(t.Context())
		require.ErrorIs(t, err, agent.ErrSandboxBroken)
		require.Equal(t, finished, j.run())
		assert.Equal(t, []string{"one", "two", "one", "two"}, j.workspace.commands)
		assert.Len(t, j.server.Requests(), 2)
	})
}

func TestSandboxFailuresReachTheModelAsAFixedSentence(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.workspace.shell = func() (agent.Result, error) { return agent.Result{}, errors.New("mount /srv/data failed") }
	result := j.result(mt.Bash("ls"))
	assert.Contains(t, result, "not a pass")
	assert.NotContains(t, result, "/srv/data")
	assert.Contains(t, j.log.String(), "/srv/data")

	j.state = nil
	j.script(mt.Bash("a"), mt.Bash("b"), mt.Bash("c"), finish)
	_, err := j.try(t.Context())
	require.ErrorIs(t, err, agent.ErrSandboxBroken)
}

func TestAConversationSurvivesAChangeOfProviderModelOrTools(t *testing.T) {
	changes := map[string]func(*job){
		"model": func(j *job) { j.config.Name = "other" },
		"tools": func(j *job) { j.brief.Shell = false },
	}
	for _, to := range providers {
		changes[string(to)] = func(j *job) {
			j.config.Provider = to
			j.config.Name = "other"
		}
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			eachProvider(t, func(t *testing.T, j *job) {
				j.script(mt.Bash("ls").Saying("Looking."), ask, mt.WriteFile("a", "b"), finish)
				j.run()
				change(j)
				j.say("Up.")
				require.Equal(t, finished, j.run())
				kept := name == "tools" && j.config.Provider == model.OpenAICompatible // where it is not bound to them
				assert.Equal(t, []bool{kept, kept, true}, reasoning(j.last()))
				assert.Contains(t, j.last().Text(), "ran ls")
				assert.JSONEq(t, `{"command":"ls"}`, j.last().Messages[1].Calls[0].Args)
			})
		})
	}
}

func TestUnreadableState(t *testing.T) {
	for _, state := range []string{`{`, `{}`, `{"version":2}`, `{"version":1,"outcome":{}}`} {
		j := newJob(t, model.Anthropic)
		j.state = []byte(state)
		j.fails(agent.CauseBadState)
		assert.Empty(t, j.saves)
	}
}

func TestImages(t *testing.T) {
	const pngSignature = "\x89PNG\r\n\x1a\n"
	png := agent.Image{MediaType: "image/jpeg", Data: []byte(pngSignature)}
	eachProvider(t, func(t *testing.T, j *job) {
		huge := agent.Image{Data: []byte(pngSignature + strings.Repeat("x", 4<<20))}
		j.say("Screenshots.", png, huge, agent.Image{MediaType: "image/png", Data: []byte("<html>")})
		j.script(ask, finish)
		j.run()
		assert.Equal(t, 1, j.last().Messages[0].Images)
		assert.Equal(t, 2, strings.Count(j.last().Text(), "could not be shown"))
		j.say("Like this.", png)
		j.run()
		assert.Equal(t, 1, j.last().Messages[3].Images)
	})
	eachProvider(t, func(t *testing.T, j *job) {
		j.say("A screenshot.", png)
		j.server.Script = func(c mt.Conversation) mt.Reply {
			if c.Messages[0].Images > 0 {
				return mt.Fail(mt.HTTPError(400, "This model does not support image input."))
			}
			return finish
		}
		j.run()
		assert.Contains(t, j.last().Text(), "could not be shown")
	})
}
