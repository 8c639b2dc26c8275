package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/errand-bot/errand/jobs/policy"
)

// hasSetUp reports whether the policy has anything that can fail after the tools have been found.
func hasSetUp(rules *policy.Policy) bool { return len(rules.Setup)+len(rules.Services) > 0 }

// startUnlessSure starts the agent's sandbox, unless it is known to start and so can wait for its first use. Either
// way a missing tool or a failed set-up is found before any model is called.
func (a *Agent) startUnlessSure(ctx context.Context) error {
	if a.factory.config.Caches == nil || a.source.Base == "" || a.attached() || len(a.checkouts) > 1 {
		return a.Start(ctx)
	}
	if !hasSetUp(a.source.Policy) {
		if sure, err := a.hasTools(ctx); sure || err != nil {
			return err
		}
		return a.Start(ctx)
	}
	if a.source.At.Start != a.source.Base || !a.sharesSetUp() {
		return a.Start(ctx)
	}
	if sure, err := a.isKnownToStart(ctx); sure || err != nil {
		return err
	}
	if err := a.Start(ctx); err != nil || !a.isNew || a.source.At.Commit != a.source.Base {
		return err
	}
	return a.noteStarted(ctx)
}

// isKnownToStart reports whether set-up, the tools and the services have been seen to work on the base, with this
// toolchain. A recipe that has never been seen to work is tried now.
func (w *Workspace) isKnownToStart(ctx context.Context) (sure bool, err error) {
	starts, err := w.factory.config.Caches.candidates(ctx, w.startsFolder(), startedLayer, w.source.Base)
	switch {
	case err != nil:
		return false, w.factory.forgive(ctx, "The warm caches could not be listed", err)
	case len(starts) == 0:
		return true, w.trySetUp(ctx)
	case !isOf(starts[0], w.source.Base):
		// The base has moved, so set-up must run, and that is quickest in the sandbox that needs it.
		return false, nil
	}
	toolchain, err := w.probe(ctx)
	return slices.Contains(starts, w.startKey(toolchain)), err
}

func (w *Workspace) startsFolder() string { return cacheFolder(w.identity(), w.recipe()) }

func (w *Workspace) startKey(toolchain string) string {
	return layerKey(w.startsFolder(), w.source.Base, digest(toolchain, w.factory.grantedHosts()), startedLayer)
}

// noteStarted tells later jobs that the workspace, which is new and at its base, has started.
func (w *Workspace) noteStarted(ctx context.Context) error {
	caches := w.factory.config.Caches
	toolchain, err := w.toolchain(ctx, w.recipe())
	if err != nil {
		return err
	}
	caches.remember(w.recipe(), toolchain)
	l := w.newLayer(w.startKey(toolchain), w.source.Base)
	err = caches.write(ctx, l, 0, func(io.Writer) error { return nil })
	return w.factory.forgive(ctx, "The start was not noted", errors.Join(err, caches.prune(ctx, l)))
}

func (w *Workspace) trialID() string { return cmp.Or(w.factory.config.SetupWorkspace, w.id+"-setup") }

// trialSpec describes a throwaway workspace at the base, in which no job's code ever runs.
func (w *Workspace) trialSpec() (spec Spec, err error) {
	spec = Spec{Workspace: w.trialID(), Source: w.source}
	spec.Branch = ""
	spec.At, err = spec.Repo.At(spec.Base)
	return spec, err
}

// trySetUp starts the base in a throwaway workspace. A recipe that has never worked is the likeliest to fail or to wait
// for a host, and so leaves nothing behind.
func (w *Workspace) trySetUp(ctx context.Context) error {
	spec, err := w.trialSpec()
	if err != nil {
		return err
	}
	trial, err := w.factory.OpenCheck(ctx, spec)
	if err != nil {
		return err
	}
	err = trial.findTools(ctx, true)
	if err == nil {
		err = trial.noteStarted(ctx)
	}
	return errors.Join(err, trial.Remove(ctx))
}

// probe returns the digest of the toolchain, for which it opens an empty sandbox unless another job has just looked.
// With no set-up to install them, it also looks for the tools, and returns "" if one is missing.
func (w *Workspace) probe(ctx context.Context) (toolchain string, err error) {
	caches, recipe := w.factory.config.Caches, w.recipe()
	if recalled := caches.recall(recipe); recalled != "" {
		return recalled, nil
	}
	spec, err := w.trialSpec()
	if err != nil {
		return "", err
	}
	trial, err := w.factory.newWorkspace(ctx, spec)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, trial.Remove(ctx)) }()
	if err := w.factory.Remove(ctx, spec.Workspace); err != nil {
		return "", err
	}
	if err := trial.openSandbox(ctx, nil); err != nil {
		return "", err
	}
	toolchain, err = trial.toolchain(ctx, recipe)
	if err != nil || !hasSetUp(w.source.Policy) && trial.findTools(ctx, false) != nil {
		return "", err
	}
	caches.remember(recipe, toolchain)
	return toolchain, nil
}

// hasTools reports whether a workspace with no set-up has its tools, room for the entries, and the policy's scripts.
func (w *Workspace) hasTools(ctx context.Context) (bool, error) {
	if toolchain, err := w.probe(ctx); toolchain == "" || err != nil {
		return false, err
	}
	tree, err := w.source.Repo.FS(w.source.At.Start)
	if err != nil {
		return false, err
	}
	if _, err := w.entriesIn(tree); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(w.tools(), func(t tool) bool {
		if !t.isScript() {
			return false
		}
		info, err := fs.Stat(tree, path.Join(t.dir, t.program))
		return err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0
	}), nil
}
