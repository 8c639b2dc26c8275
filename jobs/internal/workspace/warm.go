package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// A set-up can list a folder, test for a file or ask git, and none of that leaves a trace. So nothing is assumed of
// what it used: its result is reused only under the very same circumstances, and any other commit runs it again in a
// clean checkout, with only the base's downloads in place. Only a caller that knows better names a [Source.SetUpAs].

// listRefs prints every ref but the branch that is checked out, and where a shallow history ends.
const listRefs = `git for-each-ref --format='%(if)%(HEAD)%(then)%(else)%(refname) %(objectname)%(end)' | sed '/^$/d'
cat .git/shallow 2>/dev/null; exit 0`

// circumstances returns a digest of all that set-up can see of a new checkout, the repositories before it included.
// The toolchain is not part of it, since one job has only one.
func (c *Checkout) circumstances(ctx context.Context, at worktree.Checkpoint) (string, error) {
	var earlier []string
	for _, other := range c.workspace.checkouts[:slices.Index(c.workspace.checkouts, c)] {
		earlier = append(earlier, other.setUpUnder)
	}
	refs, err := c.workspace.script(ctx, sandbox.Command{Dir: c.Dir()}, listRefs)
	return digest(at.Commit, refs, c.recipe(), c.Dir(), c.workspace.factory.grantedHosts(), earlier), err
}

// warmUp sets a checkout in a new workspace up, by unpacking what an earlier set-up made if there was one.
func (c *Checkout) warmUp(ctx context.Context, at worktree.Checkpoint) (made []string, err error) {
	if len(c.source.Policy.Setup) == 0 {
		c.setUpUnder = at.Commit
		if damage := c.unpackCaches(ctx, at, nil); damage != nil {
			return []string{}, c.startCold(ctx, damage, at)
		}
		return []string{}, nil
	}
	place, stored, done, err := c.findSetUp(ctx, worktree.Checkpoint{Commit: cmp.Or(c.source.SetUpAs, at.Commit)})
	if err == nil && stored == nil && c.source.SetUpAs != "" {
		done()
		place, stored, done, err = c.findSetUp(ctx, at)
	}
	if err != nil {
		return nil, err
	}
	defer done()
	if failure, failed := c.workspace.factory.failedSetUps.Load(c.setUpUnder); failed && stored == nil {
		c.workspace.factory.say("Set-up has already failed on %.12s.", at.Commit)
		return nil, failure.(error)
	}
	damage := c.unpackCaches(ctx, at, stored)
	if damage == nil && stored != nil {
		damage = c.unpackSetUp(ctx, place, stored)
		if damage == nil {
			return stored.Made, nil
		}
	}
	if damage != nil {
		if err := c.startCold(ctx, damage, at); err != nil {
			return nil, err
		}
		if c.source.SetUpAs != "" {
			return nil, c.setUp(ctx) // The place may be the other commit's.
		}
	}
	return c.makeSetUp(ctx, at, place)
}

// findSetUp returns where a commit's set-up is kept and, as [Checkout.claim] does, what is there.
func (c *Checkout) findSetUp(ctx context.Context, at worktree.Checkpoint) (p place, stored *layer, done func(), err error) {
	if c.setUpUnder, err = c.circumstances(ctx, at); err != nil {
		return p, nil, nil, err
	}
	if p, err = c.placeOfSetUp(ctx, at); err != nil {
		return p, nil, nil, err
	}
	stored, done, err = c.claim(ctx, p)
	return p, stored, done, err
}

// place is where a set-up is kept. Without caches it is kept nowhere.
type place struct {
	caches     *Caches
	key        string
	forAllJobs bool
}

// placeOfSetUp chooses between the caches of all jobs and the job's own.
func (c *Checkout) placeOfSetUp(ctx context.Context, at worktree.Checkpoint) (place, error) {
	config := c.workspace.factory.config
	if !c.isBase(at) || !c.workspace.sharesSetUp() {
		return place{caches: config.OwnCaches, key: layerKey(CachePrefix, at.Commit, c.setUpUnder, setUpLayer)}, nil
	}
	folder, err := c.workspace.cacheFolder(ctx)
	return place{caches: config.Caches, key: layerKey(folder, at.Commit, c.setUpUnder, setUpLayer), forAllJobs: true}, err
}

