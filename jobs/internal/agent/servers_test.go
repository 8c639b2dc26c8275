package agent_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func speaking(t *testing.T, dialect mt.Dialect) *job {
	j := newJob(t, model.OpenAICompatible)
	j.server.Dialect = dialect
	return j
}

// review begins a later job on the thread, whose brief calls for other arguments of finish.
func (j *job) review(text string) {
	j.brief.ReviewThreads = true
	j.brief.PullRequestTemplate = ""
	j.brief.GrantHosts = false
	j.say(text)
}

func TestAQuestionAndAReviewKeepTheToolsTheReasoningAndTheCache(t *testing.T) {
	jobs := map[string]*job{"routed Claude": speaking(t, mt.OpenRouter)}
	jobs["routed Claude"].config.Name = "anthropic/claude-sonnet-5.5"
	for _, provider := range providers {
		jobs[string(provider)] = newJob(t, provider)
	}
	for _, dialect := range []mt.Dialect{mt.Gemini, mt.DeepSeek, mt.OpenRouter} {
		jobs[string(dialect)] = speaking(t, dialect)
	}
	for name, j := range jobs {
		t.Run(name, func(t *testing.T) {
			j.brief.PullRequestTemplate = "## Why"
			j.brief.GrantHosts = true
			many := mt.Reply{Calls: slices.Repeat(mt.Bash("ls").Calls, 15)} // more blocks than Anthropic looks back over
			j.script(many, ask, mt.Bash("make"), finish, mt.Bash("make test"), finish)
			j.run()
			j.say("Round down.")
			j.run()
			j.review("Rename it.")
			require.Equal(t, finished, j.run())

			assert.Equal(t, []bool{true, true, true, true, true}, reasoning(j.last()))
			for _, said := range []string{"Round down.", "Rename it."} {
				i := slices.IndexFunc(j.last().Messages, func(m mt.Message) bool { return strings.Contains(m.Text, said) })
				assert.Equal(t, mt.User, j.last().Messages[i].Role, said)
			}
			var cache mt.Cache
			var previous int64
			for i, request := range j.server.Requests() {
				before := cache
				cache.Serve(request)
				assert.InDelta(t, previous, cache.Read-before.Read, 128, "request %d reads all of the one before from the cache", i)
				previous = cache.Total - before.Total
				assert.Equal(t, j.last().Tools, request.Tools)
			}
		})
	}
}

func TestAToolThatWasTakenAwayIsListedButRefused(t *testing.T) {
	j := newJob(t, model.Anthropic)
	j.brief.GrantHosts = true
	j.script(finish, mt.Call("request_host", mt.Args{"host": "docs.invalid", "reason": "The schema."}), finish)
	j.run()
	j.review("Rename it.")
	require.Equal(t, finished, j.run())
	assert.True(t, j.last().Offers("request_host"))
	assert.Contains(t, j.last().Last(), "no such tool")
}

func TestSignaturesOutliveTheRemovalOfOldOutput(t *testing.T) {
	for _, dialect := range []mt.Dialect{mt.Gemini, mt.DeepSeek, mt.OpenRouter} {
		j := speaking(t, dialect)
		steps := mt.Steps(mt.Bash(strings.Repeat("old output ", 200)), mt.Bash("a"), mt.Bash("b"), mt.Bash("c"), finish)
		j.server.Script = func(c mt.Conversation) mt.Reply {
			if c.Turns() == 4 && c.Contains("old output") {
				return mt.Fail(mt.PromptTooLong())
			}
			return steps(c)
		}
		require.Equal(t, finished, j.run(), dialect)
		assert.Equal(t, []bool{true, true, true, true}, reasoning(j.last()), dialect)
	}
}

func TestAServerThatTakesOverAConversationIsGivenWhatItInsistsOn(t *testing.T) {
	for _, dialect := range []mt.Dialect{mt.Gemini, mt.DeepSeek, mt.Mistral} {
		j := newJob(t, model.Anthropic)
		j.script(mt.Say("Hm."), ask, mt.Bash("ls"), mt.Fail(mt.OutOfCredit()))
		j.run()
		j.say("Down.")
		j.fails(agent.CauseNoCredit)

		j.config.Provider = model.OpenAICompatible
		j.server.Dialect = dialect
		j.server.Script = func(c mt.Conversation) mt.Reply {
			if c.Contains("ran make") {
				return finish
			}
			return mt.Bash("make")
		}
		before := len(j.server.Requests())
		outcome, err := j.try(t.Context())
		require.NoError(t, err, j.log.String())
		assert.Equal(t, finished, outcome)
		assert.Len(t, j.server.Requests(), before+3, "%s refuses once, and is not made to again", dialect)
		assert.Contains(t, j.last().Text(), "Down.")
	}
}

