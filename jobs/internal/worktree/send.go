package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// noted returns what a sandbox's answer says after a label.
func noted(answer []string, label string) string {
	for _, word := range answer {
		if value, ok := strings.CutPrefix(word, label+":"); ok {
			return value
		}
	}
	return ""
}

// send makes sure that the sandbox has the commits, the base and the tags, and returns what it said of its state.
func (w *Worktree) send(ctx context.Context, commits ...string) (state []string, err error) {
	base, shown := w.origin().Tip, w.repo.mirror.showing()
	if base != "" {
		commits = append(commits, base)
	}
	commits = slices.Compact(commits)
	asked := slices.Compact(slices.Concat(w.sent, commits))
	answer, err := w.ask(ctx, asked)
	if err != nil {
		return nil, err
	}
	// The last restore noted what the workspace had from the mirror: see runWithRefs.
	hadEdition, rest, _ := strings.Cut(noted(answer, "given"), ":")
	hadTags, hadBase, _ := strings.Cut(rest, ":")
	w.overridden = noted(answer, "overrides")
	if hadBase != "" && base != "" && !w.repo.Descends(ctx, base, hadBase) {
		// The workspace has had commits that are not this base's, and may have been force-pushed out of it.
		if _, err := w.run(ctx, nil, "forget"); err != nil {
			return nil, err
		}
		answer, hadEdition, hadTags = nil, "", ""
	}
	held := slices.DeleteFunc(asked, func(id string) bool { return !slices.Contains(answer, id) })
	tags := w.given.refs.under(tagRefs).ids()
	if w.box.Traits().SharesDisk {
		if slices.Contains(answer, "ready") && cmp.Or(w.edition, hadEdition) != shown.edition {
			held = nil // a commit may be there without its history
		}
		held = append(held, shown.refs.ids()...)
	} else if hadTags == w.tagsDigest() {
		tags = nil
	}
	if missing := without(slices.Concat(commits, tags), held); len(missing) > 0 {
		err := w.repo.packing(missing, held).pipe(ctx, func(pack io.Reader) error {
			_, err := w.run(ctx, pack, "receive")
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	w.sent = commits
	w.edition = shown.edition
	return answer, nil
}

// Descends is [Repo.IsAncestor] for an ancestor that may be gone, or that a sandbox named. In doubt it is false.
func (r *Repo) Descends(ctx context.Context, commit, ancestor string) bool {
	if commit == ancestor {
		return true
	}
	known, err := r.IsAncestor(ctx, ancestor, commit)
	return known && err == nil
}

// ask returns those of the commits that the sandbox has, "ready" if the worktree was ever completed, and the notes
// that the script's present prints.
func (w *Worktree) ask(ctx context.Context, commits []string) ([]string, error) {
	shallow, err := os.ReadFile(w.repo.mirror.shallowFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read where the mirror's history ends: %w", err)
	}
	if w.options.Spare != nil && len(shallow) == 0 {
		return nil, nil // the workspace is new
	}
	out, err := w.run(ctx, bytes.NewReader(shallow), append([]string{"present"}, commits...)...)
	return strings.Fields(out), err
}
