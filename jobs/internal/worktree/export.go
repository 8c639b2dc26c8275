package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Export writes a commit's files into a new folder, where anyone may read them. It runs no filter and no hook.
func (r *Repo) Export(ctx context.Context, commit, dir string) error {
	index, err := r.newIndex(ctx, commit)
	if err != nil {
		return err
	}
	defer index.remove()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make the folder for a commit's files: %w", err)
	}
	if _, err := index.call("checkout-index", "--all", "--force", "--prefix="+dir+"/").run(ctx); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(name, 0o755)
		}
		return os.Chmod(name, 0o644)
	})
}
