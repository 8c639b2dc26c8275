package tool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// maxBackground bounds the commands in the background, since the server holds the unread output of each.
const maxBackground = 8

// CommandName tells apart the catalogs of a job's repositories. The command is one of the ith's.
func CommandName(repos []*clone.Repo, i int, command policy.Command) string {
	if i == 0 {
		return command.Name
	}
	return repos[i].String() + ":" + command.Name
}

func (t *tools) Shell(ctx context.Context, command string, timeout time.Duration) (agent.Result, error) {
	result, err := t.workspace.Shell(ctx, command, timeout)
	if err != nil {
		return agent.Result{}, Error(err)
	}
	return t.ofScript(result)
}

func (t *tools) Start(ctx context.Context, command string) (id int, _ error) {
	if len(t.background) == maxBackground {
		return 0, &agent.RefusedError{Reason: "too many commands are in the background; stop one with bash_output. " + t.listBackground()}
	}
	started, err := t.workspace.StartShell(ctx, command)
	if err != nil {
		return 0, Error(err)
	}
	t.lastID++
	t.background[t.lastID] = started
	return t.lastID, nil
}

func (t *tools) Look(ctx context.Context, id int, wait time.Duration, stop bool) (agent.Result, error) {
	command := t.background[id]
	if command == nil {
		return agent.Result{}, &agent.RefusedError{Reason: "no command of that id is in the background: you have seen its end, " +
			"or it was ended when your work last stopped. " + t.listBackground()}
	}
	if limit := t.run.Limits.CommandTime; limit > 0 {
		wait = min(wait, limit)
	}
	patience := time.After(wait)
	if stop {
		command.Stop()
		patience = nil // the sandbox kills what does not end by itself
	}
	select {
	case <-command.Done():
	case <-patience:
	case <-ctx.Done():
		return agent.Result{}, ctx.Err()
	}
	result, ended, err := command.Look()
	if !ended {
		return agent.Result{Output: result.LogText(), RunningFor: time.Since(command.Began)}, nil
	}
	delete(t.background, id)
	if err != nil {
		return agent.Result{}, Error(err)
	}
	return t.ofScript(result)
}

func (t *tools) listBackground() string {
	if len(t.background) == 0 {
		return "There are none."
	}
	return fmt.Sprintf("The ids are %v.", slices.Sorted(maps.Keys(t.background)))
}

func (t *tools) Run(ctx context.Context, name string, paths []string) (agent.Result, error) {
	var names []string
	for i, repo := range t.repos {
		for _, command := range repo.Policy.Commands {
			if other := CommandName(t.repos, i, command); other != name {
				names = append(names, other)
				continue
			}
			command = checks.Reporting(command)
			command.Timeout = min(command.Timeout, t.run.Limits.CommandTime)
			if t.run.Job.Backtest != nil {
				command.Egress = repo.Policy.Agent.Egress // the agent's own code runs in it
			}
			result, err := t.workspace.Checkouts()[i].Run(ctx, command, paths...)
			if err != nil {
				return agent.Result{}, Error(err)
			}
			if result.Status == workspace.Refused {
				return agent.Result{}, &agent.RefusedError{Reason: result.Detail}
			}
			digest, whole := checks.Digest(command, result, t.run.Redactor)
			return forAgent(result, digest, whole)
		}
	}
	return agent.Result{}, &agent.RefusedError{Reason: "the catalog has no command of that name, but only " + strings.Join(names, ", ")}
}

func (t *tools) ofScript(result workspace.Result) (agent.Result, error) {
	digest, whole := checks.DigestOfScript(result, t.run.Redactor)
	return forAgent(result, digest, whole)
}

// forAgent gives the agent a result, with output that has the whole log in it or does not.
func forAgent(result workspace.Result, output string, whole bool) (agent.Result, error) {
	if result.Limit == sandbox.Disk {
		// The disk is only polled, so every further command could overshoot it again. Each such chance is a repair round.
		return agent.Result{}, Error(&sandbox.Error{Code: sandbox.CodeLimit, Op: "run", Limit: sandbox.Disk})
	}
	told := agent.Result{Output: output, ExitCode: result.ExitCode, TimedOut: result.Status == workspace.TimedOut}
	if result.Detail != "" {
		told.Note = result.Detail + "."
	}
	if len(result.Blocked) > 0 {
		told.Note += fmt.Sprintf(" The network policy blocked %s.", strings.Join(result.Blocked[:min(len(result.Blocked), 5)], ", "))
	}
	if !whole {
		told.Full = result.LogText()
	}
	return told, nil
}
