package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand-bot/errand/jobs/internal/agent"
)

const (
	// serverName is that of the MCP server, from which programs make the prefix of its tools.
	serverName = "errand"
	toolsPath  = "/mcp"
	// streamPath turns a connection into MCP's standard-input transport, for an agent that has no other.
	streamPath = "/mcp/stream"

	progressInterval = 15 * time.Second
)

func (l *launch) routeTools(ctx context.Context, routes *http.ServeMux) {
	server := mcp.NewServer(&mcp.Implementation{Name: serverName, Title: "Errand", Version: "1"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, spec := range l.tools.Specs() {
		tool := &mcp.Tool{Name: spec.Name, Description: spec.Description, InputSchema: spec.Schema}
		if l.PrivateBytes > claudeInlineBytes {
			tool.Meta = mcp.Meta{"anthropic/maxResultSizeChars": l.PrivateBytes}
		}
		// A call lasts as long as the launch, whether or not the program waits for it.
		server.AddTool(tool, func(call context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			defer keepAlive(call, request)()
			return callTool(ctx, l, spec.Name, request.Params.Arguments)
		})
	}
	routes.Handle(toolsPath, mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	routes.HandleFunc(streamPath, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		_ = server.Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(buffered), Writer: conn}) // it ends when either side hangs up
	})
}

// keepAlive reports progress until it is stopped, since a client may give up on a call that is silent for a minute.
func keepAlive(ctx context.Context, request *mcp.CallToolRequest) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	if token := request.Params.GetProgressToken(); token != nil {
		go func() {
			for n := 1.0; agent.Pause(ctx, progressInterval) == nil; n++ {
				_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: n})
			}
		}()
	}
	return stop
}

func callTool(ctx context.Context, l *launch, name string, args json.RawMessage) (*mcp.CallToolResult, error) {
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.outcome != nil || ctx.Err() != nil {
		return toolResult(agent.Reply{Text: tooLate}, true), nil
	}
	l.heard()
	reply, failed, err := l.tools.Call(ctx, name, args)
	if err != nil {
		l.stop(err)
		return toolResult(agent.Reply{Text: tooLate}, true), nil //nolint:nilerr // it ends the launch, and is not for the model
	}
	if reply.Outcome != nil {
		l.outcome = reply.Outcome
		reply.Text = recorded
	}
	l.journal.errandCall(name, string(args), cmp.Or(reply.Public, reply.Text), failed)
	return toolResult(reply, failed), nil
}

func toolResult(reply agent.Reply, isError bool) *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: isError, Content: []mcp.Content{&mcp.TextContent{Text: reply.Text}}}
	for _, image := range reply.Images {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: image.MediaType, Data: image.Data})
	}
	return result
}

// isErrandTool reports whether a program's name for a tool is that of one of Errand's, whose results may be private.
func (l *launch) isErrandTool(name string) bool { return strings.HasPrefix(name, l.toolPrefix) }

// mcpConfig is the list of MCP servers as Claude Code and Copilot read it.
type mcpConfig struct {
	Servers map[string]mcpServer `json:"mcpServers"`
}

type mcpServer struct {
	Type    string            `json:"type"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Timeout int64             `json:"timeout,omitempty"` // of a call, in milliseconds
}

func (l *launch) mcpConfig() mcpConfig {
	return mcpConfig{map[string]mcpServer{serverName: {
		Type: "http", URL: l.url + toolsPath, Headers: map[string]string{"Authorization": "Bearer " + l.key},
		Timeout: l.toolTime().Milliseconds(),
	}}}
}

// toolTime is how long a program should wait for a tool of Errand's, which has a limit of its own.
func (e *Engine) toolTime() time.Duration { return e.CommandTime + 10*time.Minute }

func (l *launch) writeJSON(ctx context.Context, name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return l.Sandbox.WriteFile(ctx, name, content)
}
