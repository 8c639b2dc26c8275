package workspace

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// maxInlineScript is well under the kernel's limit for one argument.
const maxInlineScript = 100 << 10

// Shell runs the agent's script in /workspace, with the agent's egress and the hosts granted since. A timeout of zero,
// or one over the operator's limit, is that limit.
func (a *Agent) Shell(ctx context.Context, script string, timeout time.Duration) (Result, error) {
	limit := a.factory.config.ShellTimeout
	return a.shell(ctx, script, min(cmp.Or(timeout, limit), limit), nil)
}

// shell runs a script. The log may be nil. With an error, the result still has what the script printed.
func (a *Agent) shell(ctx context.Context, script string, timeout time.Duration, log *output) (Result, error) {
	if !a.HasShell() {
		return a.refuse("shell", "the shell is turned off; use the catalog and the file tools"), nil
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
	command := policy.Command{Name: "shell", Egress: a.agentEgress(), Timeout: timeout}
	e := execution{checkout: a.Checkout, purpose: "agent", command: command, asAgent: true, log: log}
	_, err := e.run(ctx, []policy.Invocation{{Args: args}})
	return e.result, err
}
