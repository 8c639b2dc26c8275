package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	// maxOutput is how many bytes of a command's output the model sees.
	maxOutput = 20_000
	// firstLook is how long a command in the background is watched, so that one which cannot start is seen at once.
	firstLook = time.Second
)

// sandboxTools has the tools that work in the sandbox.
type sandboxTools struct{ ws Workspace }

func (s sandboxTools) shellTools() []Tool {
	return []Tool{
		NewTool("bash", "Run a shell command in the sandbox. Each call is a new shell that starts in /workspace, with no "+
			"terminal and no input: directories and variables do not carry over. Long output loses its middle, and is saved "+
			"whole in a file that the result names.", s.bash).Writing(),
		NewTool("bash_output", "Get what a background command has printed since you last looked, and how it ended if it has.",
			s.look).Writing(),
	}
}

type bashArgs struct {
	Command    string  `json:"command" jsonschema:"The command line."`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"Seconds after which it is stopped. By default, and at most, the workspace's limit."`
	Background bool    `json:"background,omitempty" jsonschema:"Leave it running, with no timeout, until you finish or ask: for a server or a long build."`
}

func (s sandboxTools) bash(ctx context.Context, args bashArgs) (Reply, error) {
	if isBlank(args.Command) {
		return Reply{}, malformedError("The command is empty.")
	}
	if !args.Background {
		result, err := s.ws.Shell(ctx, args.Command, seconds(args.Timeout))
		if result.TimedOut {
			result.Note += " If it needs longer, run it with background."
		}
		return s.report(ctx, result, err)
	}
	id, err := s.ws.Start(ctx, args.Command)
	if err != nil {
		return Reply{}, err
	}
	return s.look(ctx, lookArgs{ID: id, Wait: firstLook.Seconds()})
}

type lookArgs struct {
	ID   int     `json:"id" jsonschema:"The number that bash gave it."`
	Wait float64 `json:"wait,omitempty" jsonschema:"First wait up to this many seconds for it to end."`
	Stop bool    `json:"stop,omitempty" jsonschema:"End it."`
}

func (s sandboxTools) look(ctx context.Context, args lookArgs) (Reply, error) {
	result, err := s.ws.Look(ctx, args.ID, seconds(args.Wait), args.Stop)
	if err != nil || result.RunningFor == 0 {
		return s.report(ctx, result, err)
	}
	heading := fmt.Sprintf("Still running after %s. Use bash_output with id %d.", result.RunningFor.Round(time.Second), args.ID)
	return s.showOutput(ctx, heading, result)
}

// seconds bounds a model's number to what a duration can hold.
func seconds(n float64) time.Duration {
	const year = 365 * 24 * 60 * 60
	return time.Duration(min(max(n, 0), year) * float64(time.Second))
}

func (s sandboxTools) commandTool() Tool {
	type args struct {
		Name  string   `json:"name" jsonschema:"The command's name."`
		Paths []string `json:"paths,omitempty" jsonschema:"Files in the workspace, for a command that takes paths."`
	}
	const description = "Run one of the repository's named commands, listed in the description of the workspace. It runs " +
		"with its own fixed arguments and network access, as it does in Errand's checks. Tests come back as counts and failures."
	return NewTool("run_command", description, func(ctx context.Context, args args) (Reply, error) {
		result, err := s.ws.Run(ctx, args.Name, args.Paths)
		return s.report(ctx, result, err)
	}).Writing()
}

func (s sandboxTools) report(ctx context.Context, result Result, err error) (Reply, error) {
	if err != nil {
		return Reply{}, err
	}
	heading := fmt.Sprintf("Exit code %d.", result.ExitCode)
	if result.TimedOut {
		heading = timedOut
	}
	if result.Note != "" {
		heading += "\n" + plaintext.OneLine(plaintext.Printable(result.Note))
	}
	return s.showOutput(ctx, heading, result)
}

// showOutput shows as much of some output as fits, and says where all of it is if that is more.
func (s sandboxTools) showOutput(ctx context.Context, heading string, result Result) (Reply, error) {
	if len(result.Output) > maxOutput || result.Full != "" {
		// One NUL would have the file tools take it all for binary.
		switch file, err := s.ws.Keep(ctx, plaintext.Printable(cmp.Or(result.Full, result.Output))); {
		case err == nil:
			heading += "\nThe whole output is in " + file
		case ctx.Err() != nil || errors.Is(err, ErrSandboxBroken):
			return Reply{}, err
		default: // the command has run, so its result counts all the same
			heading += "\nThe whole output could not be saved."
		}
	}
	return fromSandbox(heading, plaintext.ClipMiddle(result.Output, maxOutput)), nil
}
