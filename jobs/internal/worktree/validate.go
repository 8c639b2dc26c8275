package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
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
	compared, err := r.compare(ctx, from, to)
	if err != nil {
		return err
	}
	changes, err := compared.measure(exactRenames)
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
	faults := slices.Concat(gitlinkFaults(changes), inLFS, compared.caseClashes())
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
		before, err := r.pointer(c.Old)
		if err != nil {
			return faults, err
		}
		after, err := r.pointer(c.New)
		switch {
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
	if features, err := r.Features(ctx, head); err != nil || !features.LFS {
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

// Features are the parts of a repository that a worktree lacks: LFS files are pointers, and submodules are empty.
type Features struct {
	LFS bool
	// Submodules lists their paths.
	Submodules []string
}

var lfsAttribute = regexp.MustCompile(`(?m)^[ \t]*[^#\s].*[ \t]filter=lfs(\s|$)`)

// Features reports whether a commit uses Git LFS or submodules.
func (r *Repo) Features(ctx context.Context, commit string) (Features, error) {
	var features Features
	var attributes []File
	err := r.EachFile(ctx, commit, func(file File) {
		if file.Mode == Gitlink {
			features.Submodules = append(features.Submodules, file.Path)
		} else if path.Base(file.Path) == attributesFile {
			attributes = append(attributes, file)
		}
	})
	if err != nil {
		return Features{}, err
	}
	slices.Sort(features.Submodules)
	for _, file := range attributes {
		content, err := r.Blob(file.ID)
		if err != nil {
			return Features{}, fmt.Errorf("read %q: %w", file.Path, err)
		}
		features.LFS = features.LFS || lfsAttribute.Match(content)
	}
	return features, nil
}

var conflictMarkers = regexp.MustCompile(`(?ms)^<{7} .*^={7}\r?$.*^>{7} `)

// Unresolved returns those of a merge's conflicting paths that still hold conflict markers in commit.
func (r *Repo) Unresolved(ctx context.Context, commit string, paths []string) ([]string, error) {
	conflicted := setOf(paths)
	var files []File
	err := r.EachFile(ctx, commit, func(file File) {
		if conflicted[file.Path] && file.Mode != Gitlink {
			files = append(files, file)
		}
	})
	var unresolved []string
	for _, file := range files {
		content, err := r.Blob(file.ID)
		if err != nil {
			return nil, fmt.Errorf("look for conflict markers in %q: %w", file.Path, err)
		}
		if conflictMarkers.Match(content) {
			unresolved = append(unresolved, file.Path)
		}
	}
	slices.Sort(unresolved)
	return unresolved, err
}
