package modeltest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func post(s *modeltest.Server, format modeltest.Format, key, fields string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, string(format), strings.NewReader(`{"model":"m","max_tokens":9,`+fields+`}`))
	r.Header.Set("Authorization", "Bearer "+key)
	r.Header.Set("Anthropic-Version", "2023-06-01")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

const hello = `{"role":"user","content":"hello"}`

func TestRefusesWhatTheAPIsRefuse(t *testing.T) {
	const (
		toolUse  = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"bash","input":{}}]}`
		result   = `{"type":"tool_result","tool_use_id":"a","content":"ok"}`
		function = `{"type":"function_call","call_id":"a","name":"bash","arguments":"{}"}`
		chatCall = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"b","arguments":"{}"}}]}`
	)
	for _, tc := range []struct {
		format     modeltest.Format
		rest, want string
	}{
		{modeltest.Messages, toolUse + "," + hello, "has no result"},
		{modeltest.Messages, `{"role":"user","content":[` + result + `]}`, "answers no call"},
		{modeltest.Messages, toolUse + `,{"role":"user","content":[{"type":"text","text":"a"},` + result + `]}`, "not allowed here"},
		{modeltest.Messages, `{"role":"user","content":[{"type":"text","text":" "}]}`, "non-whitespace"},
		{modeltest.Messages, `{"role":"assistant","content":[]},` + hello, "needs content"},
		{modeltest.Messages, `{"role":"assistant","content":"so"}`, "end with a user message"},
		{modeltest.Messages, `{"role":"assistant","content":[{"type":"thinking","signature":"x"}]},` + hello, "different conversation"},
		{modeltest.Messages, `{"role":"user","content":[{"type":"image","source":{"media_type":"image/png","data":"aGk="}}]}`, "media type"},
		{modeltest.Responses, function, "has no result"},
		{modeltest.Responses, `{"type":"function_call_output","call_id":"a","output":"ok"}`, "answers no call"},
		{modeltest.Responses, `{"type":"reasoning","id":"rs_1","summary":[]}`, "could not be verified"},
		{modeltest.Responses, `{"role":"assistant","content":[{"type":"input_text","text":"a"}]}`, "invalid content type"},
		{modeltest.Chat, chatCall + "," + hello, "has no result"},
		{modeltest.Chat, strings.Replace(chatCall, `"{}"`, `"{"`, 1), "JSON as its arguments"},
		{modeltest.Chat, `{"role":"assistant","content":null}`, "content is required"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			field := "messages"
			if tc.format == modeltest.Responses {
				field = "input"
			}
			s := modeltest.New("key", modeltest.Steps(modeltest.Say("hi")))
			start := `"` + field + `":[` + hello
			assert.Equal(t, http.StatusOK, post(s, tc.format, "key", start+"]").Code)
			assert.Equal(t, http.StatusUnauthorized, post(s, tc.format, "other", start+"]").Code)
			assert.Equal(t, http.StatusBadRequest, post(s, tc.format, "key", start+","+tc.rest+"]").Code)
			assert.Contains(t, s.Requests()[2].Invalid, tc.want)
		})
	}
}

func TestStepsFollowTheConversationNotTheRequestCount(t *testing.T) {
	s := modeltest.New("", modeltest.Steps(modeltest.Say("first"), modeltest.Say("second")))
	after := func(turns int) string {
		history := strings.Repeat(`,{"role":"assistant","content":"a"},`+hello, turns)
		return post(s, modeltest.Chat, "", `"messages":[`+hello+history+"]").Body.String()
	}
	assert.Contains(t, after(1), "second")
	assert.Contains(t, after(0), "first")
	assert.Equal(t, after(0), after(0))
	assert.Contains(t, after(2), "the script ends after 2 steps")
}
