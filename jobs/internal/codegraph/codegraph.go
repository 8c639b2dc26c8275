// Package codegraph tells the agent who defines, uses and calls what.
//
// The server never parses code, nor holds a graph: it passes indexes between the blob store and Errand's own program
// in a sandbox. An [Indexer] makes the index of a mainline commit in a sandbox of its own. A job's [Tool] starts from
// a copy of the newest one and brings that up to date with the job's files, and nothing of the copy ever comes back.
package codegraph

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/sandbox"
)

// RunErrand runs Errand's own program in a sandbox, with the command's Args after its name.
type RunErrand func(context.Context, sandbox.Command) (sandbox.Result, error)

// failure is a verb that ran and did not succeed.
type failure struct {
	verb      string
	result    sandbox.Result
	complaint string
}

func (f *failure) Error() string {
	return fmt.Sprintf("errand %s %s %s: %s", index.Command, f.verb, f.ending(), f.complaint)
}

// ending holds none of the sandbox's own words.
func (f *failure) ending() string {
	switch {
	case f.result.TimedOut:
		return "ran out of time"
	case f.result.Limit != "":
		return "reached the sandbox's limit on " + string(f.result.Limit)
	}
	return fmt.Sprintf("ended with status %d", f.result.ExitCode)
}

func (run RunErrand) verb(ctx context.Context, verb string, command sandbox.Command) error {
	complaints := &firstBytes{room: 2 << 10}
	command.Args, command.Stderr = []string{index.Command, verb}, complaints
	result, err := run(ctx, command)
	if err == nil && result.ExitCode != 0 {
		return &failure{verb, result, strings.TrimSpace(complaints.kept.String())}
	}
	return err
}

// firstBytes drops what it has no room for.
type firstBytes struct {
	kept bytes.Buffer
	room int
}

func (f *firstBytes) Write(p []byte) (int, error) {
	f.kept.Write(p[:min(len(p), f.room-f.kept.Len())])
	return len(p), nil
}

// limited fails rather than take more than it has room for.
type limited struct {
	w    io.Writer
	room int64
}

func (l *limited) Write(p []byte) (int, error) {
	if l.room -= int64(len(p)); l.room < 0 {
		return 0, fmt.Errorf("the index is over %d MiB", maxIndexBytes>>20)
	}
	return l.w.Write(p)
}
