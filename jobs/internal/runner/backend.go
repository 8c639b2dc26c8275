package runner

import (
	"cmp"

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// needs returns what the job asks of the router: its profile's needs, with the image that its first repository chose.
func (r *run) needs(first *site) sandbox.Needs {
	needs := r.profile().Sandbox
	needs.Image = cmp.Or(first.policy.Image, needs.Image)
	return needs
}

// addBackend says in a proof where the commands ran. Settings may have changed since, so what was seen comes first.
func (r *run) addBackend(m *proof.Manifest) {
	if traits := r.Backend.Traits(); m.Sandbox.Backend == "" {
		m.Sandbox.Backend, m.Sandbox.Isolation = traits.Name, string(traits.Isolation)
	}
	if m.Sandbox.Isolation == string(sandbox.IsolationNone) {
		m.NotProved = append(m.NotProved, "Commands ran unconfined, with no isolation and unrestricted egress: "+
			"they could reach any host and the server's files, and so could have tampered with this proof.")
	}
}
