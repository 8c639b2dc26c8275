package azure

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/errand-bot/errand/sandbox"
)

const (
	firstPoll, longestPoll = 50 * time.Millisecond, 2 * time.Second
	// changeTimeout is how long Azure gets to start, stop or delete a machine.
	changeTimeout = 3 * time.Minute
)

// idle has Azure stop a machine that no server calls any more.
var idle = lifecycle{autoSuspend{Enabled: true, Seconds: 600, Mode: "Disk"}}

func pathOf(id string) string { return "/sandboxes/" + url.PathEscape(id) }

// await polls until done, or fails with what was not achieved.
func await(ctx context.Context, op, otherwise string, done func() (bool, error)) error {
	for began, pause := time.Now(), firstPoll; time.Since(began) < changeTimeout; pause = min(2*pause, longestPoll) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return sandbox.Unreachable(op, "after %s %s", changeTimeout, otherwise)
}

func (b *Backend) get(ctx context.Context, id string) (m machineState, err error) {
	err = b.api.call(ctx, request{op: "look at a sandbox", method: http.MethodGet, path: pathOf(id), into: &m})
	return m, err
}

func (b *Backend) post(ctx context.Context, op, id, action string, body any) error {
	return b.api.call(ctx, request{op: op, method: http.MethodPost, path: pathOf(id) + action, body: body})
}

func (b *Backend) creation() creation {
	c := b.config
	disk := &reference{Name: c.Disk, Public: true}
	if c.DiskID != "" {
		disk = &reference{ID: c.DiskID}
	}
	return creation{
		Source: source{Disk: disk}, Lifecycle: idle, Egress: b.policy(), Connections: c.Credentials,
		Resources: &resources{
			CPU: fmt.Sprintf("%.0fm", c.CPUs*1000), Memory: fmt.Sprintf("%dMi", c.MemoryBytes>>20), Disk: fmt.Sprintf("%dMi", c.DiskBytes>>20),
		},
	}
}

// provision makes a machine that is ready for a guest, or leaves none.
func (b *Backend) provision(ctx context.Context, workspace string) (string, error) {
	body := b.creation()
	body.Labels = ofWorkspace(workspace)
	body.Labels.setWorkspace(workspace)
	start, err := b.startingPoint(ctx)
	if err != nil {
		return "", err
	}
	if start != "" {
		body.Source = source{Snapshot: &reference{ID: start}}
		body.Resources = nil
	}
	// A cancelled request might still make a machine, which nobody would then remove.
	lasting := context.WithoutCancel(ctx)
	made, err := b.create(lasting, body)
	if err != nil {
		return "", err
	}
	if err = b.wake(ctx, made.ID); err == nil {
		err = b.install(ctx, made.ID)
	}
	if err == nil && start == "" {
		err = b.keepStartingPoint(ctx, made.ID)
	}
	if err != nil {
		_ = b.delete(lasting, made) // the failed start is the cause worth reporting
		return "", err
	}
	return made.ID, nil
}

// create is never repeated, since each request makes a machine. One whose reply was lost is looked for instead.
func (b *Backend) create(ctx context.Context, body creation) (made machineState, err error) {
	body.Labels[requestLabel] = rand.Text()
	err = b.api.call(ctx, request{op: "create a sandbox", method: http.MethodPut, path: "/sandboxes", body: body, into: &made})
	if inDoubt(err) {
		if found, _ := list[machineState](ctx, b.api, "/sandboxes", labels{requestLabel: body.Labels[requestLabel]}); len(found) > 0 {
			return found[0], nil
		}
	}
	return made, err
}

// wake returns once a machine runs with the settings that were asked for.
func (b *Backend) wake(ctx context.Context, id string) error {
	var m machineState
	err := await(ctx, "start a sandbox", "it is not running", func() (_ bool, err error) {
		if m, err = b.get(ctx, id); err != nil || !m.asleep() {
			return m.running() || m.State == "StopFailed", err
		}
		if err := b.post(ctx, "resume a sandbox", id, "/resume", struct{}{}); statusOf(err) != http.StatusConflict {
			return false, err
		}
		return false, nil // another process is resuming it
	})
	if err != nil {
		return err
	}
	return b.confirm(ctx, m)
}

// stop keeps a machine's disk, and ends the charge for its processors.
func (b *Backend) stop(ctx context.Context, id string) error {
	err := b.post(ctx, "stop a sandbox", id, "/stop", struct{}{})
	if err != nil && statusOf(err) != http.StatusConflict {
		return err
	}
	return await(ctx, "stop a sandbox", "it has not stopped", func() (bool, error) {
		m, err := b.get(ctx, id)
		if err == nil && m.State == "StopFailed" {
			return false, sandbox.Unreachable("stop a sandbox", "Azure could not stop it")
		}
		return m.asleep(), err
	})
}

// delete returns once neither the machine nor a snapshot that its stops made is listed. Azure answers before it acts.
func (b *Backend) delete(ctx context.Context, m machineState) error {
	const op = "delete a sandbox"
	if err := b.api.call(ctx, request{op: op, method: http.MethodDelete, path: pathOf(m.ID)}); err != nil && statusOf(err) != http.StatusNotFound {
		return err
	}
	err := await(ctx, op, "it is still listed", func() (bool, error) {
		var key labels
		if m.Labels[keyLabel] != "" {
			key = labels{keyLabel: m.Labels[keyLabel]}
		}
		left, err := list[machineState](ctx, b.api, "/sandboxes", key)
		return !slices.ContainsFunc(left, func(other machineState) bool { return other.ID == m.ID }), err
	})
	return cmp.Or(err, b.deleteSnapshots(ctx, nil, func(s snapshot) bool { return s.Machine == m.ID && s.Labels[guestLabel] == "" }))
}

// exec runs a script as root, and returns what it printed. All of ours are safe to run twice.
func (b *Backend) exec(ctx context.Context, op, id, script string) (string, error) {
	var result struct {
		ExitCode       *int
		Stdout, Stderr string
	}
	err := b.api.call(ctx, request{
		op: op, method: http.MethodPost, path: pathOf(id) + "/executeShellCommand", into: &result, repeatable: true,
		body: map[string]string{"command": script, "workingDirectory": "/"},
	})
	if err == nil && (result.ExitCode == nil || *result.ExitCode != 0) {
		err = sandbox.Errorf(sandbox.CodeUnavailable, op, "the command failed: %.500q; use a disk that runs as root and has sh and "+
			"coreutils, and check sandbox.guest if it is set", result.Stderr)
	}
	return result.Stdout, err
}
