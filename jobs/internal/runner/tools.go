package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// tools is the shift's bench as the agent uses it.
type tools struct{ *shift }

// commandName tells apart the catalogs of a job's repositories.
func (s *shift) commandName(work int, command policy.Command) string {
	if work == 0 {
		return command.Name
	}
	return s.sites[work].repo.String() + ":" + command.Name
}

func (t tools) Shell(ctx context.Context, command string) (agent.Result, error) {
	result, err := t.bench.Shell(ctx, command)
	if err != nil {
		return agent.Result{}, toolError(err)
	}
	return forAgent(result, result.LogText())
}

func (t tools) Run(ctx context.Context, name string, paths []string) (agent.Result, error) {
	for i, site := range t.sites {
		for _, command := range site.policy.Commands {
			if t.commandName(i, command) != name {
				continue
			}
			command.Timeout = min(command.Timeout, t.Limits.CommandTime)
			result, err := t.bench.Checkouts()[i].Run(ctx, command, bench.Options{Paths: paths})
			if err != nil {
				return agent.Result{}, toolError(err)
			}
			if result.Status == bench.Refused {
				return agent.Result{}, &agent.RefusedError{Reason: result.Detail}
			}
			return forAgent(result, checks.Summary(command, result, t.Redactor)+"\n\n"+result.LogText())
		}
	}
	return agent.Result{}, &agent.RefusedError{Reason: "the catalog has no command of that name"}
}

func (t tools) Read(ctx context.Context, path string) ([]byte, error) {
	content, err := t.bench.ReadFile(ctx, path)
	return content, toolError(err)
}

func (t tools) Write(ctx context.Context, path string, content []byte) error {
	return toolError(t.bench.WriteFile(ctx, path, content))
}

func (t tools) List(ctx context.Context, dir string) ([]string, error) {
	files, err := t.bench.List(ctx, dir)
	return files, toolError(err)
}

func (t tools) Remove(ctx context.Context, path string) error {
	return toolError(t.bench.RemoveFile(ctx, path))
}

func forAgent(result bench.Result, output string) (agent.Result, error) {
	if result.Limit == sandbox.Disk {
		// The disk is only polled, so every further command could overshoot it again. Each such chance is a repair round.
		return agent.Result{}, toolError(&sandbox.Error{Code: sandbox.CodeLimit, Op: "run", Limit: sandbox.Disk})
	}
	note := result.Detail
	if len(result.Blocked) > 0 {
		note += fmt.Sprintf(" The network policy blocked %s.", strings.Join(result.Blocked[:min(len(result.Blocked), 5)], ", "))
	}
	return agent.Result{Output: output, ExitCode: result.ExitCode, TimedOut: result.Status == bench.TimedOut, Note: strings.TrimSpace(note)}, nil
}

// refusals are the sandbox's errors that the agent can put right, in fixed words.
var refusals = map[sandbox.Code]string{
	sandbox.CodeNotFound: "there is no such file or folder",
	sandbox.CodeOutside:  "that path leads outside the workspace and the home folder",
	sandbox.CodeTooLarge: "that is too large to read whole",
	sandbox.CodeInvalid:  "that is not a valid path, or not the right kind of file",
}

func toolError(err error) error {
	if _, unready := errors.AsType[*bench.StartError](err); unready {
		return errors.Join(agent.ErrBenchBroken, err)
	}
	if filledDisk(err) {
		return errors.Join(agent.ErrStopped, agent.ErrBenchBroken, err) // so that the call is not made again
	}
	code := sandbox.CodeOf(err)
	if reason, ok := refusals[code]; ok {
		return &agent.RefusedError{Reason: reason}
	}
	if code == sandbox.CodeBroken || code == sandbox.CodeClosed || code == sandbox.CodeLimit {
		return errors.Join(agent.ErrBenchBroken, err)
	}
	return err
}
