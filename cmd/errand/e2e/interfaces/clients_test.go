//go:build slow

package interfaces

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
)

// object is JSON as a client that shares no type with the server writes it.
type object = map[string]any

func init() { openapi3filter.RegisterBodyDecoder("application/zip", openapi3filter.FileBodyDecoder) }

func request(title string, repositories ...string) jobs.Request {
	return jobs.Request{
		Title: title, Repositories: repositories, Reproduction: e2e.IssueBody, AcceptanceCriteria: []string{"It prints 4"},
	}
}

func tokenFor(w *e2e.World, login string) string {
	w.T.Helper()
	return strings.TrimSpace(w.Must("token", "create", login))
}

func decode[T any](t *testing.T, content []byte) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(content, &value), "%s", content)
	return value
}

// apiClient holds each exchange to the description that the server serves.
type apiClient struct {
	w           *e2e.World
	token       string
	description *openapi3.T
	router      routers.Router
	// served holds the operations that have succeeded.
	served map[string]bool
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newAPIClient(w *e2e.World, token string) apiClient {
	t, c := w.T, apiClient{w: w, token: token, served: map[string]bool{}}
	_, served := apiClient{w: w}.send("GET", "/api/v1/openapi.json", nil)
	var err error
	c.description, err = openapi3.NewLoader().LoadFromData(served.body)
	require.NoError(t, err)
	// Clients are told to expect new fields, but here one that is not described is a fault.
	for _, schema := range c.description.Components.Schemas {
		if schema.Value.Type.Is("object") {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	c.description.Servers[0].URL = w.URL + c.description.Servers[0].URL
	c.router, err = legacy.NewRouter(c.description)
	require.NoError(t, err)
	return c
}

func (c apiClient) as(token string) apiClient {
	c.token = token
	return c
}

// send makes a request with no check. It returns that request ready to be read again.
func (c apiClient) send(method, path string, body []byte) (*http.Request, reply) {
	t := c.w.T
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.w.URL+path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	request = request.Clone(t.Context())
	request.Body, err = request.GetBody()
	require.NoError(t, err)
	return request, reply{response.StatusCode, response.Header, content}
}

// call sends a value as JSON, or bytes as they are. The reply must be as described, and so must a request that succeeds.
func (c apiClient) call(method, path string, body any) reply {
	t := c.w.T
	t.Helper()
	content, raw := body.([]byte)
	if !raw && body != nil {
		var err error
		content, err = json.Marshal(body)
		require.NoError(t, err)
	}
	request, got := c.send(method, "/api/v1"+path, content)
	bare := request.Clone(t.Context())
	bare.URL.RawQuery = ""
	route, params, err := c.router.FindRoute(bare)
	require.NoError(t, err, "%s %s", method, path)
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: params, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if got.status < http.StatusBadRequest {
		require.NoError(t, openapi3filter.ValidateRequest(t.Context(), input))
		c.served[route.Operation.OperationID] = true
	}
	require.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(bytes.NewReader(got.body)),
	}))
	return got
}

func (c apiClient) want(status int, method, path string, body any) []byte {
	c.w.T.Helper()
	got := c.call(method, path, body)
	require.Equal(c.w.T, status, got.status, "%s %s: %s", method, path, got.body)
	return got.body
}

func (c apiClient) job(status int, method, path string, body any) jobs.Detail {
	c.w.T.Helper()
	return decode[jobs.Detail](c.w.T, c.want(status, method, path, body))
}

// assistant is the MCP SDK's own client.
type assistant struct {
	t *testing.T
	*sdk.ClientSession
}

func connect(w *e2e.World, transport sdk.Transport) assistant {
	w.T.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "assistant", Version: "1"}, nil).Connect(w.T.Context(), transport, nil)
	require.NoError(w.T, err)
	w.T.Cleanup(func() { _ = session.Close() })
	return assistant{w.T, session}
}

func overStdio(w *e2e.World) assistant {
	return connect(w, &sdk.CommandTransport{Command: w.Command("mcp")})
}

func overRelay(w *e2e.World, token string) assistant {
	relay := w.Command("mcp", "--url", w.URL)
	relay.Env = append(relay.Env, "ERRAND_TOKEN="+token)
	return connect(w, &sdk.CommandTransport{Command: relay})
}

func overHTTP(w *e2e.World, token string) assistant {
	return connect(w, &sdk.StreamableClientTransport{Endpoint: w.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}})
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

// try calls a tool, and returns its text with whether it succeeded.
func (a assistant) try(tool string, arguments any) (string, bool) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(a.t, err)
	return result.Content[0].(*sdk.TextContent).Text, !result.IsError
}

func use[T any](a assistant, tool string, arguments any) T {
	a.t.Helper()
	text, ok := a.try(tool, arguments)
	require.True(a.t, ok, "%s: %s", tool, text)
	return decode[T](a.t, []byte(text))
}
