// Package codegraph tells the agent who defines, uses and calls what.
//
// The server never parses code, nor holds a graph: it passes indexes between the blob store and Errand's own program
// in a sandbox. An [Indexer] makes the index of a mainline commit in a sandbox of its own. A job's [Tool] starts from
// a copy of the newest one and brings that up to date with the job's files, and nothing of the copy ever comes back.
package codegraph

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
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

// ending says how the verb ended. It quotes nothing from the sandbox, so the model can be told it as trusted text.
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
	complaints := &capped.Head{}
	command.Args = []string{index.Command, verb}
	command.Stderr = complaints
	result, err := run(ctx, command)
	if err == nil && result.ExitCode != 0 {
		return &failure{verb, result, complaints.String()}
	}
	return err
}
