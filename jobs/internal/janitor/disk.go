package janitor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/sandbox"
)

// cachePrefixes are the blobs that can be made again, with how long each is kept. A set-up that no lock file pins
// goes stale, and so do results that depend on the date.
var cachePrefixes = map[string]time.Duration{
	workspace.CachePrefix: 7 * 24 * time.Hour,
	checks.CachePrefix:    24 * time.Hour,
	codegraph.Prefix:      0, // the code graph prunes its own
}

func (j *Janitor) expireCaches(ctx context.Context) error {
	failures := []error{codegraph.Prune(ctx, j.Blobs)}
	for prefix, life := range cachePrefixes {
		if life == 0 {
			continue
		}
		keys, err := j.Blobs.List(ctx, prefix)
		failures = append(failures, err)
		for _, key := range keys {
			if written, err := j.Blobs.Written(ctx, key); err == nil && time.Since(written) > life {
				failures = append(failures, j.Blobs.Delete(ctx, key))
			}
		}
	}
	return errors.Join(failures...)
}

// Disk is what the data folder takes, in bytes.
type Disk struct {
	// Caches includes the spare worktrees.
	Total, Caches int64
	// Workspaces has those that lie in the data folder, by id.
	Workspaces map[string]int64

	cached []cachedBlob
	spares map[string]int64
}

type cachedBlob struct {
	key     string
	bytes   int64
	written time.Time
}

// MeasureDisk walks the data folder. Files come and go meanwhile, so what cannot be read is passed over.
func (j *Janitor) MeasureDisk(ctx context.Context) (Disk, error) {
	disk := Disk{Workspaces: map[string]int64{}, spares: map[string]int64{}}
	err := j.walkDisk(ctx, disk.add)
	return disk, err
}

// walkDisk visits each file and folder with its path in the data folder.
func (j *Janitor) walkDisk(ctx context.Context, visit func(name string, info fs.FileInfo)) error {
	// The slash follows a data folder that is itself a link.
	top := j.DataDir + string(filepath.Separator)
	return filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if info, err := entry.Info(); err == nil {
			visit(strings.TrimPrefix(name, top), info)
		}
		return nil
	})
}

func bytesOnDisk(info fs.FileInfo) int64 {
	const block = 512
	bytes := info.Size()
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		// A file with several names has its blocks shared out among them.
		bytes = stat.Blocks * block
		if !info.IsDir() && stat.Nlink > 1 {
			bytes /= int64(stat.Nlink)
		}
	}
	return bytes
}

func (d *Disk) add(name string, info fs.FileInfo) {
	bytes := bytesOnDisk(info)
	d.Total += bytes
	area, rest, _ := strings.Cut(name, "/")
	owner, inner, _ := strings.Cut(rest, "/")
	switch _, isCache := cachePrefixes[owner]; {
	case area == "workspaces" && sandbox.CheckWorkspaceID(owner) == nil:
		d.Workspaces[owner] += bytes
	case area == "workspaces" && owner == sandbox.SparesFolder && inner != "":
		spare, _, _ := strings.Cut(inner, "/")
		d.Caches += bytes
		d.spares[spare] += bytes
	case area == "blobs" && isCache && !info.IsDir():
		d.Caches += bytes
		d.cached = append(d.cached, cachedBlob{rest, bytes, info.ModTime()})
	}
}

// CapDisk brings the data folder under its cap, as far as that loses no work. Spare worktrees go first, then the
// oldest caches, then the workspaces of ended jobs, then those of waiting ones. It returns by how many bytes the folder
// is still over.
func (j *Janitor) CapDisk(ctx context.Context) (over int64, err error) {
	if j.Settings.Limits.TotalDisk == 0 {
		return 0, nil
	}
	// The sum is nearly always enough, and needs no memory for each workspace.
	var total int64
	err = j.walkDisk(ctx, func(_ string, info fs.FileInfo) { total += bytesOnDisk(info) })
	if err != nil || total <= j.Settings.Limits.TotalDisk {
		return 0, err
	}
	disk, err := j.MeasureDisk(ctx)
	over = disk.Total - j.Settings.Limits.TotalDisk
	if err != nil || over <= 0 {
		return 0, err
	}
	failures := []error{j.discardSpares(ctx, func(spare sandbox.Spare) bool {
		if over <= 0 {
			return false
		}
		over -= disk.spares[spare.ID]
		j.Log.Info("removed to keep within limits.total_disk", "spare", spare.ID, "bytes", disk.spares[spare.ID])
		return true
	})}
	remove := func(what, name string, bytes int64, remove func(context.Context, string) error) {
		if over <= 0 || bytes == 0 {
			return
		}
		if err := remove(ctx, name); err == nil {
			over -= bytes
			j.Log.Info("removed to keep within limits.total_disk", what, name, "bytes", bytes)
		} else if !sandbox.IsCode(err, sandbox.CodeBusy) { // its job has just gone on
			failures = append(failures, err)
		}
	}
	slices.SortFunc(disk.cached, func(a, b cachedBlob) int { return a.written.Compare(b.written) })
	for _, blob := range disk.cached {
		remove("cache", blob.key, blob.bytes, j.Blobs.Delete)
	}
	if over > 0 {
		all, err := j.workspaces(ctx, false)
		failures = append(failures, err)
		slices.SortFunc(all, func(a, b Workspace) int { return cmp.Or(cmp.Compare(a.keep, b.keep), a.LastUsed.Compare(b.LastUsed)) })
		for _, w := range all {
			if w.keep != needed {
				remove("workspace", w.ID, disk.Workspaces[w.ID], j.Router.Remove)
			}
		}
		// What is left of a spare comes back from a workspace that is removed.
		failures = append(failures, j.discardSpares(ctx, everySpare))
	}
	return max(over, 0), errors.Join(failures...)
}
