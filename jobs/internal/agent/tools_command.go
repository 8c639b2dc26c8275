package agent

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// maxOutput is how many bytes of a command's output the model sees.
const maxOutput = 20_000

// sandboxTools has the tools that work in the sandbox.
type sandboxTools struct{ ws Workspace }

func (s sandboxTools) bashTool() Tool {
	type args struct {
		Command string `json:"command" jsonschema:"The command line."`
	}
	const description = "Run a shell command in the sandbox. Each call is a new shell that starts in /workspace, with no " +
		"terminal and no input: directories and variables do not carry over, and a background process lasts until you stop. " +
		"Long output loses its middle, so filter it or send it to a file under /tmp."
	return NewTool("bash", description, func(ctx context.Context, args args) (Reply, error) {
		if isBlank(args.Command) {
			return Reply{}, malformedError("The command is empty.")
		}
		return report(s.ws.Shell(ctx, args.Command))
	}).Writing()
}

func (s sandboxTools) commandTool() Tool {
	type args struct {
		Name  string   `json:"name" jsonschema:"The command's name."`
		Paths []string `json:"paths,omitempty" jsonschema:"Files in the workspace, for a command that takes paths."`
	}
	const description = "Run one of the repository's named commands, listed in the description of the workspace. It runs " +
		"with its own fixed arguments and network access, as it does in Errand's checks."
	return NewTool("run_command", description, func(ctx context.Context, args args) (Reply, error) {
		return report(s.ws.Run(ctx, args.Name, args.Paths))
	}).Writing()
}

func report(result Result, err error) (Reply, error) {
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
	return fromSandbox(heading, plaintext.ClipMiddle(result.Output, maxOutput)), nil
}
