package checks

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// origins says where each part of a policy that the checks use came from. What was not detected is the file's.
func origins(p *policy.Policy) (all []proof.Origin) {
	add := func(name, from string) {
		from = cmp.Or(from, p.File)
		if from != "" {
			all = append(all, proof.Origin{Name: name, From: shortLine(from)})
		}
	}
	for _, service := range p.Services {
		add(service.Name, service.From)
	}
	checks := slices.DeleteFunc(slices.Clone(p.Commands), func(c policy.Command) bool { return !c.Check })
	for _, c := range slices.Concat(p.Setup, checks) {
		// A policy that an earlier version pinned does not say where it detected a command.
		if c.From != "" || !c.Detected {
			add(c.Name, c.From)
		}
	}
	return all
}
