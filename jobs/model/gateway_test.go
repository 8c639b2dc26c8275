package model_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const (
	key  = "provider-key-for-tests"
	name = "claude-sonnet-5-5"
)

type api struct {
	provider model.Provider
	path     modeltest.Format
	field    string
}

var (
	messages  = api{model.Anthropic, modeltest.Messages, "messages"}
	responses = api{model.OpenAI, modeltest.Responses, "input"}
	chat      = api{model.OpenAICompatible, modeltest.Chat, "messages"}
)

func eachAPI(t *testing.T, test func(*testing.T, api)) {
	for _, a := range []api{messages, responses, chat} {
		t.Run(string(a.provider), func(t *testing.T) { test(t, a) })
	}
}

func (a api) body(extra string) string {
	return fmt.Sprintf(`{"model":%q,"max_tokens":9,%q:[{"role":"user","content":"hello"}]%s}`, name, a.field, extra)
}

func (a api) request(t *testing.T, body string) *http.Request {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, model.ClientURL+string(a.path), strings.NewReader(body))
	require.NoError(t, err)
	r.Header.Set("Anthropic-Version", "2023-06-01")
	return r
}

// client puts a gateway before upstream. cfg.BaseURL is a path on that server.
func (a api) client(t *testing.T, upstream http.Handler, cfg model.Config, account model.Account) *model.Client {
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	cfg.Provider = a.provider
	cfg.APIKey = key
	cfg.Name = cmp.Or(cfg.Name, name)
	cfg.BaseURL = server.URL + cfg.BaseURL
	gateway, err := model.New(cfg)
	require.NoError(t, err)
	if account.Ledger == nil {
		account.Ledger = &modeltest.Ledger{}
	}
	return gateway.For(account)
}

func serve(c *model.Client, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	c.ServeHTTP(w, r)
	return w
}

func saying(reply modeltest.Reply) *modeltest.Server {
	return modeltest.New(key, modeltest.Steps(reply))
}

func TestReplacesIncomingCredentials(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		upstream := saying(modeltest.Say("hi"))
		r := a.request(t, a.body(""))
		for _, header := range []string{"Authorization", "X-Api-Key", "Api-Key", "Cookie", "OpenAI-Organization"} {
			r.Header.Set(header, "from-the-agent")
		}
		r.Header.Set("Anthropic-Beta", "some-beta")
		assert.Equal(t, http.StatusOK, serve(a.client(t, upstream, model.Config{}, model.Account{}), r).Code)
		sent := upstream.Requests()[0].Header
		assert.NotContains(t, fmt.Sprint(sent), "from-the-agent")
		assert.Equal(t, "some-beta", sent.Get("Anthropic-Beta"))
	})
}

func TestBaseURL(t *testing.T) {
	for _, tc := range []struct {
		api        api
		base, want string
	}{
		{messages, "", "/v1/messages"},
		{messages, "/v1/", "/v1/messages"},
		{messages, "/v1/team/anthropic", "/v1/team/anthropic/v1/messages"},
		{responses, "/", "/v1/responses"},
		{responses, "/openai/v1", "/openai/v1/responses"},
		{chat, "/proxy", "/proxy/v1/chat/completions"},
		{chat, "/v1beta/openai/", "/v1beta/openai/chat/completions"},
	} {
		echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })
		c := tc.api.client(t, echo, model.Config{BaseURL: tc.base}, model.Account{})
		assert.Equal(t, tc.want, serve(c, tc.api.request(t, tc.api.body(""))).Body.String())
	}
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	for want, cfg := range map[string]model.Config{
		"model.provider": {Provider: "other", Name: name},
		"model.name":     {Provider: model.OpenAI, APIKey: key},
		"api_key_env":    {Provider: model.Anthropic, Name: name},
		"line break":     {Provider: model.Anthropic, Name: name, APIKey: "a\nb"},
		"model.base_url": {Provider: model.OpenAICompatible, Name: name},
		"no user name":   {Provider: model.OpenAICompatible, Name: name, BaseURL: "http://me:" + key + "@localhost"},
		"price":          {Provider: model.OpenAI, Name: name, APIKey: key, Prices: map[string]model.Price{name: {Input: -1}}},
	} {
		_, err := model.New(cfg)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key)
	}
}

