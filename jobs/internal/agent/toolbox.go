package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// Toolbox is Errand's tools for an engine that has a shell and file tools of its own: run_command, the session's extra
// tools, and those that stop the agent. It is safe for concurrent use, and carries out one call at a time.
type Toolbox struct {
	mu sync.Mutex
	toolbox
	open *Question
}

// ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage // a JSON Schema of type object
}

// Called is how a call ended.
type Called struct {
	Reply
	// IsError marks a Reply that tells the model why its call failed.
	IsError bool
	// Outcome is set, and Reply is empty, if the call stops the agent.
	Outcome Outcome
	// FilesMayHaveChanged is what [Session.Save] wants to know.
	FilesMayHaveChanged bool
}

// NewToolbox uses the session's Brief, Workspace, Tools, Log and Told. The open question, which may be nil, is what
// [Toolbox.Open] returned at the end of the last run.
func NewToolbox(session Session, open *Question) *Toolbox {
	tools := errandTools(session)
	if !session.Brief.Shell {
		tools = toolsFor(session) // an engine that has given up its shell has given up its file tools too
	}
	return &Toolbox{toolbox: newToolbox(session, tools), open: open}
}

// Specs lists the tools.
func (b *Toolbox) Specs() []ToolSpec {
	var specs []ToolSpec
	for _, t := range b.tools {
		specs = append(specs, ToolSpec{t.name, t.description, t.parameters.json()})
	}
	return specs
}

// Open returns the question for which keep_waiting would wait, or nil. An engine keeps it in its state.
func (b *Toolbox) Open() *Question {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.open
}

// Call carries out a call, and logs it. An error means that the run cannot go on.
func (b *Toolbox) Call(ctx context.Context, name string, args json.RawMessage) (Called, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.logCall(name, string(args))
	called, err := b.call(ctx, name, string(args))
	if err != nil {
		called.IsError = true
		if called.Text, err = b.explain(ctx, err); err != nil {
			return Called{}, fmt.Errorf("run the tool %s: %w", name, err)
		}
	}
	b.logReply(called.Reply, called.IsError)
	return called, nil
}

func (b *Toolbox) call(ctx context.Context, name, rawArgs string) (Called, error) {
	t, args, err := b.parse(name, rawArgs)
	if err != nil {
		return Called{}, err
	}
	if t.stop != nil {
		outcome, err := t.stop(b.Brief, b.open, args)
		if err != nil {
			return Called{}, err
		}
		b.open = cmp.Or(outcome.Question, outcome.KeepWaiting)
		return Called{Outcome: outcome.Outcome()}, nil
	}
	if t.writes {
		b.open = nil
	}
	reply, err := b.work(ctx, t, args)
	return Called{Reply: reply, FilesMayHaveChanged: t.writes}, err
}

// toolbox is what the built-in loop and a Toolbox share.
type toolbox struct {
	Session
	tools             []tool
	workspaceFailures int // in a row
}

func newToolbox(session Session, tools []tool) toolbox {
	if session.Log == nil {
		session.Log = io.Discard
	}
	if session.Told == nil {
		session.Told = session.Log
	}
	return toolbox{Session: session, tools: tools}
}

// tool returns the zero tool for a name that is not on offer.
func (b *toolbox) tool(name string) tool {
	if i := slices.IndexFunc(b.tools, func(t tool) bool { return t.name == name }); i >= 0 {
		return b.tools[i]
	}
	return tool{}
}

// parse finds the tool of a call, and checks its arguments.
func (b *toolbox) parse(name, rawArgs string) (tool, []byte, error) {
	t := b.tool(name)
	if t.name == "" {
		return t, nil, malformedError("There is no such tool in this job. Use the tools that are listed.")
	}
	args := []byte(cmp.Or(strings.TrimSpace(rawArgs), "{}"))
	return t, args, t.parameters.check(args)
}

func (b *toolbox) work(ctx context.Context, t tool, args []byte) (Reply, error) {
	reply, err := t.work(ctx, b.Workspace, args)
	if err != nil {
		return Reply{}, err
	}
	b.workspaceFailures = 0
	return reply.acceptable(), nil
}

// explain turns a tool's error into words for the model, or returns it if the run cannot go on.
func (b *toolbox) explain(ctx context.Context, err error) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if errors.Is(err, ErrSandboxBroken) {
		return "", err
	}
	if malformed, ok := errors.AsType[malformedError](err); ok {
		return "Refused: " + malformed.Error(), nil
	}
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		// A reason may quote a file's name, so it is kept to one short line.
		return "Refused: " + plaintext.OneLine(plaintext.ClipMiddle(plaintext.Printable(refused.Reason), 1000)), nil
	}
	b.logf("The sandbox failed: %v", err)
	b.workspaceFailures++
	if b.workspaceFailures >= maxWorkspaceFailures {
		return "", fmt.Errorf("%w: %w", ErrSandboxBroken, err)
	}
	return sandboxFailed, nil
}

func (b *toolbox) logCall(name, args string) {
	b.logf("▶ %s %s", name, plaintext.ClipMiddle(args, 2000))
}

func (b *toolbox) logReply(reply Reply, isError bool) {
	if isError {
		b.logf("%s", reply.Text)
	} else if reply.Text != "" {
		b.logTold("%s", reply.logged())
	}
}

func (b *toolbox) logf(format string, args ...any) {
	// A log that cannot be written must not stop the work.
	_, _ = fmt.Fprintln(b.Log, plaintext.Printable(fmt.Sprintf(format, args...)))
}

func (b *toolbox) logTold(format string, args ...any) {
	_, _ = fmt.Fprintln(b.Told, plaintext.Printable(fmt.Sprintf(format, args...)))
}
