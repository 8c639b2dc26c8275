package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

// policy denies all but the operator's hosts. Anything less than full inspection lets other protocols than HTTP out.
func (b *Backend) policy() egressPolicy {
	policy := egressPolicy{DefaultAction: "Deny", Inspection: "Full"}
	for _, host := range b.config.Hosts {
		policy.HostRules = append(policy.HostRules, hostRule{Pattern: host, Action: "Allow"})
	}
	return policy
}

// fault says how a policy lets more out than was asked for, or is "".
func (b *Backend) fault(p *egressPolicy) string {
	switch {
	case p == nil:
		return "it has no egress policy"
	case !strings.EqualFold(p.DefaultAction, "Deny"):
		return fmt.Sprintf("its default action is %.40q", p.DefaultAction)
	case !strings.EqualFold(p.Inspection, "Full"):
		return fmt.Sprintf("its traffic inspection is %.40q", p.Inspection)
	case strings.EqualFold(p.Enforcement, "Audit"):
		return "its policy only records"
	}
	rules := slices.Clone(p.HostRules)
	for _, r := range p.Rules {
		rules = append(rules, hostRule{Pattern: r.Match.Host, Action: r.Action.Type})
	}
	for _, r := range rules {
		if !strings.EqualFold(r.Action, "Deny") && !slices.ContainsFunc(b.config.Hosts, func(host string) bool { return strings.EqualFold(host, r.Pattern) }) {
			return fmt.Sprintf("it allows %.100q, which is not in sandbox.azure.hosts", r.Pattern)
		}
	}
	return ""
}

// confirm reads back what a running machine was given, before any guest starts on it. What can be set is set once
// more if it differs, as it does after a change of settings.
func (b *Backend) confirm(ctx context.Context, m machineState) (err error) {
	const op = "confirm a sandbox's settings"
	if m.Labels.workspace() == "" {
		return sandbox.Errorf(sandbox.CodeUnsupported, op, "Azure did not keep its labels, so it could not be found again; turn sandbox.azure.snapshots off")
	}
	if !slices.Equal(slices.Sorted(slices.Values(m.Connections)), slices.Sorted(slices.Values(b.config.Credentials))) {
		return sandbox.Errorf(sandbox.CodeUnsupported, op, "its credentials are not those in sandbox.azure.credentials; check the ids, "+
			"and after changing them start the job afresh")
	}
	if !m.Lifecycle.AutoSuspend.Enabled {
		if err := b.post(ctx, op, m.ID, "/lifecycle", idle); err != nil {
			return err
		}
	}
	if b.fault(m.Egress) != "" || len(m.Egress.HostRules) != len(b.config.Hosts) {
		if err := b.post(ctx, op, m.ID, "/egresspolicy", b.policy()); err != nil {
			return err
		}
		if m, err = b.get(ctx, m.ID); err != nil {
			return err
		}
	}
	if fault := b.fault(m.Egress); fault != "" {
		return sandbox.Errorf(sandbox.CodeEgress, op, "Azure was asked to deny the sandbox all egress, but %s; check the group's own "+
			"policy, or use another backend", fault)
	}
	return nil
}
