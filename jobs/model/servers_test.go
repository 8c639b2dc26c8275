package model_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestEachServersWayOfCountingIsMetered(t *testing.T) {
	for _, dialect := range []modeltest.Dialect{modeltest.Gemini, modeltest.DeepSeek, modeltest.OpenRouter} {
		for _, extra := range []string{"", `,"stream":true`} {
			upstream := modeltest.New(key, modeltest.Steps(modeltest.Say("hi").Using(modeltest.Usage{Input: 700, CacheRead: 300, Output: 5000})))
			upstream.Dialect = dialect
			ledger := &modeltest.Ledger{}
			require.NoError(t, fetch(chat.client(t, upstream, model.Config{}, model.Account{Ledger: ledger}), chat.request(t, chat.body(extra))))
			assert.Equal(t, model.Tokens{Input: 700, CacheRead: 300, Output: 5000}, ledger.Calls()[0].Tokens, dialect)
		}
	}
}

func TestTheOperatorsEffortGoesWithEveryCall(t *testing.T) {
	for a, tc := range map[api]struct{ sent, want string }{
		messages:  {`,"output_config":{"effort":"max","format":null}`, `"output_config":{"effort":"low","format":null}`},
		responses: {`,"reasoning":null`, `"reasoning":{"effort":"low"}`},
		chat:      {"", `"reasoning_effort":"low"`},
	} {
		upstream := modeltest.New(key, modeltest.Steps(modeltest.Say("hi")))
		for _, effort := range []string{"low", ""} {
			require.NoError(t, fetch(a.client(t, upstream, model.Config{Effort: effort}, model.Account{}), a.request(t, a.body(tc.sent))))
		}
		assert.Contains(t, string(upstream.Requests()[0].Body), tc.want)
		assert.NotContains(t, string(upstream.Requests()[1].Body), "low")
	}
}

func TestAModelIsFoundUnderTheNameThatTheListGivesIt(t *testing.T) {
	for _, dialect := range []modeltest.Dialect{modeltest.Gemini, modeltest.Ollama} {
		server := httptest.NewServer(&modeltest.Server{Model: "coder", Dialect: dialect})
		t.Cleanup(server.Close)
		for name, want := range map[string]error{"coder": nil, "coder:7b": model.ErrUnknownModel} {
			gateway, err := model.New(model.Config{Provider: model.OpenAICompatible, Name: name, BaseURL: server.URL})
			require.NoError(t, err)
			assert.ErrorIs(t, gateway.Check(t.Context()), want)
		}
	}
}

func TestAnAzureDeploymentsAddressIsRefusedWithTheRightOne(t *testing.T) {
	cfg := model.Config{Provider: model.OpenAI, Name: name, APIKey: key, BaseURL: "https://example.invalid/openai/deployments/main"}
	_, err := model.New(cfg)
	require.ErrorContains(t, err, "/openai/v1")
	cfg.BaseURL = strings.Replace(cfg.BaseURL, "deployments/main", "v1", 1)
	_, err = model.New(cfg)
	require.NoError(t, err)
}
