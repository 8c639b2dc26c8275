package workspace

import (
	"context"

	"github.com/errand-bot/errand/sandbox"
)

// Attend runs a person's command in the worktree, or with none a shell, under the agent's egress. What it prints is
// for them alone, and goes to no log.
func (a *Agent) Attend(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	if err := a.Start(ctx); err != nil {
		return sandbox.Result{}, err
	}
	if len(command.Args) == 0 {
		// The start-up files are the agent's to write.
		command.Args = []string{"bash", "--noprofile", "--norc"}
		command.Env = append(command.Env, "HISTFILE=/dev/null", `PS1=(errand) \w \$ `)
		if _, err := a.box.LookPath(ctx, "bash"); sandbox.IsCode(err, sandbox.CodeNoProgram) {
			command.Args = []string{"sh"}
			command.Env = append(command.Env, "PS1=(errand) $ ")
		}
	}
	route, err := a.openRoute(ctx, "person", a.factory.withGrants(a.source.Policy.Agent.Egress))
	if err != nil {
		return sandbox.Result{}, err
	}
	defer route.close()
	command.Env = append(a.factory.environment(route.env, nil), command.Env...)
	return a.box.Run(ctx, command)
}
