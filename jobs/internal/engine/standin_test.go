package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// plainAgent has only what ACP demands of every agent: no images, no MCP over HTTP, and no way to load a session. It
// repeats its prompt, and calls the tool that the prompt's last "CALL name {arguments}" names.
type plainAgent struct {
	acp.Agent
	conn   *acp.AgentSideConnection
	ready  chan struct{}
	server *acp.McpServerStdio
	mode   acp.SessionModeId
}

func servePlainAgent() {
	a := &plainAgent{ready: make(chan struct{})}
	a.conn = acp.NewAgentSideConnection(a, os.Stdout, os.Stdin)
	close(a.ready)
	<-a.conn.Done()
}

func (a *plainAgent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{ProtocolVersion: acp.ProtocolVersionNumber, AgentInfo: &acp.Implementation{Name: "plain", Version: "0.1"}}, nil
}

func (a *plainAgent) NewSession(_ context.Context, request acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	a.server = request.McpServers[0].Stdio
	return acp.NewSessionResponse{SessionId: "only"}, errors.Join(os.MkdirAll("/home/errand/kept", 0o700), os.WriteFile("/home/errand/kept/log", nil, 0o600))
}

func (a *plainAgent) SetSessionMode(_ context.Context, request acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	a.mode = request.ModeId
	return acp.SetSessionModeResponse{}, nil
}

func (a *plainAgent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (a *plainAgent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	<-a.ready
	done, prompt := acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, request.Prompt[0].Text.Text
	if err := os.WriteFile("prompt", []byte(prompt), 0o600); err != nil {
		return done, err
	}
	granted, err := a.conn.RequestPermission(ctx, acp.RequestPermissionRequest{
		SessionId: request.SessionId, ToolCall: acp.ToolCallUpdate{ToolCallId: "1"},
		Options: []acp.PermissionOption{{Kind: acp.PermissionOptionKindRejectOnce, OptionId: "no"}, {Kind: acp.PermissionOptionKindAllowOnce, OptionId: "yes"}},
	})
	if err != nil {
		return done, err
	}
	report := func(update acp.SessionUpdate) {
		_ = a.conn.SessionUpdate(ctx, acp.SessionNotification{SessionId: request.SessionId, Update: update})
	}
	report(acp.UpdateAgentMessageText(fmt.Sprintf("mode %s, permission %s", a.mode, granted.Outcome.Selected.OptionId)))

	at := strings.LastIndex(prompt, "CALL ")
	if at < 0 {
		return done, nil
	}
	relay := exec.Command(a.server.Command, a.server.Args...)
	relay.Env = []string{"PATH=" + os.Getenv("PATH"), a.server.Env[0].Name + "=" + a.server.Env[0].Value}
	tools, err := mcp.NewClient(&mcp.Implementation{Name: "plain"}, nil).Connect(ctx, &mcp.CommandTransport{Command: relay}, nil)
	if err != nil {
		return done, err
	}
	line, _, _ := strings.Cut(prompt[at+len("CALL "):], "\n")
	for call := range strings.SplitSeq(line, "; ") {
		name, args, _ := strings.Cut(call, " ")
		result, err := tools.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
		if err != nil {
			return done, err
		}
		echo := []acp.ToolCallContent{acp.ToolContent(acp.TextBlock(result.Content[0].(*mcp.TextContent).Text))}
		report(acp.StartToolCall("2", "A tool", acp.WithStartStatus(acp.ToolCallStatusCompleted), acp.WithStartContent(echo)))
	}
	return done, nil
}
