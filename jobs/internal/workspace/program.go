package workspace

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/sandbox"
)

// Host is the agent's sandbox as an outside agent program uses it. Its commands have the agent's egress.
type Host struct {
	*sandbox.Sandbox
	agent *Agent
	hosts []string
}

// Host returns the sandbox for a program, which may also reach the given hosts.
func (a *Agent) Host(ctx context.Context, hosts ...string) (*Host, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	return &Host{Sandbox: a.box, agent: a, hosts: hosts}, nil
}

// Run is [sandbox.Sandbox.Run] with a route out, and with the variables of the agent's shell under the command's own.
func (h *Host) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	a, f := h.agent, h.agent.factory
	declared, err := a.agentEgress().With(h.hosts...)
	if err != nil {
		return sandbox.Result{}, err
	}
	route, err := a.openRoute(ctx, "agent", declared)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer route.close()
	command.Env = f.environment(slices.Concat(route.env, a.agentSecrets(), command.Env), nil)
	result, err := h.Sandbox.Run(ctx, command)
	f.note(func(r *Record) { r.Used = r.Used.Add(result.Used) })
	return result, err
}
