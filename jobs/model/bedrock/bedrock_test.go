package bedrock_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/bedrock"
	"github.com/errand-bot/errand/jobs/model/bedrock/bedrocktest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// An inference profile's ARN has every character that the path and the signature must escape.
const modelID = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-5-5-v1:0"

type scene struct {
	*testing.T
	gateway  *model.Gateway
	upstream *modeltest.Server
	standIn  *bedrocktest.Server
	ledger   modeltest.Ledger
	secrets  []string
}

func newScene(t *testing.T, reply modeltest.Reply, variables ...string) *scene {
	for _, pair := range append(bedrocktest.Environment(), variables...) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	s := &scene{T: t, upstream: modeltest.New("", modeltest.Steps(reply))}
	s.standIn = &bedrocktest.Server{ModelID: modelID, Model: s.upstream}
	server := httptest.NewServer(s.standIn)
	t.Cleanup(server.Close)
	transport, err := bedrock.New(bedrock.Config{Region: bedrocktest.Region, OnSecret: func(told ...string) { s.secrets = told }})
	require.NoError(t, err)
	s.gateway, err = model.New(model.Config{
		Provider: model.Bedrock, Name: modelID, BaseURL: server.URL, Transport: transport,
		Prices: map[string]model.Price{modelID: {Input: 2, Output: 10}},
	})
	require.NoError(t, err)
	return s
}

func (s *scene) call(extra string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, model.ClientURL+"/v1/messages?beta=true", strings.NewReader(
		fmt.Sprintf(`{"model":%q,"max_tokens":9,"messages":[{"role":"user","content":"a < b"}]%s}`, modelID, extra)))
	require.NoError(s, err)
	request.Header.Set("X-Api-Key", "placeholder")
	request.Header.Set("Anthropic-Beta", "prompt-caching-scope-2026-01-05, interleaved-thinking-2025-05-14")
	reply, err := (&http.Client{Transport: s.gateway.For(model.Account{Ledger: &s.ledger})}).Do(request)
	require.NoError(s, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text), err
}

const streamed = `,"stream":true`

func TestCallsAreSignedTranslatedAndMetered(t *testing.T) {
	for extra, want := range map[string]string{"": `"stop_reason":"end_turn"`, streamed: "event: message_stop\ndata: "} {
		s := newScene(t, modeltest.Say("hi").Using(modeltest.Usage{Input: 1000, Output: 100}))
		status, body, err := s.call(extra + `,"metadata":{"user_id":"u"},"cache_control":{"type":"ephemeral"},` +
			`"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral","scope":"global"}}]`)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, status, body)
		assert.Contains(t, body, want)

		sent := string(s.upstream.Requests()[0].Body)
		assert.Contains(t, sent, `"anthropic_beta":["interleaved-thinking-2025-05-14"]`)
		assert.Equal(t, 2, strings.Count(sent, `"cache_control":{"type":"ephemeral"}`), "on the system prompt and the last block")
		assert.Equal(t, "a < b", s.upstream.Requests()[0].Text())
		assert.Equal(t, []model.Call{{Model: modelID, Tokens: model.Tokens{Input: 1000, Output: 100}, Cost: 3000, Priced: true}}, s.ledger.Calls())
		assert.Equal(t, []string{bedrocktest.SecretAccessKey, bedrocktest.SessionToken}, s.secrets)
	}
}

func TestABrokenStreamFailsAndIsCharged(t *testing.T) {
	s := newScene(t, modeltest.Fail(modeltest.CutStream()))
	_, body, err := s.call(streamed)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.NotContains(t, body, "message_stop")
	require.Len(t, s.ledger.Calls(), 1)
	assert.True(t, s.ledger.Calls()[0].Estimated)
	assert.Positive(t, s.ledger.Calls()[0].Cost)

	_, body, err = newScene(t, modeltest.Fail(modeltest.StreamError())).call(streamed)
	require.NoError(t, err)
	assert.Contains(t, body, "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"")
}

func TestFailuresReadAsAnthropicsAndNameNoAccount(t *testing.T) {
	for want, test := range map[string]struct {
		fault  modeltest.Fault
		status int
	}{
		"rate_limit_error":   {modeltest.RateLimited(0), http.StatusTooManyRequests},
		"overloaded_error":   {modeltest.Overloaded(), http.StatusServiceUnavailable},
		"prompt is too long": {modeltest.PromptTooLong(), http.StatusBadRequest},
		"User: [arn] is not": {modeltest.HTTPError(http.StatusForbidden, "no"), http.StatusForbidden},
	} {
		s := newScene(t, modeltest.Fail(test.fault))
		status, body, _ := s.call(streamed)
		assert.Equal(t, test.status, status, want)
		assert.Contains(t, body, want)
		assert.Empty(t, s.ledger.Calls())
	}
}

func TestBadCredentialsAreRefusedAndNotQuoted(t *testing.T) {
	for want, variables := range map[string][]string{
		"InvalidSignatureException":   {"AWS_SECRET_ACCESS_KEY=another-secret"},
		"UnrecognizedClientException": {"AWS_ACCESS_KEY_ID=ANOTHER"},
		"has no AWS credentials":      {"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="},
	} {
		s := newScene(t, modeltest.Say("hi"), variables...)
		status, body, _ := s.call("")
		assert.Equal(t, http.StatusUnauthorized, status)
		assert.Contains(t, body, want)
		assert.NotContains(t, body, bedrocktest.SessionToken)
		assert.ErrorIs(t, s.gateway.Check(t.Context()), model.ErrKeyRefused)
		assert.Empty(t, s.upstream.Requests())
	}
}

func TestCheckCallsNoModel(t *testing.T) {
	s := newScene(t, modeltest.Say("hi"))
	require.NoError(t, s.gateway.Check(t.Context()))
	s.standIn.ModelID = "another"
	require.ErrorIs(t, s.gateway.Check(t.Context()), model.ErrUnknownModel)
	assert.Empty(t, s.upstream.Requests())
}
