package bench

import (
	"context"
	"errors"
	"io/fs"
	"path"
)

// vouch reports whether the agent's sandbox is known to start, so that it can wait for its first use. It makes the
// base's warm set-up if there is none, and fails where the start would.
func (b *Bench) vouch(ctx context.Context) (sure bool, err error) {
	caches, rules := b.factory.config.Caches, b.source.Policy
	if caches == nil || b.source.Base == "" || b.attached() || len(b.checkouts) > 1 || takesSecrets(rules) {
		return false, nil
	}
	recipe, trial := b.recipe(), b.newTrial(ctx)
	defer func() { err = errors.Join(err, trial.discard(ctx)) }()

	toolchain := caches.recall(recipe)
	setUp, err := b.setUpWith(ctx, recipe, toolchain, nil)
	if err != nil {
		return false, err
	}
	if toolchain == "" || setUp == nil && hasSetUp(rules) {
		if toolchain, err = trial.probe(ctx, recipe); err != nil {
			return false, err
		}
		if setUp, err = b.setUpWith(ctx, recipe, toolchain, trial); err != nil {
			return false, err
		}
		if hasSetUp(rules) && setUp == nil || !hasSetUp(rules) && trial.findTools(ctx, false) != nil {
			return false, nil
		}
		caches.remember(recipe, toolchain)
	}
	return b.startsAsTried(ctx, setUp)
}

// setUpWith returns the base's warm set-up for a toolchain, or nil. Given a trial, it makes one that is missing.
func (b *Bench) setUpWith(ctx context.Context, recipe, toolchain string, trial *trial) (*layer, error) {
	if toolchain == "" || !hasSetUp(b.source.Policy) {
		return nil, nil
	}
	folder, err := b.folder(ctx, recipe, toolchain)
	switch {
	case err != nil:
		return nil, err
	case trial == nil:
		return b.findSetUp(ctx, folder)
	}
	return b.needSetUp(ctx, folder, trial)
}

// startsAsTried reports whether the commit at which the work starts has the base's set-up, room for the entries, and
// the scripts that the policy names.
func (b *Bench) startsAsTried(ctx context.Context, setUp *layer) (bool, error) {
	start := b.source.At.Start
	if setUp != nil {
		if misfit, err := b.misfit(ctx, setUp, start); misfit != "" || err != nil {
			return false, err
		}
	}
	tree, err := b.source.Repo.FS(start)
	if err != nil {
		return false, err
	}
	if _, err := b.entriesIn(tree); err != nil {
		return false, err
	}
	for _, t := range b.tools() {
		name := path.Join(t.dir, t.program)
		if !t.isScript() || setUp != nil && has(setUp.Scripts, name) {
			continue
		}
		if info, err := fs.Stat(tree, name); err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 {
			return false, nil //nolint:nilerr // a missing script is an answer
		}
	}
	return true, nil
}
