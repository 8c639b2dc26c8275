package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Rewrite is a base branch that may have been force-pushed.
type Rewrite struct {
	// Tip is where the branch is now, and Former are commits that it has had. The Repo must have all of them.
	Tip    string
	Former []string
}

func (w Rewrite) tips() []string { return append([]string{w.Tip}, w.Former...) }

// Carried is work that has been moved onto a rewritten base.
type Carried struct {
	Checkpoint
	// Conflicts are files with conflict markers. LeftOut are those whose change could not be kept at all.
	Conflicts, LeftOut []string
}

// BuildsOnDropped reports whether the work's history has any commit that the base has had, and has no longer.
func (r *Repo) BuildsOnDropped(ctx context.Context, at Checkpoint, base Rewrite) (bool, error) {
	if len(without(base.Former, []string{base.Tip})) == 0 {
		return false, nil
	}
	for _, commit := range without(slices.Compact([]string{at.Start, at.Commit}), []string{base.Tip}) {
		forks, err := r.forks(ctx, commit, base.tips()...)
		if err != nil {
			return false, err
		}
		for _, fork := range forks {
			if kept, err := r.IsAncestor(ctx, fork, base.Tip); err != nil || !kept {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// CopiesDropped reports whether a commit of the work has a file whose content the base had only in dropped commits.
func (r *Repo) CopiesDropped(ctx context.Context, at Checkpoint, base Rewrite) (bool, error) {
	dropped, err := r.objectsBeyond(ctx, base.Former, base.Tip)
	if err != nil {
		return false, err
	}
	own, err := r.objectsBeyond(ctx, []string{at.Commit}, at.Start)
	return slices.ContainsFunc(slices.Collect(maps.Keys(own)), func(id string) bool { return dropped[id] }), err
}

// emptyBlob says nothing, and so may come back.
const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// objectsBeyond returns the objects that heads reach and a commit does not.
func (r *Repo) objectsBeyond(ctx context.Context, heads []string, commit string) (map[string]bool, error) {
	tree, err := r.Tree(commit)
	if err != nil {
		return nil, err
	}
	out, err := r.call("rev-list", "--objects", "--no-object-names", "--stdin").walking(heads, []string{commit, tree}).run(ctx)
	objects := setOf(strings.Fields(out))
	delete(objects, emptyBlob)
	return objects, err
}

// CarryOver moves a checkpoint onto the base's tip, as git rebase --onto would. Nothing that only dropped commits had
// comes with it: no commit, no file even under another name, and no line within conflict markers. The commits on
// the first-parent line are kept, but one that conflicts becomes part of the next.
func (r *Repo) CarryOver(ctx context.Context, at Checkpoint, base Rewrite, by Signature) (Carried, error) {
	dropped, err := r.objectsBeyond(ctx, base.Former, base.Tip)
	if err != nil {
		return Carried{}, err
	}
	// An agent may have made its history anew. Its files still count as a change to its start.
	if !r.Descends(ctx, at.Commit, at.Start) {
		at.Head = at.Start
		at.Commit, err = r.CommitTree(ctx, at.Tree, []string{at.Start, at.Commit}, "joined", Signature{})
		if err != nil {
			return Carried{}, err
		}
	}
	line, err := r.firstParents(ctx, at.Head, base)
	if err != nil {
		return Carried{}, err
	}
	now, err := r.At(base.Tip)
	if err != nil {
		return Carried{}, err
	}
	message := ""
	for _, commit := range line {
		moved, err := r.move(ctx, commit.ID, base, dropped)
		if err != nil {
			return Carried{}, err
		}
		message += commit.Message + "\n"
		if len(moved.Conflicts) > 0 {
			continue
		}
		if moved.Tree != now.Tree {
			now.Head, err = r.CommitTree(ctx, moved.Tree, []string{now.Head}, message, by)
			if err != nil {
				return Carried{}, err
			}
		}
		now.Tree = moved.Tree
		message = ""
	}
	carried, err := r.move(ctx, at.Commit, base, dropped)
	if err == nil {
		carried.Checkpoint, err = r.withFilesOf(ctx, now, carried.Commit)
	}
	return carried, err
}

// firstParents returns, oldest first, the commits on head's first-parent line that were never the base's. It returns
// none of a line that is too long to publish.
func (r *Repo) firstParents(ctx context.Context, head string, base Rewrite) (line []Commit, err error) {
	commits, err := r.Commits(ctx, head, base.tips()...)
	if err != nil || len(commits) > maxCommits {
		return nil, err
	}
	for _, commit := range slices.Backward(commits) {
		if commit.ID == head {
			line = append(line, commit)
			head = cmp.Or(commit.Parents...) // the first, if it has any
		}
	}
	slices.Reverse(line)
	return line, nil
}

// move returns a commit that has the files of the base's tip, with what another commit changed since it left the base.
func (r *Repo) move(ctx context.Context, commit string, base Rewrite, dropped map[string]bool) (moved Carried, err error) {
	forks, err := r.forks(ctx, commit, base.tips()...)
	if err != nil {
		return moved, err
	}
	index, err := r.newIndex(ctx, commit)
	if err != nil {
		return moved, err
	}
	defer index.remove()
	// A new file stays where it was put, even if the base has moved its neighbours.
	unmerged, err := index.merge(ctx, forks, commit, base.Tip, setting{"merge.directoryRenames", "false"})
	if err != nil {
		return moved, err
	}
	var edits []Edit
	names := slices.Sorted(maps.Keys(unmerged))
	for _, name := range names {
		edit, marked, err := index.settle(ctx, name, unmerged[name])
		if err != nil {
			return moved, err
		}
		edits = append(edits, edit)
		if marked {
			moved.Conflicts = append(moved.Conflicts, name)
		} else {
			moved.LeftOut = append(moved.LeftOut, name)
		}
	}
	if _, err := index.call("update-index", "--force-remove", "-z", "--stdin").reading(nulList(names)).run(ctx); err != nil {
		return moved, err
	}
	moved.Commit, err = index.commit(ctx, "moved", Signature{}, base.Tip)
	if err != nil {
		return moved, err
	}
	changes, err := r.Differences(ctx, base.Tip, moved.Commit)
	if err != nil {
		return moved, err
	}
	for _, change := range changes {
		if dropped[change.New.ID] {
			moved.LeftOut = append(moved.LeftOut, change.Path)
			edits = append(edits, Put(change.Path, change.Old))
		}
	}
	moved.Commit, err = r.CommitEdits(ctx, moved.Commit, edits, "moved", Signature{})
	if err != nil {
		return moved, err
	}
	moved.Tree, err = r.Tree(moved.Commit)
	return moved, err
}

// stages are the sides of an unmerged file. One that does not exist has no ID.
type stages struct{ old, work, base Entry }

func readStages(listing string) map[string]stages {
	unmerged := map[string]stages{}
	for _, entry := range splitNUL(listing) { // mode id stage, a tab, and the path
		about, name, _ := strings.Cut(entry, "\t")
		fields, sides := strings.Fields(about), unmerged[name]
		side := map[string]*Entry{"1": &sides.old, "2": &sides.work, "3": &sides.base}[fields[2]]
		*side = Entry{ID: fields[1], Mode: parseMode(fields[0])}
		unmerged[name] = sides
	}
	return unmerged
}

// settle returns an unmerged file with conflict markers, or else as the base has it.
func (i index) settle(ctx context.Context, name string, sides stages) (edit Edit, marked bool, err error) {
	asInBase := Put(name, sides.base)
	if !sides.work.Mode.isFile() || !sides.base.Mode.isFile() {
		return asInBase, false, nil
	}
	merge := i.call("merge-file", "--stdout", "-L", "yours", "-L", "old base", "-L", "base")
	var contents [3][]byte
	for n, side := range []Entry{sides.work, sides.old, sides.base} {
		if side.Mode.isFile() {
			contents[n], err = i.repo.Blob(side.ID)
			if err != nil {
				return edit, false, err
			}
		}
		file := filepath.Join(i.dir, []string{"yours", "old", "base"}[n])
		if err := os.WriteFile(file, contents[n], 0o600); err != nil {
			return edit, false, err
		}
		merge.args = append(merge.args, file)
	}
	var merged bytes.Buffer
	merge.stdout = &merged
	_, err = merge.run(ctx)
	// Its status counts the conflicts, up to 127.
	if failure, ok := errors.AsType[*gitError](err); ok && failure.code > 127 {
		return asInBase, false, nil // they are not text
	} else if err != nil && !ok {
		return edit, false, err
	}
	return Edit{Path: name, Content: withoutDroppedLines(merged.Bytes(), contents[1], contents[2]), Mode: sides.work.Mode}, true, nil
}

// withoutDroppedLines takes out of a merged file the lines that the old base had and the new one lacks.
func withoutDroppedLines(merged, old, base []byte) (kept []byte) {
	dropped := map[string]bool{}
	for line := range bytes.Lines(old) {
		dropped[string(bytes.TrimSpace(line))] = true
	}
	for line := range bytes.Lines(base) {
		delete(dropped, string(bytes.TrimSpace(line)))
	}
	delete(dropped, "")
	delete(dropped, "=======")
	for line := range bytes.Lines(merged) {
		if !dropped[string(bytes.TrimSpace(line))] {
			kept = append(kept, line...)
		}
	}
	return kept
}

// patchedName finds the new name among the two that head a file's part of a patch.
var patchedName = regexp.MustCompile(`^.* "?b/(.*?)"?$`)

// CarryPatch is CarryOver for work whose history is gone, and of which only a [Repo.Patch] is left. The change to each
// file is applied to a commit if it fits there, and left out otherwise.
func (r *Repo) CarryPatch(ctx context.Context, patch, onto string) (carried Carried, err error) {
	at, err := r.At(onto)
	if err != nil {
		return carried, err
	}
	index, err := r.newIndex(ctx, onto)
	if err != nil {
		return carried, err
	}
	defer index.remove()
	const heading = "\ndiff --git "
	for _, part := range strings.Split("\n"+patch, heading)[1:] {
		_, err := index.call("apply", "--cached", "--whitespace=nowarn").reading(strings.NewReader(heading + part + "\n")).run(ctx)
		if _, refused := errors.AsType[*gitError](err); refused {
			names, _, _ := strings.Cut(part, "\n")
			carried.LeftOut = append(carried.LeftOut, patchedName.ReplaceAllString(names, "$1"))
		} else if err != nil {
			return carried, err
		}
	}
	files, err := index.commit(ctx, "moved", Signature{}, onto)
	if err == nil {
		carried.Checkpoint, err = r.withFilesOf(ctx, at, files)
	}
	return carried, err
}
