package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Commit is a commit as read from a Repo.
type Commit struct {
	ID, Tree string
	Parents  []string
	Author   Signature
	Message  string
}

// Signature is the author and committer of a new commit. The same inputs always give the same commit.
// Fields left zero have fixed values, which suits commits that are never published.
type Signature struct {
	Name, Email string
	When        time.Time
}

func (s Signature) environment() []string {
	date := fmt.Sprintf("@%d +0000", max(s.When.Unix(), 1))
	name, email := cmp.Or(s.Name, "Errand"), cmp.Or(s.Email, "errand@localhost")
	return []string{
		"GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_AUTHOR_DATE=" + date,
		"GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email, "GIT_COMMITTER_DATE=" + date,
	}
}

// CommitTree makes a commit of a tree.
func (r *Repo) CommitTree(ctx context.Context, tree string, parents []string, message string, by Signature) (string, error) {
	c := r.call("commit-tree").naming(tree)
	for _, parent := range parents {
		c.args = append(c.args, "-p")
		c = c.naming(parent)
	}
	c.env = append(c.env, by.environment()...)
	c.stdin = strings.NewReader(strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n")
	return c.run(ctx)
}

// Edit replaces or removes one file.
type Edit struct {
	Path   string
	Remove bool
	// ID names content that the Repo has, such as an [Entry]'s. Without it, Content is used.
	ID      string
	Content []byte
	// Mode is Regular unless set.
	Mode Mode
}

// Put returns the edit that makes path the given side of a change, which removes it if that side does not exist.
func Put(path string, entry Entry) Edit {
	return Edit{Path: path, Remove: !entry.Exists(), ID: entry.ID, Mode: entry.Mode}
}

// CommitEdits makes a child of parent with the edits applied in order. A file displaces a folder of the same name,
// and the other way round.
func (r *Repo) CommitEdits(ctx context.Context, parent string, edits []Edit, message string, by Signature) (string, error) {
	tree, err := r.editTree(parent, edits)
	if err != nil {
		return "", err
	}
	return r.CommitTree(ctx, tree, []string{parent}, message, by)
}

// CommitFiles makes a commit with no parent from a folder of regular files, such as a proof.
func (r *Repo) CommitFiles(ctx context.Context, files fs.FS, message string, by Signature) (string, error) {
	var edits []Edit
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%q is not a regular file", path)
		}
		id, err := r.objects.writeFile(files, path)
		edits = append(edits, Edit{Path: path, ID: id.String()})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("read the files to commit: %w", err)
	}
	tree, err := r.editTree("", edits)
	if err != nil {
		return "", err
	}
	return r.CommitTree(ctx, tree, nil, message, by)
}

// Merge makes a commit with the parents ours and theirs, or fails with a [*ConflictError]. If one of them already
// contains the other, it returns that one.
func (r *Repo) Merge(ctx context.Context, ours, theirs, message string, by Signature) (string, error) {
	bases, err := r.mergeBases(ctx, ours, theirs)
	switch {
	case err != nil:
		return "", err
	case bases[0] == theirs:
		return ours, nil
	case bases[0] == ours:
		return theirs, nil
	}
	index, err := r.newIndex(ctx, ours)
	if err != nil {
		return "", err
	}
	defer index.remove()
	if unmerged, err := index.merge(ctx, bases, ours, theirs); err != nil || len(unmerged) > 0 {
		return "", cmp.Or(err, error(&ConflictError{Paths: slices.Sorted(maps.Keys(unmerged))}))
	}
	return index.commit(ctx, message, by, ours, theirs)
}

func (i index) commit(ctx context.Context, message string, by Signature, parents ...string) (string, error) {
	tree, err := i.call("write-tree").run(ctx)
	if err != nil {
		return "", err
	}
	return i.repo.CommitTree(ctx, tree, parents, message, by)
}

// merge merges theirs into an index of ours, and returns the files that are left unmerged.
func (i index) merge(ctx context.Context, bases []string, ours, theirs string, settings ...setting) (map[string]stages, error) {
	// merge-tree --write-tree would need git 2.38. Merge drivers and filters need config, of which there is none.
	c := i.call(slices.Concat([]string{"merge-recursive"}, bases, []string{"--", ours, theirs})...)
	c.settings = settings
	if _, err := c.run(ctx); !exitedWith(err, 1) {
		return nil, err
	}
	listing, err := i.call("ls-files", "-z", "--unmerged").run(ctx)
	if err != nil || listing == "" {
		return nil, cmp.Or(err, error(&ConflictError{}))
	}
	return readStages(listing), nil
}

// index is a throwaway index with an empty working folder.
type index struct {
	repo *Repo
	dir  string
}

func (r *Repo) newIndex(ctx context.Context, from string) (index, error) {
	i := index{repo: r, dir: filepath.Join(filepath.Dir(r.dir), "index-"+rand.Text())}
	if err := errors.Join(os.Mkdir(i.dir, 0o700), os.Mkdir(filepath.Join(i.dir, "work"), 0o700)); err != nil {
		return i, fmt.Errorf("make a temporary git index: %w", err)
	}
	_, err := i.call("read-tree").naming(from).run(ctx)
	if err != nil {
		i.remove()
	}
	return i, err
}

func (i index) call(args ...string) call {
	c := i.repo.call(args...)
	c.workDir = filepath.Join(i.dir, "work")
	c.env = append(c.env, "GIT_INDEX_FILE="+filepath.Join(i.dir, "index"), "GIT_WORK_TREE="+c.workDir)
	return c
}

// remove may fail unnoticed: the folder goes with the Repo in any case.
func (i index) remove() { _ = os.RemoveAll(i.dir) }
