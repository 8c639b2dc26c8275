package workspace

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// stepOrFallback runs a step. If that fails in a way for which a built-in entry has a fallback, the attempt is
// forgotten but for its log and its time, and this step and all later ones are run the other way.
func (e *execution) stepOrFallback(ctx context.Context, invocation policy.Invocation) error {
	if e.fallback == nil {
		before := e.result
		if err := e.step(ctx, invocation); err != nil {
			return err
		}
		e.fallback = e.askForFallback()
		if e.fallback == nil {
			return nil
		}
		fmt.Fprintf(e.log, "[%s]\n", e.fallback.Reason)
		before.Duration = e.result.Duration
		e.result = before
	}
	return e.step(ctx, e.fallback.Rewrite(invocation))
}

func (e *execution) askForFallback() *ecosystem.Fallback {
	ask := known.Builtin(e.command).Fallback
	if ask == nil || e.result.Status != Ran || e.result.Steps[len(e.result.Steps)-1].ExitCode == 0 {
		return nil
	}
	return ask(e.log.bytes())
}
