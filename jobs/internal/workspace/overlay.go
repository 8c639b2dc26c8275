package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
)

// ErrNotOverlaid means that what ran in a workspace has left it so that a file cannot be written.
var ErrNotOverlaid = errors.New("a file could not be replaced")

// putFile writes in place, since set-up may have linked to the file. With no mode it removes it.
const putFile = `[ -n "$2" ] || exec rm -f -- "$1"
[ -e "$1" ] || mkdir -p -- "$(dirname -- "$1")"
cat >"$1" && chmod "$2" "./$1"`

// Overlay takes a throwaway checkout's regular files from those of one commit to those of another. Set-up does not run
// again, and git's own files stay as they are, so what was built stays warm.
func (c *Checkout) Overlay(ctx context.Context, from, to string) error {
	differences, err := c.source.Repo.Differences(ctx, from, to)
	if err != nil {
		return err
	}
	for _, d := range differences {
		var content []byte
		mode := ""
		if d.New.Mode == worktree.Regular || d.New.Mode == worktree.Executable {
			mode = fmt.Sprintf("%o", fs.FileMode(d.New.Mode).Perm())
			if content, err = c.source.Repo.Blob(d.New.ID); err != nil {
				return err
			}
		} else if d.New.Exists() {
			continue
		}
		_, err := c.workspace.script(ctx, sandbox.Command{Dir: c.Dir(), Stdin: bytes.NewReader(content)}, putFile, d.Path, mode)
		if failure, broke := errors.AsType[*sandbox.Error](err); broke && failure.Code != sandbox.CodeLimit || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		} else if err != nil {
			return fmt.Errorf("%w: %s: %w", ErrNotOverlaid, d.Path, err)
		}
	}
	return nil
}