// This is as the first release stored it: an earlier answer is a call's result, and no model or tools are named.
const releasedState = `{"version":1,"binding":"0a1b","cache_key":"K","taken":["1","2"],"told":{},
	"said":["The sum is wrong.","Round down."],"outcome":{"finished":{"title":"Fix","summary":"Done."}},"turns":[
	{"text":"The sum is wrong."},
	{"from_model":true,"native":[{"type":"thinking","thinking":"","signature":"old"}],
	 "calls":[{"id":"a","name":"ask_human","args":"{}","result":"Round down.","stopped":true}]},
	{"from_model":true,"calls":[{"id":"b","name":"finish","args":"{}","stopped":true}]}]}`

func TestAConversationOfTheFirstReleaseResumes(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.state = []byte(releasedState)
		j.inputs = []agent.Input{{ID: "3", Text: "Rename it."}}
		j.script(finish, finish, finish)
		require.Equal(t, finished, j.run())
		assert.Contains(t, j.last().Text(), "Round down.")
		assert.Equal(t, mt.User, j.last().Messages[len(j.last().Messages)-1].Role)
		assert.Contains(t, j.last().Last(), "Rename it.")
	})
}

func TestWhatClaudeSaysBetweenCallsIsLogged(t *testing.T) {
	j := newJob(t, model.Anthropic)
	step := mt.Bash("ls")
	step.Thinking = "The fault must be in the rounding, so I look there."
	j.result(step)
	assert.Contains(t, j.log.String(), step.Thinking)
	assert.Equal(t, []bool{true}, reasoning(j.last()))
}

func TestARefusalBySafeguardsIsNamed(t *testing.T) {
	j := newJob(t, model.Anthropic)
	refusal := mt.Say("").Stopping(mt.Refusal)
	refusal.Category = "cyber"
	j.script(refusal)
	j.fails(agent.CauseSafeguard)
	assert.Contains(t, j.failure.Advice(), "Cyber Verification Program")

	refusal.Category = "bio"
	j.script(refusal)
	j.fails(agent.CauseRefusal)
	assert.Contains(t, j.log.String(), "is bio")
}

func TestArgumentsInAPlainButWrongFormAreTaken(t *testing.T) {
	sent := func(name, args string) mt.Reply { return mt.Reply{Calls: []mt.ToolCall{{Name: name, Args: args}}} }
	eachProvider(t, func(t *testing.T, j *job) {
		for _, reply := range []mt.Reply{
			sent("bash", `"{\"command\":\"ls\"}"`), sent("Bash", `{"Command":"ls"}`), sent("functions.bash", `{"cmd":"ls"}`),
			sent("bash", `{"arguments":{"command":"ls"}}`), sent("bash", `{"command":["/bin/bash","-lc","ls"]}`),
			sent("bash", `{"command":"ls","timeout":"","run_in_background":false}`),
		} {
			assert.Regexp(t, `(?s)ran ls.*not a pass.$`, j.result(reply), reply.Calls)
		}
		assert.Contains(t, j.result(sent("bash", `{"command":["cd a","ls","pwd"]}`)), "wrong type", "that would be a guess")
		assert.Regexp(t, `(?s)ran ls.*had no effect: "workdir".$`, j.result(sent("bash", `{"command":"ls","workdir":"a"}`)))
		assert.Contains(t, j.result(sent("bash", `{"cmd":"ls","Command":"rm"}`)), "command is missing", "that would be a guess")

		j.workspace.files["f"] = "one\ntwo\nthree\n"
		assert.Contains(t, j.result(sent("read_file", `{"file_path":"f","offset":"2","limit":1.0}`)), "Lines 2 to 2")
		assert.Contains(t, j.result(sent("search_files", `{"query":"TWO","-i":true,"include":"f"}`)), "\nf:2: two\n")
		assert.Contains(t, j.result(sent("edit_file", `{"path":"f","old":"two","new":2.50}`)), "2\t2.50\n")
		assert.Contains(t, j.result(sent("edit_file", `{"path":"f","old":2.50,"new":true}`)), "2\ttrue\n")
		for _, options := range []string{`"[\"Up\",\"Down\"]"`, `["Up","Down"]`} {
			j.state = nil
			j.script(sent("ask_human", `{"question":"Round up or down?","assumption":"Up.","options":`+options+`}`))
			assert.Equal(t, question, j.run())
		}
		j.state = nil
		j.script(sent("ask_human", `{"question":"Which?","assumption":"Up.","options":"Up"}`))
		assert.Equal(t, []string{"Up"}, j.run().Question.Options)
	})
	assert.Contains(t, speaking(t, mt.ObjectArguments).result(mt.Bash("ls")), "ran ls")
	assert.Contains(t, speaking(t, "").result(sent("bash", "```json\n{\"command\":\"ls\"}\n```")), "ran ls")
}

