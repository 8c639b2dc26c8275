package agent

import (
	"context"
	"errors"
	"time"

	"github.com/errand-bot/errand/jobs/textsearch"
)

// Workspace is the sandbox as the agent's tools use it. Paths are as the model wrote them: relative to /workspace, or
// absolute. The workspace decides which are safe. Read, ReadFrom, Search, List and Keep may run beside one another.
//
// A method's error is treated by its type:
//   - a [*RefusedError] is passed on to the model in words;
//   - one that wraps [ErrSandboxBroken] ends the run with that error;
//   - any other goes to the log, and the model gets a fixed sentence. The third in a row counts as a broken workspace.
type Workspace interface {
	// Shell runs a command. A timeout of zero is the operator's limit.
	Shell(ctx context.Context, command string, timeout time.Duration) (Result, error)
	// Start leaves a command running. Look waits for it to end, or ends it, and returns what is new.
	Start(ctx context.Context, command string) (id int, err error)
	Look(ctx context.Context, id int, wait time.Duration, stop bool) (Result, error)
	// Run runs a command of the catalog.
	Run(ctx context.Context, name string, paths []string) (Result, error)
	// Keep saves output outside the repository, and returns a path that Read accepts.
	Keep(ctx context.Context, output string) (string, error)

	// Read returns a whole file, or fails with [ErrTooLarge]. ReadFrom returns a part of any, from a line on.
	Read(ctx context.Context, path string) ([]byte, error)
	ReadFrom(ctx context.Context, path string, line, maxBytes int) ([]byte, error)
	Search(ctx context.Context, query textsearch.Query) (textsearch.Answer, error)
	// Write creates missing folders, and keeps the mode of a file that exists.
	Write(ctx context.Context, path string, content []byte) error
	// List returns the files at any depth under a folder ("." for all), as paths that Read accepts.
	List(ctx context.Context, dir string) ([]string, error)
	Remove(ctx context.Context, path string) error
}

// Result is how a command ended.
type Result struct {
	Output string // shown to the model clipped, and marked as untrusted
	// Full is all that the command printed, if Output is only a digest of that.
	Full     string
	ExitCode int
	TimedOut bool
	// RunningFor is set, in place of an exit code, for a command that has not ended.
	RunningFor time.Duration
	// Note is the server's own remark, such as that a host was blocked. It is shown as trusted.
	Note string
}

// ErrSandboxBroken marks a sandbox that can no longer be reached.
var ErrSandboxBroken = errors.New("the sandbox is broken")

// RefusedError is a refusal that the model can put right: no such file, an unsafe path, an unknown command.
type RefusedError struct {
	Reason string
	// Data, if there is any, follows the reason as untrusted text.
	Data string
}

func (e *RefusedError) Error() string { return e.Reason }

// ErrTooLarge refuses a file or a folder that is too large to fetch whole.
var ErrTooLarge = &RefusedError{Reason: "that is too large for this tool"}
