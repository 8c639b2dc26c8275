package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

// cacheDirs are the only folders, all under home, that pass from one commit to another. Their content is named by hash
// or by a published version, or else their ecosystem's filter leaves it out.
var cacheDirs = slices.Concat(known.DownloadCaches, known.BuildCaches)

// cacheLife is how long caches are handed on from base to base. They only grow, so then they start out empty again.
const cacheLife = 7 * 24 * time.Hour

// grantedLayer returns a layer of the caches that all jobs use, or nil if it is gone or was made with what this job is not granted.
func (w *Workspace) grantedLayer(ctx context.Context, key string) *layer {
	f := w.factory
	granted := f.grantedHosts()
	l, err := f.config.Caches.read(ctx, key, nil)
	if err != nil || slices.ContainsFunc(l.Hosts, func(host string) bool { return !slices.Contains(granted, host) }) ||
		slices.ContainsFunc(l.Secrets, func(name string) bool { return f.config.Secrets[name] == "" }) {
		return nil
	}
	return l
}

// findCaches returns the best layer of a kind that the base, or a commit in its history, made. It is nil if there is none.
func (w *Workspace) findCaches(ctx context.Context, folder, kind string) (*layer, error) {
	keys, err := w.factory.config.Caches.candidates(ctx, folder, kind, w.source.Base)
	if err != nil {
		w.factory.say("The warm caches could not be listed: %v", err)
	}
	for _, key := range keys {
		l := w.grantedLayer(ctx, key)
		if l == nil || time.Since(l.Since) > cacheLife || !w.source.Repo.Has(l.Commit) {
			continue
		}
		if l.Commit == w.source.Base || w.factory.config.AnyCommitsCaches {
			return l, nil
		}
		if earlier, err := w.source.Repo.IsAncestor(ctx, l.Commit, w.source.Base); earlier || err != nil {
			return l, err
		}
	}
	return nil, ctx.Err()
}

// unpackCaches gives a new workspace the base's downloads and build caches. For a set-up that is stored, the downloads
// are those on which it ran.
func (c *Checkout) unpackCaches(ctx context.Context, at worktree.Checkpoint, stored *layer) error {
	w := c.workspace
	folder, err := w.cacheFolder(ctx)
	if folder == "" || !c.isFirst() || err != nil {
		return err
	}
	var downloads *layer
	if stored == nil {
		downloads, err = w.findCaches(ctx, folder, downloadsLayer)
	} else if len(stored.Over) > 0 && path.Ext(stored.Over[0]) == downloadsLayer {
		downloads, err = w.factory.config.Caches.read(ctx, stored.Over[0], nil)
	}
	if err != nil {
		return err
	}
	built, err := w.findCaches(ctx, folder, builtLayer)
	if err != nil {
		return err
	}
	for _, l := range []*layer{downloads, built} {
		if l == nil {
			continue
		}
		if err := w.unpackCache(ctx, l, at); err != nil {
			return err
		}
		w.caches = append(w.caches, l)
	}
	if len(w.caches) > 0 {
		w.factory.say("Starting with the base's warm caches.")
	}
	return nil
}

func (w *Workspace) unpackCache(ctx context.Context, l *layer, at worktree.Checkpoint) error {
	var flags []string
	for _, dir := range l.MayMissFiles {
		differences, err := w.source.Repo.Differences(ctx, l.Commit, at.Commit)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(differences, func(d worktree.Change) bool { return path.Ext(d.Path) != known.CompilerCaches[dir].Extension }) {
			flags = append(flags, "--exclude="+dir)
		}
	}
	return w.unpack(ctx, w.factory.config.Caches, l, func(archive io.Reader) error {
		_, err := w.script(ctx, sandbox.Command{Dir: sandbox.Home, Stdin: archive}, unpack, flags...)
		return err
	})
}

// given returns the layer of a kind that the workspace started with, or nil.
func (w *Workspace) given(kind string) *layer {
	if i := slices.IndexFunc(w.caches, func(l *layer) bool { return path.Ext(l.key) == kind }); i >= 0 {
		return w.caches[i]
	}
	return nil
}

// countFiles prints each of the folders that exists with the number of its files.
// That is 0 for those in the first argument.
const countFiles = `uncounted=" $1 "; shift
for dir; do
	[ -d "$dir" ] || continue
	case $uncounted in *" $dir "*) echo "$dir 0" ;; *) echo "$dir" $(find "$dir" -type f | wc -l) ;; esac
done`

