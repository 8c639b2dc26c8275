package workspace

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

// maxFileBytes is the largest file that the agent's tools read.
const maxFileBytes = 10 << 20

// ReadFile returns a file of at most 10 MiB. It is not redacted, since an edit writes it back.
//
// In every file call a path is relative to /workspace, or absolute under it or the home folder. A bad one fails with
// a [*sandbox.Error] whose code says why.
func (a *Agent) ReadFile(ctx context.Context, name string) ([]byte, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	return a.box.ReadFile(ctx, name, maxFileBytes)
}

// WriteFile replaces a file, keeping its mode, or makes it and its folders.
func (a *Agent) WriteFile(ctx context.Context, name string, content []byte) error {
	if err := a.checkWritable("write", name); err != nil {
		return err
	}
	if err := a.Start(ctx); err != nil {
		return err
	}
	return a.box.WriteFile(ctx, name, content)
}

// RemoveFile deletes a file, or a folder with its content.
func (a *Agent) RemoveFile(ctx context.Context, name string) error {
	if err := a.checkWritable("remove", name); err != nil {
		return err
	}
	if err := a.Start(ctx); err != nil {
		return err
	}
	if _, err := a.box.Stat(ctx, name); err != nil {
		return err
	}
	return a.box.Remove(ctx, name)
}

// checkWritable keeps the file tools to the work itself. With the shell off, a write to git's or a toolchain's
// settings would otherwise be a way to run any program.
func (a *Agent) checkWritable(op, name string) error {
	c, rest := a.locate(name)
	if !a.HasShell() && (c == nil || slices.Contains(strings.Split(rest, "/"), ".git")) {
		return sandbox.Errorf(sandbox.CodeOutside, op, "%q is not a file of the repository", name)
	}
	return nil
}

// locate returns the checkout that holds a path, if any, and the path from its root.
func (a *Agent) locate(name string) (*Checkout, string) {
	if !path.IsAbs(name) {
		name = path.Join(sandbox.Root, name)
	}
	if rest, ok := strings.CutPrefix(path.Clean(name)+"/", a.Root()+"/"); ok {
		name = path.Join(sandbox.Root, rest)
	}
	for _, c := range a.checkouts {
		if rest, ok := strings.CutPrefix(path.Clean(name)+"/", c.Dir()+"/"); ok {
			return c, path.Clean(rest)
		}
	}
	return nil, ""
}

// toolPath spells a checkout's file as the file calls take it.
func (c *Checkout) toolPath(name string) string {
	return strings.TrimPrefix(path.Join(c.Dir(), name), sandbox.Root+"/")
}

// List returns the files at any depth under a folder, as paths that the other file calls take. Ignored files are left
// out, unless the folder has no others.
func (a *Agent) List(ctx context.Context, dir string) ([]string, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	var files []string
	c, rest := a.locate(dir)
	if c != nil {
		all, err := c.tree.Files(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range all {
			if rest == "." || name == rest || strings.HasPrefix(name, rest+"/") {
				files = append(files, c.toolPath(name))
			}
		}
		if len(files) > 0 || rest == "." {
			return files, nil
		}
	}
	entries, err := a.box.Walk(ctx, dir)
	for _, entry := range entries {
		if !entry.Mode.IsDir() {
			files = append(files, path.Join(dir, entry.Path))
		}
	}
	return files, err
}
