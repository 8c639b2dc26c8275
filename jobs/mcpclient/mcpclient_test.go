package mcpclient

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/mcpclient/mcpclienttest"
	"github.com/errand-bot/errand/jobs/settings"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "tracker" {
		_ = mcpclienttest.New().Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
		return
	}
	m.Run()
}

func plain(_ context.Context, c settings.Credential) (string, error) { return c.Value, nil }

func at(url string, tools ...string) settings.MCPServer {
	return settings.MCPServer{URL: url, Token: &settings.Credential{Value: mcpclienttest.Token}, Tools: tools, Timeout: time.Minute}
}

func TestAServerAtAnAddress(t *testing.T) {
	tracker, over := mcpclienttest.Serve(t), make(chan struct{})
	mcp.AddTool(tracker.Server, &mcp.Tool{Name: "hang"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		<-over
		return &mcp.CallToolResult{}, nil, nil
	})
	server := at(tracker.URL, "whoami", "tickets.get", "hang")
	server.Headers = map[string]settings.Credential{"X-Team": {Value: "billing"}}
	c, err := Open(t.Context(), server, plain)
	require.NoError(t, err)
	defer c.Close()
	defer close(over)
	require.Len(t, c.Tools, 3)
	assert.Equal(t, []string{"id"}, c.Tools[1].Schema.Required)

	call := func(tool, args string) Result {
		result, err := c.Call(t.Context(), tool, json.RawMessage(args))
		require.NoError(t, err)
		return result
	}
	assert.Equal(t, Result{Text: mcpclienttest.Ticket}, call("tickets.get", `{"id": 7}`))
	assert.Equal(t, Result{Text: "there is no such ticket", Failed: true}, call("tickets.get", `{"id": 8}`))
	assert.Equal(t, "Bearer "+mcpclienttest.Token+" billing", call("whoami", `{}`).Text)
	c.server.Timeout = 200 * time.Millisecond
	_, err = c.Call(t.Context(), "hang", json.RawMessage(`{}`))
	assert.ErrorContains(t, err, "did not answer within 200ms")
}

func TestAProgramGetsItsOwnVariablesAlone(t *testing.T) {
	t.Setenv("ERRANDS_OWN_KEY", "secret")
	self, err := os.Executable()
	require.NoError(t, err)
	c, err := Open(t.Context(), settings.MCPServer{
		Run: []string{self, "tracker"}, Tools: []string{"whoami"}, Timeout: time.Minute,
		Env: map[string]string{"TEAM": "billing"}, Credentials: map[string]settings.Credential{"TOKEN": {Value: "granted"}},
	}, plain)
	require.NoError(t, err)
	result, err := c.Call(t.Context(), "whoami", json.RawMessage(`{}`))
	c.Close()
	require.NoError(t, err)
	assert.Contains(t, result.Text, "TEAM=billing\nTOKEN=granted")
	assert.NotContains(t, result.Text, "ERRANDS_OWN_KEY")
	assert.NoDirExists(t, regexp.MustCompile(`HOME=(.*)`).FindStringSubmatch(result.Text)[1])
}

func TestAServerThatCannotBeUsedIsExplained(t *testing.T) {
	tracker := mcpclienttest.Serve(t)
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	for want, server := range map[string]settings.MCPServer{
		"no tool get; list one of those that it has: close_ticket, tickets.get, whoami": at(tracker.URL, "get"),

		"it redirects":          at(moved.URL),
		"Unauthorized":          {URL: tracker.URL, Timeout: time.Minute},
		"it said: no such team": {Run: []string{"sh", "-c", "echo no such team >&2"}, Timeout: time.Minute},
		"file not found":        {Run: []string{"no-such-program"}, Timeout: time.Minute},
	} {
		_, err := Open(t.Context(), server, plain)
		assert.ErrorContains(t, err, want)
	}
	assert.False(t, followed.Load())
}

func TestASchemaIsPutInTheFormThatProvidersTake(t *testing.T) {
	tool, err := describe(&mcp.Tool{Name: "find", InputSchema: json.RawMessage(`{"$schema": "http://json-schema.org/draft-07/schema#",
		"oneOf": [{"properties": {"id": {"type": "integer", "x-mcp-header": "Id"}}, "required": ["id"]}, {"properties": {"title": {"type": "string"}}}]}`)})
	require.NoError(t, err)
	schema, err := json.Marshal(tool.Schema)
	require.NoError(t, err)
	assert.JSONEq(t, `{"type": "object", "properties": {"id": {"type": "integer"}, "title": {"type": "string"}}}`, string(schema))
}