// surveyCaches describes a new layer with those of the folders that are in the workspace's home.
func (w *Workspace) surveyCaches(ctx context.Context, folder, kind string, dirs []string) (*layer, error) {
	compiled := strings.Join(slices.Collect(maps.Keys(known.CompilerCaches)), " ")
	out, err := w.script(ctx, sandbox.Command{Dir: sandbox.Home}, countFiles, append([]string{compiled}, dirs...)...)
	if err != nil {
		return nil, fmt.Errorf("count the cached files: %w", err)
	}
	// The key is new each time, since a stored set-up refers to the layers on which it ran by their keys.
	l := w.newLayer(layerKey(folder, w.source.Base, strings.ToLower(rand.Text()), kind), w.source.Base)
	l.Since = time.Now()
	for _, under := range w.caches {
		if under.Since.Before(l.Since) {
			l.Since = under.Since
		}
	}
	for line := range strings.Lines(out) {
		dir, files := "", 0
		if _, err := fmt.Sscan(line, &dir, &files); err != nil || !slices.Contains(dirs, dir) {
			return nil, fmt.Errorf("count the cached files: the sandbox printed %.100q", line)
		}
		l.Caches = append(l.Caches, dir)
		l.Files += files
		if cache, ok := known.CompilerCaches[dir]; ok {
			// A script that could not run says nothing, so it counts as one that found something.
			if _, err := w.script(ctx, sandbox.Command{Dir: sandbox.Root}, cache.SeesAllFiles); err != nil {
				l.MayMissFiles = append(l.MayMissFiles, dir)
			}
		}
	}
	return l, nil
}

// packCaches prints an archive. Its arguments are pairs of a folder and the script that prints what of it to take.
const packCaches = `while [ $# -gt 0 ]; do sh -c "$2" errand "$1"; shift 2; done | tar -cf - -T -`

// storeCaches packs a layer's folders. It asks stillValid afterwards, and keeps nothing if that fails.
func (w *Workspace) storeCaches(ctx context.Context, l *layer, stillValid func() error) error {
	config := w.factory.config
	var filters []string
	for _, dir := range l.Caches {
		filters = append(filters, dir, cmp.Or(known.CacheFilters[dir], `echo "$1"`))
	}
	err := config.Caches.write(ctx, l, config.MaxCacheBytes, func(archive io.Writer) error {
		if _, err := w.script(ctx, sandbox.Command{Dir: sandbox.Home, Stdout: archive}, packCaches, filters...); err != nil {
			return err
		}
		return stillValid()
	})
	if err != nil {
		return err
	}
	return config.Caches.prune(ctx, l)
}

// exportDownloads saves what the base's set-up has just downloaded, if that is more than it was given.
func (w *Workspace) exportDownloads(ctx context.Context) error {
	folder, err := w.cacheFolder(ctx)
	if folder == "" || err != nil {
		return err
	}
	l, err := w.surveyCaches(ctx, folder, downloadsLayer, cacheDirs)
	if err != nil {
		return err
	}
	if had := w.given(downloadsLayer); l.Files == 0 || had != nil && had.Files == l.Files {
		return nil
	}
	return w.storeCaches(ctx, l, ctx.Err)
}

// LacksBuildCaches reports whether build caches are kept for this workspace's recipe, and it started with none.
func (w *Workspace) LacksBuildCaches(ctx context.Context) bool {
	folder, err := w.cacheFolder(ctx)
	return folder != "" && err == nil && len(w.checkouts) == 1 && w.given(builtLayer) == nil
}

// ExportCaches saves the caches that the base's checks have filled, so that later workspaces start with them. It does
// nothing in a workspace that started with those itself.
//
// It fails with [ErrNotBase] unless the workspace is a check's, was opened at its Base alone, and has run no command with
// a secret. Any other failure costs only time, so log it and go on.
func (w *Workspace) ExportCaches(ctx context.Context) error {
	tainted := func() error {
		if w.holdsWork || len(w.checkouts) > 1 || !w.isBase(w.source.At) || w.usedSecret.Load() {
			return ErrNotBase
		}
		return nil
	}
	if err := tainted(); err != nil {
		return err
	}
	folder, err := w.cacheFolder(ctx)
	if had := w.given(builtLayer); folder == "" || had != nil && had.Commit == w.source.Base || err != nil {
		return err
	}
	downloads, err := w.findCaches(ctx, folder, downloadsLayer)
	if err != nil {
		return err
	}
	dirs := slices.DeleteFunc(slices.Clone(cacheDirs), func(dir string) bool {
		return downloads != nil && slices.Contains(downloads.Caches, dir) && !slices.Contains(known.BuildCaches, dir)
	})
	l, err := w.surveyCaches(ctx, folder, builtLayer, dirs)
	if err == nil && len(l.Caches) > 0 {
		err = w.storeCaches(ctx, l, tainted)
	}
	if err != nil {
		return fmt.Errorf("export the caches: %w", err)
	}
	return nil
}
