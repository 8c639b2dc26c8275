package runner

import (
	"cmp"
	"context"

	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// needs returns what the job asks of the router: its profile's needs, with the image that its first repository chose.
func (r *run) needs(first *site) sandbox.Needs {
	needs := r.profile().Sandbox
	needs.Image = cmp.Or(first.policy.Image, needs.Image)
	return needs
}

// evict ends the sandboxes that a stalled server, or a failed node, has left in the job's workspaces. The operator's
// own workspace is not among them, since another job may have it.
func (r *run) evict(ctx context.Context) {
	ids := []string{r.Job.Workspace, r.Job.Workspace + checkWorkspace, r.Job.Workspace + setupWorkspace}
	if r.holdsShared {
		ids = append(ids, r.Job.Shared)
	}
	for _, id := range ids {
		if err := sandbox.Evict(ctx, r.Backend, id); err != nil {
			r.logf("could not end an earlier sandbox: %v", err)
		}
	}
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
