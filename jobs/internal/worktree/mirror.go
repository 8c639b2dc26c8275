package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// maxPacks is how many fetches pile up in a mirror before they are joined into one pack.
const maxPacks = 50

// Mirror is the server's bare copy of one repository, safe for concurrent jobs and processes.
//
// No object is ever dropped from it, even after a forced push, since a stopped job's workspace may still borrow it.
type Mirror struct{ dir string }

var unsafeInName = regexp.MustCompile(`[^a-z0-9]+`)

// OpenMirror returns the mirror for key under root (data_dir/mirrors), making it if need be. Jobs can read every
// object of their mirror, so a key must never pass from one repository to another: use its id, not its name.
func OpenMirror(ctx context.Context, root, key string) (*Mirror, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, fmt.Errorf("make the folder for mirrors: %w", err)
	}
	readable := strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(key), "-"), "-")
	sum := sha256.Sum256([]byte(key))
	m := &Mirror{dir: filepath.Join(root, fmt.Sprintf("%.60s-%x.git", readable, sum[:10]))}
	if err := m.create(ctx); err != nil {
		return nil, fmt.Errorf("make the mirror of %s: %w", key, err)
	}
	return m, nil
}

func (m *Mirror) create(ctx context.Context) error {
	if exists(m.dir) {
		return nil
	}
	lock, err := waitForLock(ctx, m.dir+".write")
	if err != nil {
		return err
	}
	defer lock.Close()
	if exists(m.dir) {
		return nil
	}
	fresh := m.dir + ".new"
	if err := os.RemoveAll(fresh); err != nil {
		return err
	}
	if err := initBare(ctx, fresh); err != nil {
		return err
	}
	return os.Rename(fresh, m.dir)
}

// Objects returns the folder that a sandbox may be shown, read-only.
func (m *Mirror) Objects() string { return filepath.Join(m.dir, "objects") }

// Fetch brings in one ref, given by its full name or as HEAD, and returns its commit. It fails with [ErrNoSuchRef],
// [ErrAuth] or [ErrTemporary] when the remote is the cause. Repos that are already open see what it fetched.
func (m *Mirror) Fetch(ctx context.Context, remote Remote, ref string) (string, error) {
	if err := checkRef(ref); err != nil {
		return "", err
	}
	lock, err := waitForLock(ctx, m.dir+".write")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := m.clearLeftovers(); err != nil {
		return "", fmt.Errorf("clear the mirror's stale locks: %w", err)
	}
	// Hashed names cannot collide as the branches a and a/b, or A and a, would on disk.
	local := fmt.Sprintf("refs/fetched/%x", sha256.Sum256([]byte(ref)))
	_, err = remote.run(ctx, call{gitDir: m.dir, lock: lock, args: []string{
		"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow",
		"--", remote.URL, "+" + ref + ":" + local,
	}})
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w", ref, classify(err))
	}
	if err := m.compact(ctx, lock); err != nil {
		return "", err
	}
	return call{gitDir: m.dir, args: []string{"rev-parse", "--verify", local + "^{commit}"}}.run(ctx)
}

// clearLeftovers removes what a killed git leaves. The caller holds the write lock, so no git is using it.
func (m *Mirror) clearLeftovers() error {
	return filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := entry.Name()
		if ext := filepath.Ext(name); ext == ".lock" || ext == ".keep" ||
			strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-") {
			return os.Remove(path)
		}
		return nil
	})
}

// compact joins packs once there are many. It never waits for borrowers: sandboxes and Repos look again when a pack
// has gone, and every object is in the new one.
func (m *Mirror) compact(ctx context.Context, lock *os.File) error {
	entries, err := os.ReadDir(filepath.Join(m.Objects(), "pack"))
	if err != nil {
		return err
	}
	packs := 0
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".pack" {
			packs++
		}
	}
	if packs <= maxPacks {
		return nil
	}
	_, err = call{gitDir: m.dir, lock: lock, args: []string{
		"repack", "-a", "-d", "-n", "--quiet", "--keep-unreachable", "--no-write-bitmap-index",
	}}.run(ctx)
	return err
}

func (m *Mirror) tips(ctx context.Context) ([]string, error) {
	out, err := call{gitDir: m.dir, args: []string{"for-each-ref", "--format=%(objectname)"}}.run(ctx)
	return strings.Fields(out), err
}

// shallowFile lists where history ends when the remote is itself a shallow clone. It is absent otherwise.
func (m *Mirror) shallowFile() string { return filepath.Join(m.dir, "shallow") }

// waitForLock takes a lock that ends with its holders, however they end.
func waitForLock(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the mirror: %w", err)
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
			select {
			case <-time.After(20 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		file.Close()
		return nil, fmt.Errorf("lock the mirror: %w", err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
