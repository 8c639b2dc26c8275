package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// maxOutput is how many bytes of a command's output the model sees.
const maxOutput = 20_000

var bashTool = tool{
	name: "bash",
	description: "Run a shell command in the sandbox. Each call is a new shell that starts in /workspace, with no " +
		"terminal and no input: directories and variables do not carry over, and a background process lasts until you stop. " +
		"Long output loses its middle, so filter it or send it to a file under /tmp.",
	parameters: objectOf(textField("command", "The command line.")),
	writes:     true,
	work: inWorkspace(func(ctx context.Context, ws Workspace, args struct{ Command string }) (string, error) {
		if strings.TrimSpace(args.Command) == "" {
			return "", malformedError("The command is empty.")
		}
		return report(ws.Shell(ctx, args.Command))
	}),
}

type commandArgs struct {
	Name  string
	Paths []string
}

var commandTool = tool{
	name: "run_command",
	description: "Run one of the repository's named commands, listed in the description of the workspace. It runs " +
		"with its own fixed arguments and network access, as it does in Errand's checks.",
	parameters: objectOf(
		textField("name", "The command's name."),
		optional(listField("paths", "Files in the workspace, for a command that takes paths.", schema{Type: "string"})),
	),
	writes: true,
	work: inWorkspace(func(ctx context.Context, ws Workspace, args commandArgs) (string, error) {
		return report(ws.Run(ctx, args.Name, args.Paths))
	}),
}

func report(result Result, err error) (string, error) {
	if err != nil {
		return "", err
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
