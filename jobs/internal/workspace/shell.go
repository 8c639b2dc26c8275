package workspace

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// maxInlineScript is well under the kernel's limit for one argument.
const maxInlineScript = 100 << 10

// Shell runs the agent's script in /workspace, with the agent's egress and the hosts granted since.
func (a *Agent) Shell(ctx context.Context, script string) (Result, error) {
	for _, c := range a.checkouts {
		if !c.source.Policy.Agent.Shell {
			return a.refuse("shell", "the shell is turned off; use the catalog and the file tools"), nil
		}
	}
	if strings.Contains(script, "\x00") {
		return a.refuse("shell", "a script cannot hold a NUL byte"), nil
	}
	if err := a.Start(ctx); err != nil {
		return Result{}, err
	}
	args := []string{"bash", "-c", script}
	if _, err := a.box.LookPath(ctx, "bash"); sandbox.IsCode(err, sandbox.CodeNoProgram) {
		args[0] = "sh"
	}
	if len(script) > maxInlineScript {
		args = []string{args[0], stateDir + "/scripts/" + digest(script)}
		if err := a.box.WriteFile(ctx, args[1], []byte(script)); err != nil {
			return Result{}, err
		}
	}
	command := policy.Command{Name: "shell", Egress: a.agentEgress(), Timeout: a.factory.config.ShellTimeout}
	e := execution{checkout: a.Checkout, purpose: "agent", command: command, asAgent: true}
	return e.run(ctx, []policy.Invocation{{Args: args}})
}
