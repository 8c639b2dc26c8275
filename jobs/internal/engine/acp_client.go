package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/errand-bot/errand/jobs/internal/agent"
)

const maxOpenCalls = 1000

// acpClient is Errand's side of a conversation with an ACP agent. It grants every permission, since the sandbox is the
// boundary, and writes the agent's reports in the journal.
type acpClient struct {
	unoffered
	launch *launch

	mu sync.Mutex
	// listening is off while the agent replays the conversation that it loads.
	listening bool
	text      strings.Builder
	calls     map[acp.ToolCallId]*acpCall
}

// acpCall gathers the reports of one call, which an agent sends piece by piece.
type acpCall struct {
	name, args string
	kind       acp.ToolKind
	content    []acp.ToolCallContent
	logged     bool
}

func (c *acpClient) listen() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listening = true
}

func (c *acpClient) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flushText()
}

func (c *acpClient) flushText() {
	c.launch.journal.said(c.text.String())
	c.text.Reset()
}

func (c *acpClient) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	for _, kind := range []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways} {
		if i := slices.IndexFunc(request.Options, func(o acp.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (c *acpClient) SessionUpdate(_ context.Context, notification acp.SessionNotification) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch update := notification.Update; {
	case !c.listening:
	case update.AgentMessageChunk != nil:
		if block := update.AgentMessageChunk.Content.Text; block != nil && c.text.Len() < maxEntryBytes {
			c.text.WriteString(block.Text)
		}
	case update.ToolCall != nil && len(c.calls) < maxOpenCalls:
		start := update.ToolCall
		c.flushText()
		c.calls[start.ToolCallId] = &acpCall{
			name: cmp.Or(*cmp.Or(start.Name, new("")), start.Title), args: string(start.RawInput), kind: start.Kind, content: start.Content,
		}
		c.report(start.ToolCallId, start.Status)
	case update.ToolCallUpdate != nil && c.calls[update.ToolCallUpdate.ToolCallId] != nil:
		change := update.ToolCallUpdate
		call := c.calls[change.ToolCallId]
		if args, ok := change.RawInput.Value(); ok {
			call.args = string(args)
		}
		if content, ok := change.Content.Value(); ok {
			call.content = content
		}
		status, _ := change.Status.Value()
		c.report(change.ToolCallId, status)
	}
	return nil
}

func (c *acpClient) report(id acp.ToolCallId, status acp.ToolCallStatus) {
	call, journal := c.calls[id], c.launch.journal
	ended := status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed
	if !call.logged && (ended || status == acp.ToolCallStatusInProgress) && !c.isErrandTool(call.name) {
		call.logged = true
		journal.called(string(id), call.name, call.args)
	}
	if ended {
		delete(c.calls, id)
		journal.returned(string(id), call.result(), status == acp.ToolCallStatusFailed)
	}
}

// isErrandTool goes by the parts of the name, as each agent joins them in its own way.
func (c *acpClient) isErrandTool(name string) bool {
	return strings.Contains(name, serverName) &&
		slices.ContainsFunc(c.launch.tools.Specs(), func(spec agent.ToolSpec) bool { return strings.Contains(name, spec.Name) })
}

// result shows only what the agent's tools for files and commands gave. Any other may be Errand's under a name that is
// not recognised, and have a private result.
func (call *acpCall) result() string {
	if call.kind == "" || call.kind == acp.ToolKindOther {
		return "(not shown)"
	}
	var texts []string
	for _, part := range call.content {
		if part.Content != nil && part.Content.Content.Text != nil {
			texts = append(texts, part.Content.Content.Text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// unoffered refuses what Errand does not declare: the agent is in the sandbox, with the files and a shell of its own.
type unoffered struct{}

func notOffered[T any](method string) (none T, _ error) { return none, acp.NewMethodNotFound(method) }

func (unoffered) CompleteElicitation(context.Context, acp.CompleteElicitationNotification) error {
	return nil
}

func (unoffered) CreateElicitation(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	return notOffered[acp.CreateElicitationResponse]("elicitation/create")
}

func (unoffered) ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return notOffered[acp.ReadTextFileResponse](acp.ClientMethodFsReadTextFile)
}

func (unoffered) WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return notOffered[acp.WriteTextFileResponse](acp.ClientMethodFsWriteTextFile)
}

func (unoffered) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return notOffered[acp.CreateTerminalResponse](acp.ClientMethodTerminalCreate)
}

func (unoffered) KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return notOffered[acp.KillTerminalResponse](acp.ClientMethodTerminalKill)
}

func (unoffered) TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return notOffered[acp.TerminalOutputResponse](acp.ClientMethodTerminalOutput)
}

func (unoffered) ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return notOffered[acp.ReleaseTerminalResponse](acp.ClientMethodTerminalRelease)
}

func (unoffered) WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return notOffered[acp.WaitForTerminalExitResponse](acp.ClientMethodTerminalWaitForExit)
}
