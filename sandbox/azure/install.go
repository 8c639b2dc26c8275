package azure

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/launch"
	"github.com/errand-bot/errand/sandbox/internal/machine"
)

// partBytes keeps an upload small, since Azure does not say what its limit is.
const partBytes = 8 << 20

// install puts the guest on a machine, unless it is there.
func (b *Backend) install(ctx context.Context, id string) error {
	const op = "install the guest"
	found, err := b.exec(ctx, op, id, fmt.Sprintf(
		"mkdir -p %[1]s %[2]s && chmod 755 %[1]s && chmod 700 %[2]s && if test -x %[3]s; then echo found; fi", machine.Dir, machine.Sessions, launch.Quote(b.guest)))
	switch {
	case err != nil || strings.HasPrefix(found, "found"):
		return err
	case b.program == nil:
		return sandbox.Errorf(sandbox.CodeUnavailable, op, "the disk has no program at %s; put a Linux build of this version of Errand "+
			"there, or remove sandbox.guest", b.guest)
	}
	parts, content, part := machine.Dir+"/upload-"+rand.Text(), b.program.Content(), make([]byte, partBytes)
	for i := 0; int64(i)*partBytes < b.program.Size; i++ {
		size, err := io.ReadFull(content, part)
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return sandbox.Typed(op, err)
		}
		query := url.Values{"path": {fmt.Sprintf("%s/%04d", parts, i)}, "createDirs": {"true"}}
		if err := b.api.call(ctx, request{op: op, method: http.MethodPut, path: pathOf(id) + "/files", query: query, body: part[:size], repeatable: true}); err != nil {
			return err
		}
	}
	_, err = b.exec(ctx, op, id, fmt.Sprintf(`test -x %[2]s || { cd %[1]s && cat 0* >whole && echo '%[3]s  whole' | sha256sum -c >&2 && `+
		`chmod 755 whole && mv whole %[2]s; } && rm -rf %[1]s`, parts, launch.Quote(b.guest), b.program.Digest))
	return err
}

// startLabels are those of the snapshot from which this backend's machines start.
func (b *Backend) startLabels() labels {
	settings, _ := json.Marshal(b.creation()) // it holds only strings and numbers
	return labels{ownerLabel: owner, guestLabel: digest(b.guest), settingsLabel: digest(string(settings))}
}

// startingPoint returns the id of a snapshot that has the guest, or "".
func (b *Backend) startingPoint(ctx context.Context) (string, error) {
	if !b.config.Snapshots {
		return "", nil
	}
	found, err := list[snapshot](ctx, b.api, "/snapshots", b.startLabels())
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0].ID, nil
}

// keepStartingPoint takes a snapshot of a machine that has the guest and has run nothing else. Azure never collects
// snapshots, so those of earlier versions and settings are deleted.
func (b *Backend) keepStartingPoint(ctx context.Context, id string) error {
	b.snapshotting.Lock()
	defer b.snapshotting.Unlock()
	if found, err := b.startingPoint(ctx); !b.config.Snapshots || found != "" || err != nil {
		return err
	}
	current := b.startLabels()
	if err := b.post(ctx, "take a snapshot", id, "/snapshot", map[string]labels{"labels": current}); err != nil {
		return err
	}
	return b.deleteSnapshots(ctx, labels{ownerLabel: owner}, func(s snapshot) bool { return s.Labels[guestLabel] != "" && !s.Labels.include(current) })
}

// deleteSnapshots returns once none of the unwanted ones is listed.
func (b *Backend) deleteSnapshots(ctx context.Context, among labels, unwanted func(snapshot) bool) error {
	const op = "delete a snapshot"
	return await(ctx, op, "it is still listed", func() (bool, error) {
		all, err := list[snapshot](ctx, b.api, "/snapshots", among)
		left := slices.DeleteFunc(all, func(s snapshot) bool { return !unwanted(s) })
		for _, s := range left {
			err := b.api.call(ctx, request{op: op, method: http.MethodDelete, path: "/snapshots/" + url.PathEscape(s.ID)})
			if err != nil && statusOf(err) != http.StatusNotFound {
				return false, err
			}
		}
		return len(left) == 0, err
	})
}