// isBase reports whether a set-up at the checkpoint runs nothing but the base's code.
func (c *Checkout) isBase(at worktree.Checkpoint) bool {
	return c.isFirst() && at.Commit == c.source.Base
}

// sharesSetUp reports whether other jobs may be given the base's set-up. One that is handed a secret could write it
// anywhere, and what is in a path grant can change from job to job.
func (w *Workspace) sharesSetUp() bool {
	config := w.factory.config
	return config.Caches != nil && len(config.Declaration.Grants) == 0 && len(setUpSecrets(w.source.Policy)) == 0
}

func setUpSecrets(rules *policy.Policy) (names []string) {
	for _, step := range rules.Setup {
		names = append(names, step.Requires.Secrets...)
	}
	return names
}

// hasWritableGrant reports whether an agent may have written what the workspace's set-up can read.
func (w *Workspace) hasWritableGrant() bool {
	return w.holdsWork && slices.ContainsFunc(w.factory.config.Declaration.Grants, func(g sandbox.Grant) bool { return !g.ReadOnly })
}

// claim returns the set-up that a place holds. If there is none, other workspaces wait for this one to call done.
func (c *Checkout) claim(ctx context.Context, p place) (stored *layer, done func(), err error) {
	if p.caches == nil {
		return nil, func() {}, nil
	}
	if done, err = p.caches.turn(ctx, p.key); err != nil {
		return nil, nil, err
	}
	stored, err = p.caches.read(ctx, p.key, nil)
	if err != nil || slices.ContainsFunc(stored.Over, func(key string) bool { return c.workspace.grantedLayer(ctx, key) == nil }) {
		return nil, done, nil //nolint:nilerr // one that is missing, or cannot be read, is made again
	}
	done()
	return stored, done, nil
}

// setUpScope is all that a set-up can write and that lasts. Git's index and logs describe one sandbox's files alone.
func (c *Checkout) setUpScope() sandbox.Scope {
	return sandbox.Scope{
		Folders: []string{sandbox.Root, sandbox.Home}, Exclude: []string{stateDir, c.Dir() + "/.git/index", c.Dir() + "/.git/logs"},
		Marks: stateDir + "/set-up-marks", MaxBytes: c.workspace.factory.config.MaxCacheBytes,
	}
}

// renameBranch moves HEAD from one branch to another at the same commit. It writes the files itself, since git would
// refuse a name below that of the base branch.
const renameBranch = `set -e
commit=$(git rev-parse HEAD)
git update-ref -d "refs/heads/$1"
mkdir -p ".git/refs/heads/$2" && rmdir ".git/refs/heads/$2"
echo "$commit" >".git/refs/heads/$2"
echo "ref: refs/heads/$2" >.git/HEAD`

// onChecksBranch runs work while the branch has the name that it has in every check, so that set-up never sees a job's.
func (c *Checkout) onChecksBranch(ctx context.Context, work func() error) error {
	if c.source.Branch == "" {
		return work()
	}
	rename := func(from, to string) error {
		if _, err := c.workspace.script(ctx, sandbox.Command{Dir: c.Dir()}, renameBranch, from, to); err != nil {
			return fmt.Errorf("rename the branch %s to %s: %w", from, to, err)
		}
		return nil
	}
	if err := rename(c.source.Branch, worktree.UnnamedBranch); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return rename(worktree.UnnamedBranch, c.source.Branch)
}

func (c *Checkout) unpackSetUp(ctx context.Context, p place, stored *layer) error {
	w := c.workspace
	w.factory.say("Set-up is warm: it was made from %.12s.", stored.Commit)
	return c.onChecksBranch(ctx, func() error {
		return w.unpack(ctx, p.caches, stored, func(archive io.Reader) error { return w.box.Restore(ctx, c.setUpScope(), archive) })
	})
}

// makeSetUp runs set-up, and stores what it wrote before any other command can add to that.
func (c *Checkout) makeSetUp(ctx context.Context, at worktree.Checkpoint, p place) (made []string, err error) {
	w, f := c.workspace, c.workspace.factory
	if w.hasWritableGrant() {
		return nil, c.setUp(ctx)
	}
	if p.forAllJobs {
		f.say("Making the warm set-up from %.12s.", at.Commit)
	}
	err = c.onChecksBranch(ctx, func() error {
		if p.caches == nil {
			return c.setUpNotingFailure(ctx)
		}
		if err := w.box.Mark(ctx, c.setUpScope()); err != nil {
			return err
		}
		if err := c.setUpNotingFailure(ctx); err != nil {
			return err
		}
		made = c.listMade(ctx, at)
		return f.forgive(ctx, "The set-up was not kept", c.storeSetUp(ctx, at, p, made))
	})
	if err != nil || !c.isBase(at) {
		return made, err
	}
	return made, f.forgive(ctx, "The base's downloads were not kept", w.exportDownloads(ctx))
}

