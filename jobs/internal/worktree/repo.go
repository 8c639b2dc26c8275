package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// Repo is one job's bare repository on the server. It reads through to its mirror and writes only to itself, and is
// disposable: after a restart, make a new one and import the job's packs. It is safe for concurrent use.
type Repo struct {
	dir     string
	mirror  *Mirror
	objects *objects
	listing listing
	// origin is nil until [Repo.SetOrigin] is called.
	origin atomic.Pointer[Origin]
	links  links
	// unnormalizedOf has the results of unnormalized, by commit.
	unnormalizedOf sync.Map
}

// NewRepo makes an empty Repo in a new folder under parent, which no sandbox may be able to write.
// Close removes the folder; after a crash the caller removes parent.
func (m *Mirror) NewRepo(ctx context.Context, parent string) (*Repo, error) {
	dir, err := filepath.Abs(filepath.Join(parent, "repo-"+rand.Text(), "git"))
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return nil, fmt.Errorf("make the job's repository: %w", err)
	}
	r := &Repo{dir: dir, mirror: m, objects: newObjects(dir, m.shownDir(), m.dir)}
	_, err = call{args: []string{"init", "--quiet", "--bare", "--template=", "--shared=0644", "--object-format=sha1", dir}}.run(ctx)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(m.Objects()+"\n"), 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the job's repository: %w", err), r.Close())
	}
	return r, nil
}

// Close removes the repository.
func (r *Repo) Close() error { return os.RemoveAll(filepath.Dir(r.dir)) }

// Mirror returns the mirror that the repository reads through to.
func (r *Repo) Mirror() *Mirror { return r.mirror }

func (r *Repo) call(args ...string) call {
	return call{gitDir: r.dir, args: args, env: []string{"GIT_SHALLOW_FILE=" + r.mirror.shallowFile()}}
}

// Import adds a pack of at most maxBytes. Every object must be well formed and everything that it refers to must be
// present, or nothing is added. It fails with [ErrBadPack] or a [*LimitError].
func (r *Repo) Import(ctx context.Context, pack io.Reader, maxBytes int64) error {
	if maxBytes <= 0 {
		return errors.New("importing a pack needs a limit on its size")
	}
	c := r.call("index-pack", "--strict", "--stdin", fmt.Sprintf("--max-input-size=%d", maxBytes)).reading(pack)
	// A small pack can describe a huge object.
	c.env = append(c.env, "GIT_ALLOC_LIMIT=1g")
	_, err := c.run(ctx)
	if failure, ok := errors.AsType[*gitError](err); ok {
		if strings.Contains(failure.stderr, "exceeds maximum allowed size") {
			return &LimitError{Limit: "packed bytes", Max: maxBytes}
		}
		return fmt.Errorf("%w: %s", ErrBadPack, failure.stderr)
	}
	return err
}

// Pack writes a pack of head and its history, less all that the excluded commits reach.
func (r *Repo) Pack(ctx context.Context, w io.Writer, head string, exclude ...string) error {
	c := r.packing([]string{head}, exclude)
	c.stdout = w
	_, err := c.run(ctx)
	return err
}

func (r *Repo) packing(heads, exclude []string) call {
	return r.call("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset").walking(heads, exclude)
}

// Has reports whether the commit is present.
func (r *Repo) Has(commit string) bool {
	_, err := r.Commit(commit)
	return err == nil
}

// Tree returns the id of a commit's tree.
func (r *Repo) Tree(commit string) (string, error) {
	c, err := r.Commit(commit)
	return c.Tree, err
}

// MergeBase returns the best common ancestor of two commits, or [ErrNoMergeBase].
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	bases, err := r.mergeBases(ctx, a, b)
	if err != nil {
		return "", err
	}
	return bases[0], nil
}

func (r *Repo) mergeBases(ctx context.Context, a, b string) ([]string, error) {
	if a == b && r.Has(a) {
		return []string{a}, nil
	}
	bases, err := r.forks(ctx, a, b)
	if err == nil && len(bases) == 0 {
		err = fmt.Errorf("%s and %s: %w", a, b, ErrNoMergeBase)
	}
	return bases, err
}

// forks returns the newest commits in a commit's history that any of the others has too.
func (r *Repo) forks(ctx context.Context, commit string, others ...string) ([]string, error) {
	out, err := r.call("merge-base", "--all").naming(commit).naming(others...).run(ctx)
	if exitedWith(err, 1) {
		return nil, nil
	}
	return strings.Fields(out), err
}

// IsAncestor reports whether ancestor is commit itself or in its history.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	_, err := r.call("merge-base", "--is-ancestor").naming(ancestor, commit).run(ctx)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// Commits returns the commits that head reaches and none of the excluded ones do, parents first.
func (r *Repo) Commits(ctx context.Context, head string, exclude ...string) ([]Commit, error) {
	out, err := r.call("rev-list", "--topo-order", "--reverse", "--stdin").walking([]string{head}, exclude).run(ctx)
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for id := range strings.FieldsSeq(out) {
		commit, err := r.Commit(id)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

// Patch returns the change between two commits as text that git apply takes, binary files included.
// Paths, if given, narrow it.
func (r *Repo) Patch(ctx context.Context, from, to string, paths ...string) (string, error) {
	return r.patch(ctx, from, to, append([]string{"--binary", "--"}, paths...)...)
}

// TextPatch returns the change between two commits for a person to read. Unlike Patch it shows every file as text,
// since a script with one odd byte still runs, and it leaves out what a deleted file held.
func (r *Repo) TextPatch(ctx context.Context, from, to string) (string, error) {
	return r.patch(ctx, from, to, "--text", "--irreversible-delete", "--")
}

func (r *Repo) patch(ctx context.Context, from, to string, args ...string) (string, error) {
	var patch strings.Builder
	c := r.call("diff-tree", "-r", "--patch", "--find-renames").naming(from, to)
	c.args = append(c.args, args...)
	c.stdout = &patch
	_, err := c.run(ctx)
	return patch.String(), err
}
