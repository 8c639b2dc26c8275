package bench

import (
	"bytes"
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/policy"
)

// stepOrPlain runs a step, and goes over to the command's plain form if the program cannot write SARIF.
func (e *execution) stepOrPlain(ctx context.Context, invocation policy.Invocation) error {
	if !e.plain {
		before := e.result
		if err := e.step(ctx, invocation); err != nil || !e.lacksSARIF() {
			return err
		}
		fmt.Fprintln(e.log, "[this build cannot write SARIF, so its plain diagnostics are read instead]")
		before.Duration = e.result.Duration
		e.result, e.plain = before, true
	}
	invocation.Args, invocation.Stream = invocation.Plain, policy.Stderr
	first := len(e.result.Reports)
	err := e.step(ctx, invocation)
	for i := first; i < len(e.result.Reports); i++ {
		e.result.Reports[i].Plain, e.result.Reports[i].Failed = true, e.lastExitCode() != 0
	}
	return err
}

func (e *execution) lacksSARIF() bool {
	sign := e.command.PlainWhen
	return sign != "" && e.result.Status == Ran && e.lastExitCode() != 0 && bytes.Contains(e.log.bytes(), []byte(sign))
}

func (e *execution) lastExitCode() int { return e.result.Steps[len(e.result.Steps)-1].ExitCode }
