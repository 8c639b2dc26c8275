package worktree

import (
	"errors"
	"fmt"
)

var (
	// ErrNoSuchRef means that the remote lacks the ref. An empty repository lacks them all.
	ErrNoSuchRef = errors.New("no such ref")
	// ErrNoSuchObject means that neither the job's repository nor its mirror has the object.
	ErrNoSuchObject = errors.New("no such git object")
	// ErrNoMergeBase means that two commits share no history.
	ErrNoMergeBase = errors.New("the commits share no history")
	// ErrBadPack means that a pack is damaged, incomplete, or holds something that git finds unsafe.
	ErrBadPack = errors.New("the pack was refused")
	// ErrAuth means that the remote refused the token, or does not show the repository to it.
	ErrAuth = errors.New("the remote refused access")
	// ErrRefused means that the remote turned an exchange down for a reason that will not pass, such as its size.
	ErrRefused = errors.New("the remote refused the request")
	// ErrTemporary means that the remote could not be reached or had trouble of its own. Try again later.
	ErrTemporary = errors.New("the remote is unavailable")
)

// MovedError means that a remote ref is not where a push expected it. Either id is empty for an absent ref.
type MovedError struct{ Ref, Expected, Actual string }

func (e *MovedError) Error() string {
	return fmt.Sprintf("%s has moved on the remote: expected %q, found %q", e.Ref, e.Expected, e.Actual)
}

// RejectedError means that the remote declined a push by one of its rules.
type RejectedError struct {
	Ref string
	// Reason is in the remote's own words.
	Reason string
	// Workflow is set when the App lacks the permission to change workflow files.
	Workflow bool
	// TimedOut is set, with Workflow, when GitHub gave up finding out whether the push changes one.
	TimedOut bool
	// Queued is set when the branch is in a merge queue, and Secret when push protection found one.
	Queued, Secret bool
	// Unsigned is set when the rules ask for signed commits.
	Unsigned bool
}

func (e *RejectedError) Error() string {
	return fmt.Sprintf("the remote rejected the push to %s: %s", e.Ref, e.Reason)
}

// LimitError means that a change is larger than allowed.
type LimitError struct {
	// Limit is what was counted, such as "files" or "bytes".
	Limit string
	Max   int64
	// Actual is 0 when counting stopped at the limit.
	Actual int64
}

func (e *LimitError) Error() string {
	if e.Actual == 0 {
		return fmt.Sprintf("the change is over the limit of %d %s", e.Max, e.Limit)
	}
	return fmt.Sprintf("the change has %d %s, over the limit of %d %s", e.Actual, e.Limit, e.Max, e.Limit)
}

// UnsupportedError means that a change touches a submodule or Git LFS in a way that Errand cannot deliver.
type UnsupportedError struct{ Path, Reason string }

func (e *UnsupportedError) Error() string { return fmt.Sprintf("%q %s", e.Path, e.Reason) }

// ConflictError lists the files in which two commits do not merge.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string { return fmt.Sprintf("the merge has conflicts in %q", e.Paths) }
