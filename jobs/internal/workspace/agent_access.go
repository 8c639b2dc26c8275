package workspace

import "github.com/errand-bot/errand/sandbox/egress"

// AgentSecret is a credential that a profile grants to what the agent runs.
type AgentSecret struct {
	Variable, Value string
	// Label is its name in the proof.
	Label string
}

// agentEgress is what the agent may reach now.
func (w *Workspace) agentEgress() egress.Declaration {
	rules := w.source.Policy.Agent
	if rules.EgressFixed {
		return rules.Egress
	}
	return w.factory.withGrants(rules.Egress)
}

// agentSecrets returns the variables that the agent is granted, and notes that they were handed over.
func (w *Workspace) agentSecrets() (env []string) {
	for _, secret := range w.factory.config.AgentSecrets {
		env = append(env, secret.Variable+"="+secret.Value)
		w.factory.note(func(r *Record) { r.Secrets = append(r.Secrets, secret.Label) })
	}
	return env
}
