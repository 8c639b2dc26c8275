// Package tool is the agent's sandbox as the agent uses it: the shell, the catalog's commands and the files.
//
// Each further tool is a package below this one, with a function Offer that takes only what the tool needs and returns
// nothing to a job that may not have it. A call can run beside a save, which replaces the run's record, so a tool
// copies what it needs of the job when it is offered.
package tool

import (
	"errors"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/sandbox"
)

type tools struct {
	run       *stage.Run
	workspace *workspace.Agent
	repos     []*clone.Repo
	// background has the commands whose end the agent has yet to see, by their ids.
	background map[int]*workspace.Background
	lastID     int
}

// Workspace returns the tools that every engine has. The repositories are in the order of the workspace's checkouts.
func Workspace(r *stage.Run, b *workspace.Agent, repos []*clone.Repo) agent.Workspace {
	return &tools{run: r, workspace: b, repos: repos, background: map[int]*workspace.Background{}}
}

// refusals are the sandbox's errors that the agent can put right, in fixed words.
var refusals = map[sandbox.Code]*agent.RefusedError{
	sandbox.CodeNotFound: {Reason: "there is no such file or folder"},
	sandbox.CodeOutside:  {Reason: "that path leads outside what you may use; keep to the repository's files"},
	sandbox.CodeTooLarge: agent.ErrTooLarge,
	sandbox.CodeInvalid:  {Reason: "that is not a valid path, or not the right kind of file, such as a folder where a file is wanted"},
}

// Error turns a sandbox's error into one that the agent's loop understands: a refusal for the model to read, or the
// end of the sandbox.
func Error(err error) error {
	if _, unready := errors.AsType[*workspace.StartError](err); unready {
		return errors.Join(agent.ErrSandboxBroken, err)
	}
	if failure.FilledDisk(err) {
		return errors.Join(agent.ErrStopped, agent.ErrSandboxBroken, err) // so that the call is not made again
	}
	code := sandbox.CodeOf(err)
	if refusal, ok := refusals[code]; ok {
		return refusal
	}
	if code == sandbox.CodeBroken || code == sandbox.CodeClosed || code == sandbox.CodeLimit {
		return errors.Join(agent.ErrSandboxBroken, err)
	}
	return err
}
