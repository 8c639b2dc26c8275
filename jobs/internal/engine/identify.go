package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
)

var versionNumber = regexp.MustCompile(`\d+\.\d+(?:[.+-]?\w+)*`)

// identify makes sure that the program runs, and reports its version. An ACP agent gives its own once it has started.
func (r *run) identify(ctx context.Context) error {
	program := r.Program.Run[0]
	if _, err := r.Sandbox.LookPath(ctx, program); sandbox.IsCode(err, sandbox.CodeNoProgram) {
		install := "Install it"
		if r.Program.Install != "" {
			install += " (`" + r.Program.Install + "`)"
		}
		return &Error{
			What:   fmt.Sprintf("The engine %s needs the program %s, which is not in the sandbox.", r.Name, program),
			Advice: install + " on Errand's PATH, in a folder of `sandbox.toolchains` or in the sandbox's image, and restart Errand.",
		}
	} else if err != nil || r.Name == settings.EngineACP {
		return err
	}
	output := &capped.Tail{Max: tailBytes}
	result, err := r.Sandbox.Run(ctx, sandbox.Command{
		Args: slices.Concat(r.Program.Run, []string{"--version"}), Env: []string{copilotCache},
		Stdout: output, Timeout: 2 * time.Minute, Stderr: output,
	})
	if err != nil {
		return err
	}
	version := versionNumber.FindString(lastWords(output))
	if result.ExitCode != 0 || version == "" {
		return &Error{
			What:   fmt.Sprintf("The program %s does not run in the sandbox.", program),
			Advice: "The operator should run `errand doctor`.", Output: lastWords(output),
		}
	}
	return r.identified(ctx, "", version)
}

func (r *run) identified(ctx context.Context, program, version string) error {
	const most = 80
	program, version = plaintext.OneLine(plaintext.ClipMiddle(program, most)), plaintext.OneLine(plaintext.ClipMiddle(version, most))
	r.journal.logf("The engine is %s.", plaintext.OneLine(r.Name+" "+program+" "+version))
	if r.Identified == nil {
		return nil
	}
	return r.Identified(ctx, program, version)
}
