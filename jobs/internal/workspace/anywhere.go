package workspace

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

// The sandbox's file calls keep to the workspace and the home folder. An agent that has a shell can reach further with
// that, so its file tools then do the same, through these scripts.
const (
	readLines = `[ -e "$1" ] || exit 90; [ -f "$1" ] || exit 91; [ -r "$1" ] || exit 92; tail -n "+$2" <"$1" | head -c "$3"`
	writeAll  = `[ ! -e "$1" ] || [ -f "$1" ] || exit 91; mkdir -p -- "$(dirname -- "$1")" && cat >"$1" || exit 92`
)

var scriptRefusals = map[int]sandbox.Code{90: sandbox.CodeNotFound, 91: sandbox.CodeInvalid, 92: sandbox.CodeOutside}

// HasShell reports whether every repository lets the agent have one.
func (a *Agent) HasShell() bool {
	return !slices.ContainsFunc(a.checkouts, func(c *Checkout) bool { return !c.source.Policy.Agent.Shell })
}

// ReadAnywhere is [Agent.ReadFile] for any file that the agent's shell could read.
func (a *Agent) ReadAnywhere(ctx context.Context, name string) ([]byte, error) {
	content, err := a.ReadFile(ctx, name)
	if !sandbox.IsCode(err, sandbox.CodeOutside) || !a.HasShell() {
		return content, err
	}
	content, err = a.ReadFrom(ctx, name, 1, maxFileBytes+1)
	if len(content) > maxFileBytes {
		return nil, sandbox.Errorf(sandbox.CodeTooLarge, "read", "%s has more than %d bytes", name, maxFileBytes)
	}
	return content, err
}

// ReadFrom returns at most maxBytes of a file of any size, from a line on. The first line is 1.
func (a *Agent) ReadFrom(ctx context.Context, name string, line, maxBytes int) ([]byte, error) {
	if err := a.CheckReadable(ctx, name); err != nil {
		return nil, err
	}
	content := &capped.Head{Max: maxBytes}
	err := a.onFile(ctx, "read", sandbox.Command{Stdout: content}, readLines, name, fmt.Sprint(line), fmt.Sprint(maxBytes))
	return content.Bytes(), err
}

// WriteAnywhere is [Agent.WriteFile] for any file that the agent's shell could write.
func (a *Agent) WriteAnywhere(ctx context.Context, name string, content []byte) error {
	err := a.WriteFile(ctx, name, content)
	if !sandbox.IsCode(err, sandbox.CodeOutside) || !a.HasShell() {
		return err
	}
	return a.onFile(ctx, "write", sandbox.Command{Stdin: bytes.NewReader(content)}, writeAll, name)
}

// CheckReadable refuses a file or folder that is missing from the workspace, or that the agent may not look at.
func (a *Agent) CheckReadable(ctx context.Context, name string) error {
	if err := a.Start(ctx); err != nil {
		return err
	}
	// Of the file calls, only a read follows a link at the end of the path.
	_, err := a.box.ReadFile(ctx, name, 0)
	if code := sandbox.CodeOf(err); code == sandbox.CodeTooLarge || code == sandbox.CodeInvalid || code == sandbox.CodeOutside && a.HasShell() {
		return nil
	}
	return err
}

func (a *Agent) onFile(ctx context.Context, op string, command sandbox.Command, script, name string, args ...string) error {
	var complaints capped.Head
	command.Args = append([]string{"sh", "-c", script, "errand", name}, args...)
	command.Stderr = &complaints
	command.Timeout = a.factory.config.ShellTimeout
	result, err := a.box.Run(ctx, command)
	code, refused := scriptRefusals[result.ExitCode]
	switch {
	case err != nil || result.ExitCode == 0:
		return err
	case result.Limit == sandbox.Disk:
		return &sandbox.Error{Code: sandbox.CodeLimit, Op: op, Limit: result.Limit}
	case !refused:
		code = sandbox.CodeFailed
	}
	return sandbox.Errorf(code, op, "%s: exit code %d: %s", name, result.ExitCode, &complaints)
}