func (c *Checkout) setUpNotingFailure(ctx context.Context) error {
	err := c.setUp(ctx)
	_, failed := errors.AsType[*SetupError](err)
	_, missing := errors.AsType[*MissingToolError](err)
	if (failed || missing) && ctx.Err() == nil {
		c.workspace.factory.failedSetUps.Store(c.setUpUnder, err)
	}
	return err
}

// listMade returns the paths of the checkout that set-up touched, or nil if that cannot be said.
func (c *Checkout) listMade(ctx context.Context, at worktree.Checkpoint) []string {
	// Against the commit and not the index, to which set-up may have added.
	const list = `git ls-files -z --others --directory && git diff-index -z --name-only "$1" --`
	out, err := c.workspace.script(ctx, sandbox.Command{Dir: c.Dir()}, list, at.Commit)
	if err != nil || !utf8.ValidString(out) { // JSON would not keep such a name
		return nil
	}
	made := []string{}
	for name := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
		made = append(made, path.Clean(name))
	}
	return made
}

func (c *Checkout) storeSetUp(ctx context.Context, at worktree.Checkpoint, p place, made []string) error {
	w := c.workspace
	l := w.newLayer(p.key, at.Commit)
	l.Made = made
	for _, under := range w.caches {
		l.Over = append(l.Over, under.key)
	}
	// The scope already limits the files' content. Twice that leaves room for the archive's own headers.
	err := p.caches.write(ctx, l, 2*w.factory.config.MaxCacheBytes, func(archive io.Writer) error {
		archived, err := w.box.Snapshot(ctx, c.setUpScope(), archive)
		if err == nil && archived.LeftOut > 0 {
			return fmt.Errorf("%d files cannot be read or are over the limit of %d bytes", archived.LeftOut, w.factory.config.MaxCacheBytes)
		}
		return err
	})
	if err != nil || !p.forAllJobs {
		return err
	}
	return p.caches.prune(ctx, l)
}

// newLayer describes a layer with what a job must be allowed in order to be given it.
func (w *Workspace) newLayer(key, commit string) *layer {
	return &layer{
		key: key, Commit: commit, Hosts: w.factory.grantedHosts(), Secrets: setUpSecrets(w.source.Policy),
		PrivateRegistry: w.factory.Record().PrivateRegistry,
	}
}

// unpack hands a layer's archive to apply. One that is damaged is deleted, so that it is made again.
func (w *Workspace) unpack(ctx context.Context, from *Caches, l *layer, apply func(archive io.Reader) error) error {
	w.factory.note(func(r *Record) {
		r.PrivateRegistry = r.PrivateRegistry || l.PrivateRegistry
		r.Secrets = append(r.Secrets, l.Secrets...)
	})
	_, err := from.read(ctx, l.key, apply)
	if err != nil && !sandboxFailed(ctx, err) {
		return errors.Join(err, from.blobs.Delete(ctx, l.key))
	}
	return err
}

// startCold empties the workspace after a layer could not be unpacked, and checks the commit out again. For a further
// repository that would wipe the earlier ones, so the start fails, and the next one does without the layer.
func (c *Checkout) startCold(ctx context.Context, damage error, at worktree.Checkpoint) error {
	if sandboxFailed(ctx, damage) || !c.isFirst() {
		return damage
	}
	c.workspace.factory.say("Starting cold, as the warm caches could not be used: %v", damage)
	c.workspace.caches = nil
	if err := c.workspace.empty(ctx); err != nil {
		return err
	}
	return c.checkOut(ctx, at)
}

// sandboxFailed tells a failure of the sandbox or the context from one of a cache, which costs only time.
func sandboxFailed(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || sandbox.CodeOf(err) != "" && isFatal(err))
}

// forgive logs a failure of a cache, and returns any other.
func (f *Factory) forgive(ctx context.Context, consequence string, err error) error {
	if err == nil || sandboxFailed(ctx, err) {
		return err
	}
	f.say("%s: %v", consequence, err)
	return nil
}
