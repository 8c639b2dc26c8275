package workspace

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/sandbox"
)

// Host is the agent's sandbox as an outside agent program uses it. Its commands have the agent's egress.
type Host struct {
	*sandbox.Sandbox
	workspace *Workspace
	hosts     []string
}

// Host returns the sandbox for a program, which may also reach the given hosts.
func (w *Workspace) Host(ctx context.Context, hosts ...string) (*Host, error) {
	if err := w.Start(ctx); err != nil {
		return nil, err
	}
	w.onlyBase.Store(false)
	return &Host{Sandbox: w.box, workspace: w, hosts: hosts}, nil
}

// Run is [sandbox.Sandbox.Run] with a route out, and with the variables of the agent's shell under the command's own.
func (h *Host) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	w, f := h.workspace, h.workspace.factory
	declared, err := w.agentEgress()
	if err == nil {
		declared, err = declared.With(h.hosts...)
	}
	if err != nil {
		return sandbox.Result{}, err
	}
	route, err := w.openRoute(ctx, "agent", declared)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer route.close()
	command.Env = f.environment(slices.Concat(route.env, w.agentSecrets(), command.Env), nil)
	result, err := h.Sandbox.Run(ctx, command)
	f.note(func(r *Record) { r.Used = r.Used.Add(result.Used) })
	return result, err
}
