package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/lock"
)

// Mirror is the server's bare copy of one repository, safe for concurrent jobs and processes.
//
// It keeps all that it has fetched, even after a forced push, since a stopped job's work may be built on that. Sandboxes
// are shown only a part: see [showing]. It is a cache, and empties itself when it is found damaged: see [Mirror.mend].
type Mirror struct {
	dir string
	// life is what lifeFile held when the mirror was opened.
	life string
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// OpenMirror returns the mirror for key under root (data_dir/mirrors), making or mending it if need be. Jobs read
// their mirror's objects, so a key must never pass from one repository to another: use its id, not its name.
func OpenMirror(ctx context.Context, root, key string) (*Mirror, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, fmt.Errorf("find the folder for mirrors: %w", err)
	}
	readable := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(key), "-"), "-")
	sum := sha256.Sum256([]byte(key))
	m := &Mirror{dir: filepath.Join(root, fmt.Sprintf("%.60s-%x.git", readable, sum[:10]))}
	if !m.untouched() {
		lock, err := m.lockMended(ctx, false)
		if err != nil {
			return nil, fmt.Errorf("open the mirror of %s: %w", key, err)
		}
		defer lock.Close()
	}
	m.life = m.read(lifeFile)
	return m, nil
}

// Objects returns the folder through which the server's git reads every object.
func (m *Mirror) Objects() string { return filepath.Join(m.dir, "objects") }

// Fetch brings in one ref, given by its full name or as HEAD, and returns its commit. It fails with [ErrNoSuchRef],
// [ErrAuth] or [ErrTemporary] when the remote is the cause. Repos that are already open see what it fetched.
func (m *Mirror) Fetch(ctx context.Context, remote Remote, ref string) (string, error) {
	return m.fetch(ctx, remote, wanted{ref: ref})
}

// FetchWithTags is Fetch, and in the same exchange makes the mirror's tags those of the remote.
func (m *Mirror) FetchWithTags(ctx context.Context, remote Remote, ref string) (string, error) {
	return m.fetch(ctx, remote, wanted{ref: ref, tags: true})
}

// FetchMainline is FetchWithTags for the default branch, whose history sandboxes borrow from then on.
func (m *Mirror) FetchMainline(ctx context.Context, remote Remote, ref string) (string, error) {
	return m.fetch(ctx, remote, wanted{ref: ref, tags: true, mainline: true})
}

// FetchCommit asks for a commit by its id. GitHub keeps one for a while after the last ref has left it.
func (m *Mirror) FetchCommit(ctx context.Context, remote Remote, id string) error {
	_, err := m.fetch(ctx, remote, wanted{ref: id, byID: true})
	return err
}

// wanted is what one fetch asks for.
type wanted struct {
	ref                  string
	tags, mainline, byID bool
}

const (
	fetchedRefs = "refs/fetched/"
	// formerRefs has, below each fetched ref's name, the commits that it had before it was force-pushed.
	formerRefs = "refs/former/"
	tagRefs    = "refs/tags/"
)

// localName is hashed so that it cannot collide, as the branches a and a/b, or A and a, would on disk.
func localName(ref string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(ref))) }

func (m *Mirror) fetch(ctx context.Context, remote Remote, want wanted) (string, error) {
	invalid := checkRef(want.ref)
	if want.byID {
		invalid = checkIDs(want.ref)
	}
	if invalid != nil {
		return "", invalid
	}
	lock, err := m.lockMended(ctx, false)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	name, sealed := localName(want.ref), m.sealed()
	resolve := m.call(nil, "rev-parse", "--quiet", "--verify", fetchedRefs+name+"^{commit}")
	before, err := resolve.run(ctx)
	if err != nil && !exitedWith(err, 1) {
		return "", err
	}
	fetch := m.call(lock, "fetch", "--quiet", "--no-tags", "--prune", "--no-recurse-submodules", "--no-write-fetch-head",
		"--update-shallow", "--", remote.URL, "+"+want.ref+":"+fetchedRefs+name)
	if want.tags {
		fetch.args = append(fetch.args, "+"+tagRefs+"*:"+tagRefs+"*")
	}
	if _, err := remote.run(ctx, fetch); err != nil {
		return "", fmt.Errorf("fetch %s: %w", want.ref, classify(err))
	}
	if want.mainline && m.read(mainlineFile) != name {
		if err := m.write(mainlineFile, name); err != nil {
			return "", err
		}
	}
	if now, err := m.takeInventory(); err != nil || (before != "" && maps.Equal(now, sealed)) {
		return before, err
	}
	after, err := resolve.run(ctx)
	if err != nil {
		return "", err
	}
	rewritten, err := m.noteRewrite(ctx, lock, want.ref, before, after)
	if err != nil {
		return "", err
	}
	if err := m.show(ctx, lock, want.mainline && sealed.count("objects/pack/", "") == 0, rewritten); err != nil {
		return "", fmt.Errorf("update the part of the mirror that sandboxes see: %w", err)
	}
	return after, m.seal()
}

// noteRewrite remembers where a branch was, if it has moved other than forward.
func (m *Mirror) noteRewrite(ctx context.Context, lock *os.File, ref, before, after string) (rewritten bool, _ error) {
	if before == "" || before == after || !strings.HasPrefix(ref, BranchRef("")) {
		return false, nil
	}
	_, err := m.call(nil, "merge-base", "--is-ancestor", before, after).run(ctx)
	if !exitedWith(err, 1) {
		return false, err
	}
	_, err = m.call(lock, "update-ref", formerRefs+localName(ref)+"/"+before, before).run(ctx)
	return true, err
}

// FormerTips returns the commits from which the mirror has seen a branch force-pushed away.
func (m *Mirror) FormerTips(ctx context.Context, branch string) ([]string, error) {
	found, err := m.refs(ctx, formerRefs+localName(BranchRef(branch)))
	return found.ids(), err
}

// call is a run of git in the mirror. One that writes must be given the lock.
func (m *Mirror) call(lock *os.File, args ...string) call {
	return call{gitDir: m.dir, lock: lock, args: args}
}

// read returns one of the mirror's own notes, or "" if that cannot be read.
func (m *Mirror) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.dir, name))
	return string(content)
}

// write replaces a file of the mirror in one step, since readers take no lock.
func (m *Mirror) write(name, content string) error {
	fresh := filepath.Join(m.dir, "tmp_note")
	if err := os.WriteFile(fresh, []byte(content), 0o644); err != nil {
		return fmt.Errorf("write the mirror's %s: %w", name, err)
	}
	return os.Rename(fresh, filepath.Join(m.dir, name))
}

// shallowFile lists where history ends when the remote is itself a shallow clone. It is absent otherwise.
func (m *Mirror) shallowFile() string { return filepath.Join(m.dir, "shallow") }

// waitForLock takes a lock that ends with its holders, however they end.
func waitForLock(ctx context.Context, path string) (*os.File, error) {
	for {
		if file, err := lock.Take(path); !errors.Is(err, lock.ErrHeld) {
			return file, err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("lock the mirror: %w", ctx.Err())
		}
	}
}
