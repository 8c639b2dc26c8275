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

// Toolbox holds the tools of one run, and carries out calls of them. Its exported methods are safe for concurrent use,
// and make one call at a time.
type Toolbox struct {
	session Session
	tools   []Tool
	specs   []ToolSpec

	mu                sync.Mutex
	open              *Question // the latest question, until the agent goes back to work
	workspaceFailures int       // in a row
}

// ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage // a JSON Schema of type object
}

// NewToolbox returns Errand's tools for an outside program. That has a shell and file tools of its own, unless the brief
// takes the shell away. The open question, which may be nil, is what [Toolbox.Open] returned at the end of the last run.
func NewToolbox(session Session, open *Question) *Toolbox {
	if session.Brief.Shell {
		return newToolbox(session, open, nil)
	}
	return newToolbox(session, open, basicTools(session))
}

// basicTools are those of which other agent programs have their own.
func basicTools(session Session) []Tool {
	s := sandboxTools{session.Workspace}
	if session.Brief.Shell {
		return append(s.fileTools(), s.shellTools()...)
	}
	return append(s.fileTools(), s.toolsWithoutShell()...)
}

// newToolbox adds Errand's tools to the basic ones. They depend on as little of the brief as they can, since a change of
// tools costs the cache and the reasoning. So keep_waiting is listed from the start, and the catalog is in a message.
func newToolbox(session Session, open *Question, basic []Tool) *Toolbox {
	session.Log = cmp.Or(session.Log, io.Discard)
	session.Told = cmp.Or(session.Told, session.Log)
	b := &Toolbox{session: session, tools: basic, open: open}
	if len(session.Brief.Commands) > 0 {
		b.tools = append(b.tools, sandboxTools{session.Workspace}.commandTool())
	}
	b.tools = append(b.tools, session.Tools...)
	if session.Brief.GrantHosts {
		b.tools = append(b.tools, hostTool())
	}
	if session.Ending.Name != "" {
		b.tools = append(b.tools, session.Ending)
	} else {
		b.tools = append(b.tools, askTool(), b.keepWaitingTool(), finishTool(session.Brief))
	}
	for _, t := range b.tools {
		schema, _ := json.Marshal(t.Schema) // a derived schema always encodes
		b.specs = append(b.specs, ToolSpec{t.Name, t.Description, schema})
	}
	return b
}

// Specs lists the tools.
func (b *Toolbox) Specs() []ToolSpec { return b.specs }

// Open returns the question for which keep_waiting would wait, or nil. An engine keeps it in its state.
func (b *Toolbox) Open() *Question {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.open
}

// Call carries out a call, and logs it. If it failed, the reply tells the model why. An error means that the run cannot
// go on.
func (b *Toolbox) Call(ctx context.Context, name string, args json.RawMessage) (reply Reply, failed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.logCall(name, string(args))
	reply, err = b.call(ctx, name, string(args), nil)
	b.noteSuccess(reply, err)
	failed = err != nil
	if failed {
		if reply.Text, err = b.explain(ctx, err); err != nil {
			return Reply{}, true, fmt.Errorf("run the tool %s: %w", name, err)
		}
	}
	b.logReply(reply, failed)
	return reply, failed, nil
}

// call checks a call and carries it out. If cannotStop is set, a call that would stop the agent is refused with it.
// Calls of tools that only read may run at the same time.
func (b *Toolbox) call(ctx context.Context, name, rawArgs string, cannotStop error) (Reply, error) {
	t := b.tool(name)
	if t.Name == "" {
		return Reply{}, malformedError("There is no such tool in this job. Use the tools that are listed.")
	}
	args := []byte(cmp.Or(strings.TrimSpace(rawArgs), "{}"))
	if err := t.check(args); err != nil {
		return Reply{}, err
	}
	if t.stops && cannotStop != nil {
		return Reply{}, cannotStop
	}
	if t.writes {
		b.open = nil
	}
	reply, err := t.Call(ctx, args)
	if err != nil {
		return Reply{}, err
	}
	if t.stops {
		b.open = reply.Outcome.Awaited()
		return reply, nil
	}
	return reply.acceptable(), nil
}

// noteSuccess ends a run of the sandbox's failures if a call that does work has succeeded.
func (b *Toolbox) noteSuccess(reply Reply, err error) {
	if err == nil && reply.Outcome == nil {
		b.workspaceFailures = 0
	}
}

// tool returns the zero Tool for a name that is not on offer.
func (b *Toolbox) tool(name string) Tool {
	if i := slices.IndexFunc(b.tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return b.tools[i]
	}
	return Tool{}
}

// explain turns a tool's error into words for the model, or returns it if the run cannot go on.
func (b *Toolbox) explain(ctx context.Context, err error) (string, error) {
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
		words := "Refused: " + plaintext.OneLine(plaintext.ClipMiddle(plaintext.Printable(refused.Reason), 1000))
		if refused.Data != "" {
			words = Data(words, refused.Data).Text
		}
		return words, nil
	}
	b.logf("The sandbox failed: %v", err)
	b.workspaceFailures++
	if b.workspaceFailures >= maxWorkspaceFailures {
		return "", fmt.Errorf("%w: %w", ErrSandboxBroken, err)
	}
	return sandboxFailed, nil
}

func (b *Toolbox) logCall(name, args string) {
	b.logf("▶ %s %s", name, plaintext.ClipMiddle(args, 2000))
}

func (b *Toolbox) logReply(reply Reply, isError bool) {
	if isError {
		// What follows a refusal's one line is a part of a file, or the like.
		reason, data, _ := strings.Cut(reply.Text, "\n")
		b.logf("%s", reason)
		if data != "" {
			b.logTold("%s", data)
		}
	} else if reply.Text != "" {
		b.logTold("%s", reply.logged())
	}
}

func (b *Toolbox) logf(format string, args ...any) {
	// A log that cannot be written must not stop the work.
	_, _ = fmt.Fprintln(b.session.Log, plaintext.Printable(fmt.Sprintf(format, args...)))
}

func (b *Toolbox) logTold(format string, args ...any) {
	_, _ = fmt.Fprintln(b.session.Told, plaintext.Printable(fmt.Sprintf(format, args...)))
}
