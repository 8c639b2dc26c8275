// Package tool is the agent's sandbox as the agent uses it: the shell, the catalog's commands and the files.
//
// Each further tool is a package below this one, with a function Offer that takes only what the tool needs and returns
// nothing to a job that may not have it. A call can run beside a save, which replaces the run's record, so a tool
// copies what it needs of the job when it is offered.
package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

type tools struct {
	run       *stage.Run
	workspace *workspace.Agent
	repos     []*clone.Repo
}

// Workspace returns the tools that every engine has. The repositories are in the order of the workspace's checkouts.
func Workspace(r *stage.Run, b *workspace.Agent, repos []*clone.Repo) agent.Workspace {
	return tools{r, b, repos}
}

// CommandName tells apart the catalogs of a job's repositories. The command is one of the ith's.
func CommandName(repos []*clone.Repo, i int, command policy.Command) string {
	if i == 0 {
		return command.Name
	}
	return repos[i].String() + ":" + command.Name
}

func (t tools) Shell(ctx context.Context, command string) (agent.Result, error) {
	result, err := t.workspace.Shell(ctx, command)
	if err != nil {
		return agent.Result{}, Error(err)
	}
	return forAgent(result, result.LogText())
}

func (t tools) Run(ctx context.Context, name string, paths []string) (agent.Result, error) {
	for i, repo := range t.repos {
		for _, command := range repo.Policy.Commands {
			if CommandName(t.repos, i, command) != name {
				continue
			}
			command.Timeout = min(command.Timeout, t.run.Limits.CommandTime)
			result, err := t.workspace.Checkouts()[i].Run(ctx, command, paths...)
			if err != nil {
				return agent.Result{}, Error(err)
			}
			if result.Status == workspace.Refused {
				return agent.Result{}, &agent.RefusedError{Reason: result.Detail}
			}
			return forAgent(result, checks.Summary(command, result, t.run.Redactor)+"\n\n"+result.LogText())
		}
	}
	return agent.Result{}, &agent.RefusedError{Reason: "the catalog has no command of that name"}
}

func (t tools) Read(ctx context.Context, path string) ([]byte, error) {
	content, err := t.workspace.ReadFile(ctx, path)
	return content, Error(err)
}

func (t tools) Write(ctx context.Context, path string, content []byte) error {
	return Error(t.workspace.WriteFile(ctx, path, content))
}

func (t tools) List(ctx context.Context, dir string) ([]string, error) {
	files, err := t.workspace.List(ctx, dir)
	return files, Error(err)
}

func (t tools) Remove(ctx context.Context, path string) error {
	return Error(t.workspace.RemoveFile(ctx, path))
}

func forAgent(result workspace.Result, output string) (agent.Result, error) {
	if result.Limit == sandbox.Disk {
		// The disk is only polled, so every further command could overshoot it again. Each such chance is a repair round.
		return agent.Result{}, Error(&sandbox.Error{Code: sandbox.CodeLimit, Op: "run", Limit: sandbox.Disk})
	}
	note := result.Detail
	if len(result.Blocked) > 0 {
		note += fmt.Sprintf(" The network policy blocked %s.", strings.Join(result.Blocked[:min(len(result.Blocked), 5)], ", "))
	}
	return agent.Result{Output: output, ExitCode: result.ExitCode, TimedOut: result.Status == workspace.TimedOut, Note: strings.TrimSpace(note)}, nil
}

// refusals are the sandbox's errors that the agent can put right, in fixed words.
var refusals = map[sandbox.Code]string{
	sandbox.CodeNotFound: "there is no such file or folder",
	sandbox.CodeOutside:  "that path leads outside the workspace and the home folder",
	sandbox.CodeTooLarge: "that is too large to read whole",
	sandbox.CodeInvalid:  "that is not a valid path, or not the right kind of file",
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
	if reason, ok := refusals[code]; ok {
		return &agent.RefusedError{Reason: reason}
	}
	if code == sandbox.CodeBroken || code == sandbox.CodeClosed || code == sandbox.CodeLimit {
		return errors.Join(agent.ErrSandboxBroken, err)
	}
	return err
}
