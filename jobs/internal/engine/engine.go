// Package engine runs an outside agent program in the sandbox: Claude Code, Codex, Copilot CLI, or any that speaks the
// Agent Client Protocol. To the runner it is the same as the built-in loop.
//
// A program reaches the model and Errand's tools through one port on the sandbox's loopback. Each of its requests to
// the model is a moment at which no tool of that conversation runs, so that is when its work is saved, and when it is
// stopped if it has asked, finished or been sent a message. A later launch resumes its own conversation, whose files
// are part of the saved state. If it cannot, or if the thread has changed engines, a new conversation begins with a recap
// of what people and the agent said.
//
// The program never holds the provider's key, only a placeholder that opens the port for one launch. The one exception
// is a [Subscription]. What differs between programs is an adapter, each in a file of its own.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

const (
	// home holds a native program's settings and conversations, for the length of one launch.
	home = sandbox.Home + "/.errand/engine"
	// maxIdleEndings is how often in a row a program may end without calling a tool that stops it.
	maxIdleEndings = 3
	tidyTime       = time.Minute
)

// Sandbox is where the program runs.
type Sandbox interface {
	LookPath(ctx context.Context, name string) (string, error)
	Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error)
	Listen(ctx context.Context, addr string) (net.Listener, error)
	ReadFile(ctx context.Context, name string, maxBytes int64) ([]byte, error)
	WriteFile(ctx context.Context, name string, content []byte) error
	Walk(ctx context.Context, dir string) ([]sandbox.FileInfo, error)
	Remove(ctx context.Context, name string) error
}

// Engine is one program in one sandbox.
type Engine struct {
	// Name is the engine's, such as [settings.EngineCodex].
	Name    string
	Program settings.Program
	Sandbox Sandbox
	// AgentFile is the definition of Program.Agent, from the pinned commit.
	AgentFile []byte
	// CommandTime bounds one command, where the program has a setting for that.
	CommandTime time.Duration
	// PrivateBytes is the size of the longest private reply of a tool of Errand's, or zero if there is none. A program
	// that put such a reply in a file would read it back with a tool of its own, whose results are logged.
	PrivateBytes int64
	// Bedrock says that the provider knows only some of Anthropic's betas.
	Bedrock bool
	// Subscription, if set, takes the place of the session's model.
	Subscription *Subscription
	// Identified is told the program's version before it works. For ACP it also gets the agent's own name.
	Identified func(ctx context.Context, program, version string) error
}

// Subscription lets Copilot use GitHub's models. No call passes the gateway, so turns are counted as it reports them.
type Subscription struct {
	Token string
	// CountTurn records a turn, or returns a *model.LimitError.
	CountTurn func(ctx context.Context) error
}

// TokenVariable holds a subscription's token in Copilot's environment.
const TokenVariable = "COPILOT_GITHUB_TOKEN"

// SubscriptionHosts are those that Copilot needs in order to sign in and to reach its models.
var SubscriptionHosts = []string{"api.github.com", "*.githubcopilot.com"}

// adapter is what differs between programs.
type adapter struct {
	// run starts the program with the launch's prompt, and returns when it has ended.
	run func(ctx context.Context, l *launch) error
	// folders hold the conversation. Each is a path from the sandbox's home.
	folders []string
	// toolPrefix is what the program puts before the name of a tool of Errand's.
	toolPrefix string
	// takesSystem is set if the program has a system prompt to add to. Otherwise that opens the conversation.
	takesSystem bool
	// takesNoShell is set if every tool of the program's own can be taken away.
	takesNoShell bool
}

// run is one call of Run.
type run struct {
	*Engine
	adapter
	session agent.Session
	state   *state
	journal *journal
	tools   *agent.Toolbox
	pace    pace
}

// Run works until the program has an outcome, as the built-in loop's Run does. A failure to tell people about is an
// [*Error], an [*agent.Error] or a *model.LimitError.
func (e *Engine) Run(ctx context.Context, session agent.Session) (*agent.Outcome, error) {
	r, err := e.begin(session)
	if err != nil {
		return nil, err
	}
	if err := r.takeInputs(ctx); err != nil {
		return nil, err
	}
	if r.state.Outcome != nil {
		return r.state.Outcome, nil
	}
	if err := r.identify(ctx); err != nil {
		return nil, err
	}
	defer r.tidy(ctx)
	return r.work(ctx)
}

func (e *Engine) begin(session agent.Session) (*run, error) {
	adapter, known := map[string]adapter{
		settings.EngineClaude: claude, settings.EngineCodex: codex, settings.EngineCopilot: copilot,
		settings.EngineACP: {run: runACP, folders: e.Program.State, toolPrefix: "errand_"},
	}[e.Name]
	if !known {
		return nil, fmt.Errorf("there is no engine %q", e.Name)
	}
	if !session.Brief.Shell && !adapter.takesNoShell {
		return nil, &Error{
			What:   fmt.Sprintf("The shell is off for this job, and the engine %s cannot be kept from running commands.", e.Name),
			Advice: "Use a profile whose engine is `builtin` or `claude-code`.",
		}
	}
	session.Log = cmp.Or(session.Log, io.Discard)
	session.Told = cmp.Or(session.Told, session.Log)
	r := &run{Engine: e, adapter: adapter, session: session}
	var err error
	if r.state, err = decodeState(session.State); err != nil {
		return nil, err
	}
	r.state.Engine = e.Name
	r.journal = &journal{log: session.Log, told: session.Told, entries: r.state.Journal}
	r.tools = agent.NewToolbox(session, r.state.Open)
	return r, nil
}

// work launches the program until it has an outcome or has failed.
func (r *run) work(ctx context.Context) (*agent.Outcome, error) {
	note, idle := "", 0
	if r.state.Working {
		note = interrupted
	}
	for {
		l, err := r.launch(ctx, note)
		_, failed := errors.AsType[*Error](err)
		switch {
		case l != nil && l.outcome != nil && err == nil:
			return l.outcome, nil
		case errors.Is(err, errNewInput):
			note, idle = interrupted, 0
		case errors.Is(err, errTryAgain):
			note = interrupted
		case failed && l != nil && l.resumed && !l.requested.Load():
			r.journal.logf("%s could not resume its conversation, and begins a new one with what was said: %v", r.Name, err)
			r.state.Session = ""
			r.state.Files = nil
		case err != nil:
			return nil, err
		default:
			idle++
			if idle >= maxIdleEndings {
				return nil, &agent.Error{Cause: agent.CauseConfused}
			}
			note = r.session.Nudge(nudge)
			r.journal.logf("Errand: %s", note)
		}
		if err := r.takeInputs(ctx); err != nil {
			return nil, err
		}
	}
}

// tidy leaves none of the program's settings or conversations in the workspace.
func (r *run) tidy(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	_ = (&conversationFiles{sandbox: r.Sandbox, folders: r.folders}).restore(ctx, nil) // the next launch does so in any case
}
