package worktree

import (
	"bufio"
	"context"
	"io"
	"os"
)

// EachFile calls visit with the path and the blob's id of each regular file in a commit.
func (m *Mirror) EachFile(ctx context.Context, commit string, visit func(path, id string)) error {
	listing, err := m.call(nil, "ls-tree", "-r", "-z").naming(commit).run(ctx)
	if err != nil {
		return err
	}
	eachListed(listing, func(file File) {
		if file.Mode != Symlink && file.Mode != Gitlink {
			visit(file.Path, file.ID)
		}
	})
	return nil
}

// ServeBlobs answers each id that it reads, one on a line, as `git cat-file --batch` does. The ids may come from a
// sandbox, so anything else ends it. It closes ids.
func (m *Mirror) ServeBlobs(ctx context.Context, ids io.ReadCloser, contents io.Writer) error {
	defer ids.Close()
	stdin, checked, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	go func() {
		defer checked.Close()
		for lines := bufio.NewScanner(ids); lines.Scan() && checkIDs(lines.Text()) == nil; {
			if _, err := io.WriteString(checked, lines.Text()+"\n"); err != nil {
				return
			}
		}
	}()
	_, err = call{gitDir: m.dir, args: []string{"cat-file", "--batch"}, stdin: stdin, stdout: contents}.run(ctx)
	return err
}
