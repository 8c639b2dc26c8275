package workspace

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

// Declaration is what the operator declared of a workspace.
type Declaration struct {
	// Spec has the root, the environment, the accounts and the grants.
	sandbox.Spec
	Entries []Entry
	// Gaps say which submodules and LFS files the job goes without. It shares no cache with a job that has them.
	Gaps []string
}

// Entry is a file, a folder or a read-only repository that a workspace starts with.
type Entry struct {
	// Path is absolute, under [sandbox.Root] or [sandbox.Home].
	Path      string
	Ephemeral bool
	// Files are the entry itself, with an empty name, and all that is in it.
	Files []File
	// Commit is set for a repository. Folder then returns a checkout of it on the server.
	Commit string
	Folder func(context.Context) (string, error) `json:"-"`
}

// File is a regular file or a folder.
type File struct {
	Name    string
	Mode    fs.FileMode
	Content []byte
}

func (m Declaration) digest() string {
	return digest(m.Root, m.Env, m.Accounts, m.Grants, m.Entries, m.Gaps)
}

// spec returns the declaration's part of a sandbox. Only the agent's has the grants that can be written, since through
// them a job could alter what a check is given.
func (m Declaration) spec(ctx context.Context, holdsWork bool) (sandbox.Spec, error) {
	spec := m.Spec
	spec.Env = slices.Clone(spec.Env)
	spec.Grants = slices.DeleteFunc(slices.Clone(spec.Grants), func(g sandbox.Grant) bool { return !g.ReadOnly && !holdsWork })
	for _, entry := range m.Entries {
		if entry.Commit == "" {
			continue
		}
		folder, err := entry.Folder(ctx)
		if err != nil {
			return spec, err
		}
		spec.Shares = append(spec.Shares, sandbox.Share{HostPath: folder, GuestPath: entry.Path})
	}
	return spec, nil
}

// Root returns the folder in which commands find the first repository. It is always at [sandbox.Root] too.
func (w *Workspace) Root() string { return cmp.Or(w.factory.config.Declaration.Root, sandbox.Root) }

// Declared returns a digest of the declaration and the recipes, on which the result of any command may depend.
func (w *Workspace) Declared() string {
	parts := []any{w.factory.grantedHosts()}
	for _, c := range w.checkouts {
		parts = append(parts, c.recipe())
	}
	return digest(parts...)
}

// hideEntries keeps the entries that lie in the checkout out of the change.
func (c *Checkout) hideEntries(ctx context.Context, at worktree.Checkpoint) error {
	tree, err := c.source.Repo.FS(at.Commit)
	if err != nil {
		return err
	}
	names, err := c.entriesIn(tree)
	if err != nil {
		return err
	}
	return c.tree.Ignore(ctx, names...)
}

// entriesIn returns the entries that lie in the checkout. One that would replace a file of the repository is refused:
// the tree that is checked must be the tree that is pushed.
func (c *Checkout) entriesIn(tree fs.FS) (names []string, err error) {
	for _, entry := range c.workspace.factory.config.Declaration.Entries {
		name, inside := strings.CutPrefix(entry.Path, c.Dir()+"/")
		if !inside {
			continue
		}
		for part := name; part != "."; part = path.Dir(part) {
			if info, err := fs.Lstat(tree, part); err == nil && (part == name || !info.IsDir()) {
				return nil, &SetupError{
					Repository: c.Name(), Args: []string{"workspace.entries"},
					Reason: fmt.Sprintf("the profile's entry %s would replace the repository's own %s; move one of them", name, part),
				}
			}
		}
		names = append(names, name)
	}
	return names, nil
}

// writeEntries writes the entries, once for a workspace.
func (c *Checkout) writeEntries(ctx context.Context) error {
	if !c.isFirst() {
		return nil
	}
	for _, dir := range []string{sandbox.Root, sandbox.Home} {
		archive, err := c.workspace.factory.config.Declaration.archive(dir)
		if archive != nil {
			_, err = c.workspace.script(ctx, sandbox.Command{Dir: dir, Stdin: archive}, unpack)
		}
		if err != nil {
			return fmt.Errorf("write the workspace's entries: %w", err)
		}
	}
	return nil
}

// unpack runs in the folder that an archive was made for. Its arguments go to tar.
const unpack = `tar -xpf - "$@" && cat >/dev/null`

// archive returns a tar archive of the entries' files under a folder, or nil if there are none.
func (m Declaration) archive(dir string) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, entry := range m.Entries {
		name, inside := strings.CutPrefix(entry.Path, dir+"/")
		if !inside {
			continue
		}
		for _, file := range entry.Files {
			header := &tar.Header{
				Typeflag: tar.TypeReg, Name: path.Join(name, file.Name), Mode: int64(file.Mode.Perm()),
				Size: int64(len(file.Content)), ModTime: time.Now().Truncate(time.Second),
			}
			if file.Mode.IsDir() {
				header.Typeflag = tar.TypeDir
			}
			if err := w.WriteHeader(header); err != nil {
				return nil, err
			}
			if _, err := w.Write(file.Content); err != nil {
				return nil, err
			}
		}
	}
	if archive.Len() == 0 {
		return nil, nil
	}
	return &archive, w.Close()
}

// restoreRootInReports puts [sandbox.Root], which their readers know, in place of the root that the operator chose.
func (w *Workspace) restoreRootInReports(result *Result) {
	if w.Root() == sandbox.Root {
		return
	}
	unmove := func(report *Report) {
		// A path starts after one of these. Elsewhere, a root such as /src is the middle of another path.
		for _, before := range []string{`"`, `'`, " ", "(", ">", "\n", "\t", `\t`, "SF:", "file://"} {
			report.Data = bytes.ReplaceAll(report.Data, []byte(before+w.Root()+"/"), []byte(before+sandbox.Root+"/"))
		}
	}
	for i := range result.Reports {
		unmove(&result.Reports[i])
	}
	if result.Coverage != nil {
		unmove(result.Coverage)
	}
}
