package bench

import (
	"context"

	"github.com/errand-bot/errand/sandbox"
)

// RunErrand runs Errand's own program in the sandbox, with no egress. The command's Args are what follows its name.
func (b *Bench) RunErrand(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if err := b.Start(ctx); err != nil {
		return sandbox.Result{}, err
	}
	command.Args = append([]string{b.box.GuestPath()}, command.Args...)
	return b.box.Run(ctx, command)
}
