package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/proof"
)

// Stored proofs have runs without one hunk each, in place of mutants. A replay makes their trees here.

// reversal undoes one hunk, or with no hunk the whole change to a file.
type reversal struct {
	place proof.Hunk
	file  worktree.Change
	hunk  *worktree.Hunk
}

// reversals lists what the head has beyond the base's code with the head's tests, which leaves inline tests out too.
// Documentation and blank lines are left out as well, since no test is expected to notice them.
func (c *checker) reversals(ctx context.Context) ([]reversal, error) {
	from, err := c.commit(ctx, proof.OnBaseWithHeadTests)
	if err != nil {
		return nil, err
	}
	diff, err := c.Repo.Changes(ctx, from, c.Head)
	if err != nil {
		return nil, err
	}
	var all []reversal
	inert := c.change.Files(change.Docs)
	for _, file := range diff {
		if slices.Contains(inert, file.Path) {
			continue
		}
		if !file.New.Exists() || len(file.Hunks) == 0 {
			all = append(all, reversal{place: proof.Hunk{File: file.Path, StartLine: 1, EndLine: 1}, file: file})
			continue
		}
		for _, h := range file.Hunks {
			place := proof.Hunk{File: file.Path, StartLine: h.NewStart, EndLine: h.NewStart + max(len(h.Added)-1, 0)}
			r := reversal{place, file, &h}
			if !file.Old.Exists() {
				r.hunk = nil
			}
			if strings.TrimSpace(strings.Join(slices.Concat(h.Removed, h.Added), "")) != "" {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

func (c *checker) commitReversal(ctx context.Context, r reversal) (string, error) {
	edits := []worktree.Edit{worktree.Put(r.file.Path, r.file.Old)}
	if r.hunk != nil {
		content, err := c.Repo.Blob(r.file.New.ID)
		if err == nil {
			content, err = r.hunk.Revert(content)
		}
		if err != nil {
			return "", fmt.Errorf("revert a hunk of %s: %w", r.file.Path, err)
		}
		edits = []worktree.Edit{{Path: r.file.Path, Content: content, Mode: r.file.New.Mode}}
	} else if r.file.OldPath != "" {
		edits = []worktree.Edit{{Path: r.file.Path, Remove: true}, worktree.Put(r.file.OldPath, r.file.Old)}
	}
	return c.Repo.CommitEdits(ctx, c.Head, edits, string(proof.OnHeadWithHunkRemoved), worktree.Signature{})
}
