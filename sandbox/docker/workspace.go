package docker

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
)

const (
	ownerLabel     = "errand.owner"
	workspaceLabel = "errand.workspace"
	// startGrace is how long a container that has not started is taken to be starting, and not left by a crash.
	startGrace = time.Minute
)

func (b *Backend) owner() string { return b.config.Owner + "-" + b.Traits().Name }

// name is that of a workspace's container. The engine gives a name to one container only, which locks the workspace.
func (b *Backend) name(workspace string) string { return "errand-" + b.owner() + "-" + workspace }

func (b *Backend) volume(workspace, folder string) string { return b.name(workspace) + "-" + folder }

func (b *Backend) labels(workspace string) map[string]string {
	return map[string]string{ownerLabel: b.owner(), workspaceLabel: workspace}
}

func inUse(status string, created time.Time) bool {
	return status != "exited" && status != "dead" && (status != "created" || time.Since(created) < startGrace)
}

func (b *Backend) inspect(ctx context.Context, name string) (container, error) {
	var found container
	err := b.engine.call(ctx, http.MethodGet, "/containers/"+name+"/json", nil, &found)
	return found, err
}

// vacate removes a container that a killed server left on a workspace.
func (b *Backend) vacate(ctx context.Context, workspace string) error {
	found, err := b.inspect(ctx, b.name(workspace))
	switch {
	case isStatus(err, http.StatusNotFound):
		return nil
	case err != nil:
		return err
	case inUse(found.State.Status, found.Created):
		return sandbox.Busy(workspace)
	}
	return b.removeContainer(ctx, found.ID)
}

// Evict implements sandbox.Evictor.
func (b *Backend) Evict(ctx context.Context, workspace string) error {
	return b.removeContainer(ctx, b.name(workspace))
}

// removeContainer kills it, and returns once it and its scratch volumes have gone.
func (b *Backend) removeContainer(ctx context.Context, id string) error {
	err := b.engine.remove(ctx, "/containers/"+id+"?force=1&v=1")
	if isStatus(err, http.StatusConflict) { // another server is removing it
		err = b.engine.call(ctx, http.MethodPost, "/containers/"+id+"/wait?condition=removed", nil, &struct{}{})
	}
	if isStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// List implements sandbox.Backend. The engine does not note a volume's use, so an idle one counts from its creation.
func (b *Backend) List(ctx context.Context) ([]sandbox.Workspace, error) {
	var kept struct {
		Volumes []struct {
			Labels    map[string]string
			CreatedAt time.Time
		}
	}
	var containers []struct {
		Labels  map[string]string
		State   string
		Created int64
	}
	ours := labelled(ownerLabel + "=" + b.owner())
	if err := b.engine.call(ctx, http.MethodGet, "/volumes?"+ours, nil, &kept); err != nil {
		return nil, sandbox.Typed("list", err)
	}
	if err := b.engine.call(ctx, http.MethodGet, "/containers/json?all=1&"+ours, nil, &containers); err != nil {
		return nil, sandbox.Typed("list", err)
	}
	found := map[string]sandbox.Workspace{}
	for _, volume := range kept.Volumes {
		id := volume.Labels[workspaceLabel]
		found[id] = sandbox.Workspace{ID: id, LastUsed: volume.CreatedAt}
	}
	for _, c := range containers {
		id, created := c.Labels[workspaceLabel], time.Unix(c.Created, 0)
		found[id] = sandbox.Workspace{ID: id, Running: inUse(c.State, created), LastUsed: created}
	}
	all := slices.Collect(maps.Values(found))
	sandbox.SortWorkspaces(all)
	return all, nil
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, workspace string) error {
	if err := sandbox.CheckWorkspaceID(workspace); err != nil {
		return err
	}
	err := b.vacate(ctx, workspace)
	for _, folder := range image.Folders {
		if err == nil && !folder.Scratch {
			err = b.engine.remove(ctx, "/volumes/"+b.volume(workspace, folder.Name))
		}
	}
	if isStatus(err, http.StatusConflict) {
		return sandbox.Busy(workspace)
	}
	return sandbox.Typed("remove", err)
}