func TestRefusesAllButPlainCallsToTheModel(t *testing.T) {
	upstream := saying(modeltest.Say("hi"))
	c := responses.client(t, upstream, model.Config{}, model.Account{})
	for body, want := range map[string]string{
		`{"model":"other"}`:                                               "only the model",
		`{"model":"other","MODEL":"` + name + `"}`:                        "only the model",
		responses.body(`,"model":"other"`):                                "only the model",
		responses.body(`,"tools":[7,{"type":"web_search"}]`):              "outside the sandbox",
		responses.body(`,"input":[{"tools":[{"type":"web_search"}]}]`):    "outside the sandbox",
		responses.body(`,"mcp_servers":[{"url":"http://tools.invalid"}]`): "mcp_servers",
		responses.body(`,"background":true`):                              "background",
		`[]`:                                                              "not a JSON object",
	} {
		w := serve(c, responses.request(t, body))
		assert.Equal(t, http.StatusBadRequest, w.Code, body)
		assert.Contains(t, w.Body.String(), want, body)
	}
	for _, path := range []modeltest.Format{"/v1/files", "/v1/responses/../files", modeltest.Messages} {
		assert.Equal(t, http.StatusNotFound, serve(c, api{path: path}.request(t, responses.body(""))).Code)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, serve(c, responses.request(t, strings.Repeat(" ", 33<<20))).Code)
	assert.Empty(t, upstream.Requests())
}

func TestDoesNotFollowRedirects(t *testing.T) {
	elsewhere := saying(modeltest.Say("hi"))
	server := httptest.NewServer(elsewhere)
	defer server.Close()
	redirect := http.RedirectHandler(server.URL+string(chat.path), http.StatusTemporaryRedirect)
	c := chat.client(t, redirect, model.Config{}, model.Account{})
	resp, err := (&http.Client{Transport: c}).Do(chat.request(t, chat.body("")))
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Equal(t, http.StatusMisdirectedRequest, resp.StatusCode)
	assert.Empty(t, elsewhere.Requests())
}

func TestScrubsTheKeyFromErrors(t *testing.T) {
	const message = `{"error":{"message":"bad key ` + key + ` or provid****ests"}}`
	for _, tc := range []struct {
		status            int
		contentType, body string
	}{
		{401, "application/json", message},
		{200, "application/json", message},
		{200, "text/event-stream", "data: " + message + "\n\n"},
	} {
		upstream := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", tc.contentType)
			w.Header().Set("X-Echo", key)
			w.WriteHeader(tc.status)
			fmt.Fprint(w, tc.body)
		})
		w := serve(chat.client(t, upstream, model.Config{}, model.Account{}), chat.request(t, chat.body("")))
		assert.Equal(t, tc.status, w.Code)
		assert.Contains(t, w.Body.String(), "bad key [key] or [key]")
		assert.NotContains(t, fmt.Sprint(w.Header()), key)
	}
}

func gzipped(t *testing.T, from io.Reader) *bytes.Buffer {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.Copy(w, from)
	assert.NoError(t, err)
	assert.NoError(t, w.Close())
	return &out
}

func TestGzipInBothDirections(t *testing.T) {
	eachAPI(t, func(t *testing.T, a api) {
		upstream := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			plain := httptest.NewRecorder()
			saying(modeltest.Say("hi").Using(modeltest.Usage{Input: 7, Output: 3})).ServeHTTP(plain, r)
			w.Header().Set("Content-Type", plain.Header().Get("Content-Type"))
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, gzipped(t, plain.Body))
		})
		ledger := &modeltest.Ledger{}
		r := a.request(t, gzipped(t, strings.NewReader(a.body(`,"stream":true`))).String())
		r.Header.Set("Content-Encoding", "gzip")
		r.Header.Set("Accept-Encoding", "gzip, br")
		w := serve(a.client(t, upstream, model.Config{}, model.Account{Ledger: ledger}), r)
		assert.Contains(t, w.Body.String(), `"hi"`)
		assert.Equal(t, model.Tokens{Input: 7, Output: 3}, ledger.Calls()[0].Tokens)
	})
}
