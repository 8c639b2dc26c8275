package bench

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
func (b *Bench) startUnlessSure(ctx context.Context) error {
	if b.factory.config.Caches == nil || b.source.Base == "" || b.attached() || len(b.checkouts) > 1 {
		return b.Start(ctx)
	}
	if !hasSetUp(b.source.Policy) {
		if sure, err := b.hasTools(ctx); sure || err != nil {
			return err
		}
		return b.Start(ctx)
	}
	if b.source.At.Start != b.source.Base || !b.sharesSetUp() {
		return b.Start(ctx)
	}
	if sure, err := b.vouch(ctx); sure || err != nil {
		return err
	}
	if err := b.Start(ctx); err != nil || !b.blank || b.source.At.Commit != b.source.Base {
		return err
	}
	return b.noteStarted(ctx)
}

// vouch reports whether set-up, the tools and the services have been seen to work on the base, with this toolchain.
func (b *Bench) vouch(ctx context.Context) (sure bool, err error) {
	starts, err := b.factory.config.Caches.candidates(ctx, b.startsFolder(), startedLayer, b.source.Base)
	switch {
	case err != nil:
		return false, b.factory.forgive(ctx, "The warm caches could not be listed", err)
	case len(starts) == 0:
		return true, b.rehearse(ctx)
	case !isOf(starts[0], b.source.Base):
		// The base has moved, so set-up must run, and that is quickest in the sandbox that needs it.
		return false, nil
	}
	toolchain, err := b.probe(ctx)
	return slices.Contains(starts, b.startKey(toolchain)), err
}

func (b *Bench) startsFolder() string { return cacheFolder(b.identity(), b.recipe()) }

func (b *Bench) startKey(toolchain string) string {
	return layerKey(b.startsFolder(), b.source.Base, digest(toolchain, b.factory.grantedHosts()), startedLayer)
}

// noteStarted tells later jobs that the bench, which is new and at its base, has started.
func (b *Bench) noteStarted(ctx context.Context) error {
	caches := b.factory.config.Caches
	toolchain, err := b.toolchain(ctx, b.recipe())
	if err != nil {
		return err
	}
	caches.remember(b.recipe(), toolchain)
	l := b.newLayer(b.startKey(toolchain), b.source.Base)
	err = caches.write(ctx, l, 0, func(io.Writer) error { return nil })
	return b.factory.forgive(ctx, "The start was not noted", errors.Join(err, caches.prune(ctx, l)))
}

// trialSpec describes a throwaway bench at the base, in which no job's code ever runs.
func (b *Bench) trialSpec() (spec Spec, err error) {
	spec = Spec{Workspace: cmp.Or(b.factory.config.SetupWorkspace, b.workspace+"-setup"), Source: b.source}
	spec.Branch = ""
	spec.At, err = spec.Repo.At(spec.Base)
	return spec, err
}

// rehearse tries a recipe that has never worked. It is the likeliest to fail or to wait for a host, and then leaves no
// workspace behind.
func (b *Bench) rehearse(ctx context.Context) error {
	spec, err := b.trialSpec()
	if err != nil {
		return err
	}
	trial, err := b.factory.OpenCheck(ctx, spec)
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
func (b *Bench) probe(ctx context.Context) (toolchain string, err error) {
	caches, recipe := b.factory.config.Caches, b.recipe()
	if recalled := caches.recall(recipe); recalled != "" {
		return recalled, nil
	}
	spec, err := b.trialSpec()
	if err != nil {
		return "", err
	}
	trial, err := b.factory.newBench(ctx, spec, false)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, trial.Remove(ctx)) }()
	if err := b.factory.Remove(ctx, spec.Workspace); err != nil {
		return "", err
	}
	if err := trial.openSandbox(ctx, nil); err != nil {
		return "", err
	}
	toolchain, err = trial.toolchain(ctx, recipe)
	if err != nil || !hasSetUp(b.source.Policy) && trial.findTools(ctx, false) != nil {
		return "", err
	}
	caches.remember(recipe, toolchain)
	return toolchain, nil
}

// hasTools reports whether a bench with no set-up has its tools, room for the entries, and the policy's scripts.
func (b *Bench) hasTools(ctx context.Context) (bool, error) {
	if toolchain, err := b.probe(ctx); toolchain == "" || err != nil {
		return false, err
	}
	tree, err := b.source.Repo.FS(b.source.At.Start)
	if err != nil {
		return false, err
	}
	if _, err := b.entriesIn(tree); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(b.tools(), func(t tool) bool {
		if !t.isScript() {
			return false
		}
		info, err := fs.Stat(tree, path.Join(t.dir, t.program))
		return err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0
	}), nil
}
