package agent

import (
	"context"
	"errors"
)

// Workspace is the sandbox as the agent's tools use it. Paths are as the model wrote them: relative to /workspace, or
// absolute. The workspace decides which are safe.
//
// A method's error is treated by its type:
//   - a [*RefusedError] is passed on to the model in words;
//   - one that wraps [ErrSandboxBroken] ends the run with that error;
//   - any other goes to the log, and the model gets a fixed sentence. The third in a row counts as a broken workspace.
type Workspace interface {
	Shell(ctx context.Context, command string) (Result, error)
	// Run runs a command of the catalog.
	Run(ctx context.Context, name string, paths []string) (Result, error)
	Read(ctx context.Context, path string) ([]byte, error)
	// Write creates missing folders, and keeps the mode of a file that exists.
	Write(ctx context.Context, path string, content []byte) error
	// List returns the files at any depth under a folder ("." for all), as paths that Read accepts.
	List(ctx context.Context, dir string) ([]string, error)
	Remove(ctx context.Context, path string) error
}

// Result is how a command ended.
type Result struct {
	Output   string // shown to the model clipped, and marked as untrusted
	ExitCode int
	TimedOut bool
	// Note is the server's own remark, such as that a host was blocked. It is shown as trusted.
	Note string
}

// ErrSandboxBroken marks a sandbox that can no longer be reached.
var ErrSandboxBroken = errors.New("the sandbox is broken")

// RefusedError is a refusal that the model can put right: no such file, an unsafe path, an unknown command.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }
