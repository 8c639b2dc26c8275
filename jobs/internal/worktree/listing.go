package worktree

import (
	"context"
	"io/fs"
	"slices"
	"strings"
)

// Files lists the tracked files that exist and the untracked ones that are not ignored, sorted.
func (w *Worktree) Files(ctx context.Context) ([]string, error) {
	out, err := w.runAlone(ctx, nil, "files")
	if err != nil {
		return nil, err
	}
	var files []string
	deleted := map[string]bool{}
	for _, entry := range splitNUL(out) {
		if tag, name, _ := strings.Cut(entry, " "); tag == "R" {
			deleted[name] = true
		} else if fs.ValidPath(name) {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(files, func(name string) bool { return deleted[name] }), nil
}
