package azure

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/launch"
	"github.com/errand-bot/errand/sandbox/internal/machine"
)

// Name is the backend's.
const Name = "azure"

// Backend keeps workspaces in one sandbox group.
type Backend struct {
	config Config
	api    *api
	// program is nil when the disk has the guest. guest is its path on a machine.
	program *launch.Program
	guest   string

	// changing has the workspaces that this process is starting or removing. Between processes, a machine's lock decides.
	changing sync.Map
	// snapshotting is held while the snapshot from which sandboxes start is taken.
	snapshotting sync.Mutex
}

// New does not call Azure.
func New(config Config) (_ *Backend, err error) {
	const op = "set up Azure"
	if config.Credential == nil {
		if config.Credential, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
			return nil, sandbox.Errorf(sandbox.CodeUnavailable, op, "%w; correct the AZURE_ variables", err)
		}
	}
	b := &Backend{config: config, guest: config.Guest, api: &api{
		group: config.groupURL(), scope: cmp.Or(config.Scope, defaultScope), credential: config.Credential,
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		// A redirect would take the token elsewhere.
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}}
	if b.guest == "" {
		if b.program, err = launch.Open(""); err != nil || !b.program.Static || !b.program.RunsOn("amd64") {
			return nil, sandbox.Errorf(sandbox.CodeUnavailable, op, "this Errand is not a static build for linux/amd64, so it cannot "+
				"be the guest; put one on a private disk, and name its path in sandbox.guest")
		}
		b.guest = machine.Dir + "/guest-" + b.program.Digest[:16]
	}
	return b, nil
}

// Traits implements sandbox.Backend.
func (b *Backend) Traits() sandbox.Traits {
	traits := sandbox.Traits{
		Name: Name, Isolation: sandbox.IsolationMicroVM, Capabilities: []sandbox.Capability{sandbox.KeepsWorkspaces},
		Egress: sandbox.EveryEgressMode(), Offline: true,
	}
	if b.online() {
		// Every command can reach Azure's hosts, whatever it declared.
		traits.Egress = []sandbox.EgressMode{sandbox.EgressUnrestricted}
		traits.Offline = false
	}
	for i := range b.config.Credentials {
		// The id itself would be published with the proof.
		traits.Credentials = append(traits.Credentials, "azure-"+digest(b.config.Credentials[i])[:8])
	}
	return traits
}

func (b *Backend) online() bool { return len(b.config.Hosts) > 0 }

// Start implements sandbox.Backend.
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	if _, taken := b.changing.LoadOrStore(spec.Workspace, true); taken {
		return nil, sandbox.Busy(spec.Workspace)
	}
	defer b.changing.Delete(spec.Workspace)
	found, err := b.find(ctx, spec.Workspace)
	if err != nil {
		return nil, err
	}
	var id string
	switch {
	case len(found) > 0:
		id = found[0].ID
		if err = b.wake(ctx, id); err == nil {
			err = b.install(ctx, id)
		}
	case spec.MustExist:
		err = sandbox.NoWorkspace(spec.Workspace)
	default:
		id, err = b.provision(ctx, spec.Workspace)
	}
	if err != nil {
		return nil, err
	}
	return b.connect(ctx, id, spec)
}

// find returns a workspace's machines, oldest first. There is one, unless two processes have made it at once.
func (b *Backend) find(ctx context.Context, workspace string) ([]machineState, error) {
	found, err := list[machineState](ctx, b.api, "/sandboxes", ofWorkspace(workspace))
	slices.SortFunc(found, func(a, b machineState) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return found, err
}

// List implements sandbox.Backend. A machine that a killed server left counts as running until Azure suspends it.
func (b *Backend) List(ctx context.Context) ([]sandbox.Workspace, error) {
	machines, err := list[machineState](ctx, b.api, "/sandboxes", labels{ownerLabel: owner})
	var all []sandbox.Workspace
	for _, m := range machines {
		workspace := sandbox.Workspace{ID: m.Labels.workspace(), Running: !m.asleep(), LastUsed: time.Now()}
		if m.asleep() {
			workspace.LastUsed = cmp.Or(m.Details.Stopped, m.Created)
		}
		if workspace.ID != "" {
			all = append(all, workspace)
		}
	}
	sandbox.SortWorkspaces(all)
	return all, err
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, workspace string) error {
	if err := sandbox.CheckWorkspaceID(workspace); err != nil {
		return err
	}
	if _, taken := b.changing.LoadOrStore(workspace, true); taken {
		return sandbox.Busy(workspace)
	}
	defer b.changing.Delete(workspace)
	found, err := b.find(ctx, workspace)
	failures := []error{err}
	for _, m := range found {
		if m.running() {
			// A machine on which the guest cannot even be run has no session either.
			if used, err := b.endSession(ctx, m.ID, "none"); used {
				return sandbox.Busy(workspace)
			} else if inDoubt(err) {
				return err
			}
		}
		failures = append(failures, b.delete(ctx, m))
	}
	return errors.Join(failures...)
}
