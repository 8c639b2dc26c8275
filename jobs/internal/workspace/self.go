package workspace

import (
	"context"

	"github.com/errand-bot/errand/sandbox"
)

// RunErrand runs Errand's own program in the sandbox, with no egress. The command's Args are what follows its name.
func (w *Workspace) RunErrand(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if err := w.Start(ctx); err != nil {
		return sandbox.Result{}, err
	}
	command.Args = append([]string{w.box.GuestPath()}, command.Args...)
	return w.box.Run(ctx, command)
}
