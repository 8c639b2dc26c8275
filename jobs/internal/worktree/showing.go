package worktree

import (
	"context"
	"crypto/rand"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// shownFolder has an objects folder of its own, which sandboxes mount and the rest of the mirror uses as an alternate.
	shownFolder = "shown"
	// showingFile describes what is in it, and mainlineFile has the local name of the default branch.
	showingFile  = "showing"
	mainlineFile = "mainline"

	// maxPacks is how many packs pile up in either part of a mirror before they are joined.
	maxPacks = 50
	// maxLooseRefs keeps small the inventory that every fetch takes.
	maxLooseRefs = 100
)

// showing is the part of a mirror that sandboxes borrow: all that the default branch and the tags reach, and nothing
// else. So no sandbox finds a commit that was force-pushed away, or another job's branch. What a job needs beyond this
// is sent to its sandboxes alone.
type showing struct {
	// edition changes whenever something is taken away.
	edition string
	refs    refList
}

func (m *Mirror) shownDir() string { return filepath.Join(m.dir, shownFolder) }

func (m *Mirror) showing() showing {
	edition, refs, _ := strings.Cut(m.read(showingFile), "\n")
	return showing{edition, parseRefs(refs)}
}

// show brings the shown part up to date after a fetch. Alone says that the other part holds nothing but what a fetch of
// the mainline and the tags has just brought, which can then be shown as it is. Rewritten says that the fetch found a
// forced push.
func (m *Mirror) show(ctx context.Context, lock *os.File, alone, rewritten bool) error {
	before := m.showing()
	vetted := before.refs
	if rewritten {
		vetted = nil
	}
	refs, err := m.showable(ctx, vetted)
	if err != nil {
		return err
	}
	now := showing{before.edition, refs}
	lost, err := m.reachesBeyond(ctx, before.refs.ids(), refs.ids())
	if err != nil {
		return err
	}
	files, err := m.takeInventory()
	if err != nil {
		return err
	}
	if lost || now.edition == "" {
		now.edition = rand.Text()
	}
	switch {
	case alone && !lost:
		err = m.movePacks(m.dir, m.shownDir(), "")
	case now.edition != before.edition || files.count(shownFolder+"/objects/", ".pack") > maxPacks:
		return m.showAnew(ctx, lock, now)
	default:
		_, err = m.packShown(ctx, lock, without(refs.ids(), before.refs.ids()), before.refs.ids())
	}
	if err == nil {
		err = m.announce(ctx, lock, now)
	}
	if err == nil && files.count("objects/", ".pack") > maxPacks {
		err = m.repack(ctx, lock)
	}
	return err
}

// showAnew makes the shown part one pack of just what it is to have. It never waits for borrowers: sandboxes and Repos
// look again when a pack has gone, and a Worktree sends its sandbox what that misses.
func (m *Mirror) showAnew(ctx context.Context, lock *os.File, now showing) error {
	pack, err := m.packShown(ctx, lock, now.refs.ids(), nil)
	if err != nil {
		return err
	}
	if err := m.announce(ctx, lock, now); err != nil {
		return err
	}
	if err := m.movePacks(m.shownDir(), m.dir, pack); err != nil {
		return err
	}
	return m.repack(ctx, lock)
}

func (m *Mirror) announce(ctx context.Context, lock *os.File, now showing) error {
	files, err := m.takeInventory()
	if err == nil && files.count("refs/", "") > maxLooseRefs {
		_, err = m.call(lock, "pack-refs", "--all").run(ctx)
	}
	if err != nil {
		return err
	}
	return m.write(showingFile, now.edition+"\n"+now.refs.String())
}

// showable returns the mainline and the tags, but for any tag that still holds a commit which was force-pushed out of
// a branch. Finding those walks the history, so it is not done while every tag is among the vetted refs.
func (m *Mirror) showable(ctx context.Context, vetted refList) (refList, error) {
	all, err := m.refs(ctx)
	if err != nil {
		return nil, err
	}
	var mainline refList
	if name := m.read(mainlineFile); name != "" {
		mainline = all.under(fetchedRefs + name)
	}
	tags, former := all.under(tagRefs), map[string][]string{}
	if len(without(tags, vetted)) == 0 {
		return append(mainline, tags...), nil
	}
	for _, ref := range all.under(formerRefs) {
		name := path.Base(path.Dir(ref.name))
		former[name] = append(former[name], ref.id)
	}
	var holding []string
	for name, tips := range former {
		oldest, err := m.oldestBeyond(ctx, tips, append(all.under(fetchedRefs+name), mainline...).ids())
		if err != nil {
			return nil, err
		}
		for _, id := range oldest {
			holding = append(holding, "--contains="+id)
		}
	}
	if len(holding) > 0 {
		// git tag walks the history once, where git for-each-ref would for each tag.
		stale, err := m.call(nil, append([]string{"tag", refFormat}, holding...)...).run(ctx)
		if err != nil {
			return nil, err
		}
		tags = without(tags, parseRefs(stale))
	}
	return append(mainline, tags...), nil
}

// oldestBeyond returns the first commits of what heads reach and the excluded do not.
func (m *Mirror) oldestBeyond(ctx context.Context, heads, exclude []string) (oldest []string, err error) {
	out, err := m.call(nil, "rev-list", "--topo-order", "--reverse", "--parents", "--stdin").walking(heads, exclude).run(ctx)
	beyond := map[string]bool{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		if !slices.ContainsFunc(ids[1:], func(parent string) bool { return beyond[parent] }) {
			oldest = append(oldest, ids[0])
		}
		beyond[ids[0]] = true
	}
	return oldest, err
}

// reachesBeyond reports whether heads reach any object that the excluded do not.
func (m *Mirror) reachesBeyond(ctx context.Context, heads, exclude []string) (bool, error) {
	heads = without(heads, exclude)
	if len(heads) == 0 {
		return false, nil
	}
	out, err := m.call(nil, "rev-list", "--objects", "--max-count=1", "--stdin").walking(heads, exclude).run(ctx)
	return out != "", err
}

// packShown adds a pack to the shown part, and returns its name, or "" if there was nothing to pack.
func (m *Mirror) packShown(ctx context.Context, lock *os.File, heads, exclude []string) (string, error) {
	if len(heads) == 0 {
		return "", nil
	}
	c := m.call(lock, "pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset", filepath.Join(packFolder(m.shownDir()), "pack"))
	return c.walking(heads, exclude).run(ctx)
}

func packFolder(gitDir string) string { return filepath.Join(gitDir, "objects", "pack") }

// movePacks moves every pack but one between the mirror's parts. Each is whole in one of them at any moment.
func (m *Mirror) movePacks(from, to, except string) error {
	entries, err := os.ReadDir(packFolder(from))
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return except != "" && strings.Contains(entry.Name(), except) })
	// Backwards, a pack comes before the index by which git finds it.
	for _, entry := range slices.Backward(entries) {
		if err := linkOrMove(filepath.Join(packFolder(from), entry.Name()), filepath.Join(packFolder(to), entry.Name())); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(packFolder(from), entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// linkOrMove moves the file on a file system that has no hard links.
func linkOrMove(from, to string) error {
	if err := os.Link(from, to); err == nil || os.IsExist(err) {
		return nil
	}
	return os.Rename(from, to)
}

// repack joins the packs of the part that is not shown, and drops from them what the shown part has.
func (m *Mirror) repack(ctx context.Context, lock *os.File) error {
	_, err := m.call(lock, "repack", "-a", "-d", "-l", "-n", "--quiet", "--keep-unreachable", "--no-write-bitmap-index").run(ctx)
	return err
}