func TestAnErrorThatWillNotPassIsNotRetried(t *testing.T) {
	for message, cause := range map[string]agent.Cause{
		"no user query found in messages":                             agent.CauseTruncated,
		"tools param requires --jinja flag":                           agent.CauseNoTools,
		"Jinja Exception: System message must be at the beginning":    agent.CauseRejected,
		"model requires more system memory (9 GiB) than is available": agent.CauseRejected,
	} {
		eachProvider(t, func(t *testing.T, j *job) {
			j.script(mt.Fail(mt.HTTPError(500, message)))
			j.fails(cause)
			assert.Len(t, j.server.Requests(), 1, message)
		})
	}
	for body, cause := range map[string]agent.Cause{
		"<html>Sign in</html>":                                 agent.CauseUnreadable,
		`{"choices":[{"message":{"content":"Not streamed"}}]}`: agent.CauseUnreadable,
		`data: {"choices":[{"delta":{"tool_calls":"ls"}}]}`:    agent.CauseUnreadable,
		`data: {"error":{"code":402,"message":"Top up."}}`:     agent.CauseNoCredit,
		`{"error":{"code":400,"message":"Bad schema."}}`:       agent.CauseRejected,
	} {
		j := answering(t, http.StatusOK, body)
		j.fails(cause)
		assert.NotContains(t, j.log.String(), "Trying again")
	}

	unknown := httptest.NewUnstartedServer(http.NotFoundHandler())
	unknown.Config.ErrorLog = log.New(io.Discard, "", 0)
	unknown.StartTLS()
	defer unknown.Close()
	j := speaking(t, "")
	for _, address := range []string{unknown.URL, strings.Replace(j.config.BaseURL, "http:", "https:", 1)} {
		j.config.BaseURL = address
		j.fails(agent.CauseUntrusted)
	}
	assert.NotContains(t, j.log.String(), "Trying again")
}

func TestAnErrorIsNamedByItsWordsWhereItsStatusMisleads(t *testing.T) {
	for _, tc := range []struct {
		status  int
		message string
		cause   agent.Cause
	}{
		{404, "No endpoints found that support tool use.", agent.CauseNoTools},
		{403, "some/model requires moderation on OpenAI. Your input was flagged", agent.CauseRefusal},
		{403, "unsupported_country_region_territory", agent.CauseRejected},
		{400, "API key not valid. Please pass a valid API key.", agent.CauseBadKey},
		{200, "Unexpected endpoint or method. (POST /api/v1/chat/completions)", agent.CauseUnreadable},
		{429, "Quota exceeded for metric: generate_content_free_tier_requests, limit: 0, model: pro", agent.CauseNoCredit},
		{429, "quotaId: GenerateRequestsPerDayPerProjectPerModel-FreeTier", agent.CauseNoCredit},
		{429, "Quota exceeded for metric: generate_content_free_tier_requests, limit: 10, model: flash", agent.CauseRateLimit},
	} {
		j := answering(t, tc.status, fmt.Sprintf(`{"error":{"message":%q}}`, tc.message))
		j.fails(tc.cause)
		assert.Equal(t, tc.cause.Transient(), strings.Contains(j.log.String(), "Trying again"), tc.message)
	}
}

// answering returns a job whose Chat Completions server always gives one reply.
func answering(t *testing.T, status int, body string) *job {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body+"\n\n")
	}))
	t.Cleanup(server.Close)
	j := speaking(t, "")
	j.config.BaseURL = server.URL
	return j
}

func TestHowAChatStreamEndsSaysWhetherItsReplyIsWhole(t *testing.T) {
	const call = `data: {"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"finish",` +
		`"arguments":"{\"title\":\"Fix\",\"summary\":\"data: [DONE]\"}"}}]}}]}` + "\n\n"
	assert.Equal(t, "Fix", answering(t, http.StatusOK, call+"data: [DONE]").run().Finished.Title)

	for stream, cause := range map[string]agent.Cause{
		call:           agent.CauseOutage,
		"data: [DONE]": agent.CauseOutage,
		call + `data: {"choices":[{"finish_reason":"insufficient_system_resource"}]}`:                   agent.CauseOutage,
		call + `data: {"choices":[{"finish_reason":"error","error":{"code":402,"message":"Top up."}}]}`: agent.CauseNoCredit,
	} {
		answering(t, http.StatusOK, stream).fails(cause)
	}
}

func TestACallThatTheServerCannotParseIsTheModelsMistake(t *testing.T) {
	j := speaking(t, "")
	garbled := mt.Fail(mt.HTTPError(500, "error parsing tool call: raw='{', err=unexpected end of JSON input"))
	assert.Contains(t, j.result(garbled), "could not be read")

	j.state = nil
	j.script(garbled, garbled, garbled)
	j.fails(agent.CauseConfused)
	assert.NotContains(t, j.log.String(), "Trying again")
}

func TestRepliesThatKeepRunningIntoTheOutputLimitAreNamed(t *testing.T) {
	eachProvider(t, func(t *testing.T, j *job) {
		j.server.Script = func(mt.Conversation) mt.Reply { return mt.Say("and so on").Stopping(mt.MaxTokens) }
		j.fails(agent.CauseCutOff)
	})
}
