package bench

import (
	"context"

	"github.com/errand-bot/errand/sandbox"
)

// Attend runs a person's command in the worktree, or with none a shell, under the agent's egress. What it prints is
// for them alone, and goes to no log.
func (b *Bench) Attend(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if err := b.Start(ctx); err != nil {
		return sandbox.Result{}, err
	}
	if len(command.Args) == 0 {
		// The start-up files are the agent's to write.
		command.Args = []string{"bash", "--noprofile", "--norc"}
		command.Env = append(command.Env, "HISTFILE=/dev/null", `PS1=(errand) \w \$ `)
		if _, err := b.box.LookPath(ctx, "bash"); sandbox.IsCode(err, sandbox.CodeNoProgram) {
			command.Args, command.Env = []string{"sh"}, append(command.Env, "PS1=(errand) $ ")
		}
	}
	declared, err := b.factory.withGrants(b.source.Policy.Agent.Egress)
	if err != nil {
		return sandbox.Result{}, err
	}
	route, err := b.openRoute(ctx, "person", declared)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer route.close()
	command.Env = append(b.factory.environment(route.env, nil), command.Env...)
	return b.box.Run(ctx, command)
}
