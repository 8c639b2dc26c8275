package workspace

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/golang"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed downloads.sh
var downloadsScript string

// cacheDirs are the only folders, all under home, that pass from one commit to another. Their content is named by hash
// or by a published version, or else downloads.sh leaves it out.
var cacheDirs = slices.Concat(known.DownloadCaches, known.BuildCaches)

// cacheLife is how long caches are handed on from base to base. They only grow, so then they start out empty again.
const cacheLife = 7 * 24 * time.Hour

// grantedLayer returns a layer of the shared caches, or nil if it is gone or was made with what this job is not granted.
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
		if l.Commit == w.source.Base {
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
	if l.GoIncludes {
		differences, err := w.source.Repo.Differences(ctx, l.Commit, at.Commit)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(differences, func(d worktree.Change) bool { return path.Ext(d.Path) != ".go" }) {
			flags = append(flags, "--exclude="+golang.BuildCache)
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

// surveyCaches describes a new layer with those of the folders that are in the workspace's home.
func (w *Workspace) surveyCaches(ctx context.Context, folder, kind string, dirs []string) (*layer, error) {
	out, err := w.script(ctx, sandbox.Command{Dir: sandbox.Home}, downloadsScript, append([]string{"survey", sandbox.Root}, dirs...)...)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(out)
	if len(words) < 2 {
		return nil, fmt.Errorf("survey the caches: the sandbox printed %.100q", out)
	}
	// A set-up names the layers on which it ran, so no key is ever given other content.
	l := w.newLayer(layerKey(folder, w.source.Base, strings.ToLower(rand.Text()), kind), w.source.Base)
	l.GoIncludes = words[1] != "plain"
	l.Caches = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !slices.Contains(words[2:], dir) })
	l.Since = time.Now()
	for _, under := range w.caches {
		if under.Since.Before(l.Since) {
			l.Since = under.Since
		}
	}
	l.Files, err = strconv.Atoi(words[0])
	return l, err
}

// storeCaches packs a layer's folders, and keeps it unless objection, which is asked afterwards, has one.
func (w *Workspace) storeCaches(ctx context.Context, l *layer, objection func() error) error {
	config := w.factory.config
	err := config.Caches.write(ctx, l, config.MaxCacheBytes, func(archive io.Writer) error {
		command := sandbox.Command{Dir: sandbox.Home, Stdout: archive}
		if _, err := w.script(ctx, command, downloadsScript, append([]string{"pack"}, l.Caches...)...); err != nil {
			return err
		}
		return objection()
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

// ExportCaches saves the caches that the base's checks have filled, so that later workspaces start with them. It does
// nothing in a workspace that started with those itself.
//
// It fails with [ErrNotBase] unless the workspace is a check's, was opened at its Base alone, and has had no shell, file
// write, switch, merge or command with a secret. Any other failure costs only time, so log it and go on.
func (w *Workspace) ExportCaches(ctx context.Context) error {
	tainted := func() error {
		if !w.onlyBase.Load() {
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
