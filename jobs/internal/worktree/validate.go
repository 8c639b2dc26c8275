package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
)

// Limits bound a change. Zero means no limit.
type Limits struct {
	Files int
	// Bytes bounds what the change adds: its new files, and the new lines of the others.
	Bytes int64
}

// maxFaults is how many of a change's faults are named.
const maxFaults = 20

// Validate checks that the change between two commits can be delivered. It fails with a [*LimitError], or with an
// [*UnsupportedError] for each path at fault. Their text tells the agent what to undo.
func (r *Repo) Validate(ctx context.Context, from, to string, limits Limits) error {
	changes, folders, err := r.compare(ctx, from, to, exactRenames)
	if err != nil {
		return err
	}
	if err := r.checkSize(ctx, from, to, changes, limits); err != nil {
		return err
	}
	inLFS, err := r.lfsFaults(ctx, to, changes)
	if err != nil {
		return err
	}
	faults := slices.Concat(gitlinkFaults(changes), inLFS, caseClashes(folders))
	return errors.Join(faults[:min(len(faults), maxFaults)]...)
}

func gitlinkFaults(changes []Change) (faults []error) {
	declared := slices.ContainsFunc(changes, func(c Change) bool { return c.Path == ".gitmodules" })
	for _, c := range changes {
		switch {
		case c.New.Mode == Gitlink:
			faults = append(faults, &UnsupportedError{Path: c.Path, Reason: "is a new or changed submodule, which Errand cannot deliver; " +
				"undo that, or for a nested repository run git rm --cached on it and remove its .git folder"})
		case c.Old.Mode == Gitlink && !declared:
			faults = append(faults, &UnsupportedError{Path: c.Path, Reason: "is a submodule that was removed but is still in .gitmodules; " +
				"restore its empty folder"})
		}
	}
	return faults
}

const maxPointerBytes = 1024

var lfsPointer = regexp.MustCompile(`\Aversion https://\S+/spec/v1\r?\n(.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*\z`)

// pointer returns the entry's content if that is a Git LFS pointer.
func (r *Repo) pointer(e Entry) ([]byte, error) {
	if !e.isBlob() || e.Size > maxPointerBytes {
		return nil, nil
	}
	content, err := r.Blob(e.ID)
	if err != nil || !lfsPointer.Match(content) {
		return nil, err
	}
	return content, nil
}

func (r *Repo) lfsFaults(ctx context.Context, head string, changes []Change) (faults []error, err error) {
	var raw []string
	for _, c := range changes {
		if !c.New.isBlob() {
			continue
		}
		before, beforeErr := r.pointer(c.Old)
		after, afterErr := r.pointer(c.New)
		switch err := cmp.Or(beforeErr, afterErr); {
		case err != nil:
			return faults, err
		case before != nil && !bytes.Equal(before, after):
			faults = append(faults, &UnsupportedError{Path: c.Path, Reason: "is stored in Git LFS, which Errand cannot write; restore it"})
		case after == nil && (!c.Old.Exists() || c.OldPath != "") && c.New.Mode != Symlink && c.New.Size > 0:
			raw = append(raw, c.Path)
		}
	}
	if len(raw) == 0 {
		return faults, nil
	}
	if features, err := r.features(ctx, head); err != nil || !features.lfs {
		return faults, err
	}
	attributes, err := r.attributes(ctx, head, raw, "filter")
	for _, name := range raw {
		if attributes[name]["filter"] == "lfs" {
			faults = append(faults, &UnsupportedError{Path: name, Reason: "matches a Git LFS pattern in .gitattributes, " +
				"and Errand cannot write to LFS; remove it"})
		}
	}
	return faults, err
}

// features say whether a commit links to content that is kept elsewhere.
type features struct {
	lfs      bool
	gitlinks []File
}

var lfsAttribute = regexp.MustCompile(`(?m)^[ \t]*[^#\s].*[ \t]filter=lfs(\s|$)`)

func (r *Repo) features(ctx context.Context, commit string) (features, error) {
	var gitlinks []File
	withLFS, err := r.search(ctx, commit, lfsAttribute, func(file File) bool {
		if file.Mode == Gitlink {
			gitlinks = append(gitlinks, file)
		}
		return isAttributes(file)
	})
	slices.SortFunc(gitlinks, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return features{lfs: len(withLFS) > 0, gitlinks: gitlinks}, err
}

var conflictMarkers = regexp.MustCompile(`(?ms)^<{7} .*^={7}\r?$.*^>{7} `)

// Unresolved returns those of a merge's conflicting paths that still hold conflict markers in commit.
func (r *Repo) Unresolved(ctx context.Context, commit string, paths []string) ([]string, error) {
	conflicted := setOf(paths)
	return r.search(ctx, commit, conflictMarkers, func(file File) bool { return conflicted[file.Path] })
}
