package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// Mode is a git file mode.
type Mode string

// The modes of a tree's entries.
const (
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
)

// TreeChange is one path that differs from the base tree.
type TreeChange struct {
	Path    string
	Mode    Mode
	Content []byte // of a file, or a symlink's target
	SHA     string // instead of Content: a submodule's commit, or a blob that GitHub already has
	Deleted bool
}

// CommitSpec is a commit to make on GitHub.
type CommitSpec struct {
	Message  string
	Parents  []string // commits that GitHub already has
	BaseTree string   // the tree that Changes apply to
	Changes  []TreeChange
	Tree     string // the tree that must result
}

const (
	commitOp = "make a signed commit"
	branchOp = "update the branch"
)

var writeContents = permissions{contents: write}

// CreateVerifiedCommit has GitHub make and sign a commit, and returns its SHA, which differs from that of the same
// commit made locally. It moves no branch. It fails unless the tree is spec.Tree and GitHub calls the commit verified.
func (r *Repo) CreateVerifiedCommit(ctx context.Context, spec CommitSpec) (string, error) {
	tree, err := r.createTree(ctx, spec)
	if err != nil {
		return "", err
	}
	if tree != spec.Tree {
		message := fmt.Sprintf("the tree came out as %s, but %s was checked", tree, spec.Tree)
		return "", &Error{Kind: ErrRejected, Op: commitOp, Message: message}
	}
	// GitHub signs only a commit that names no author or committer.
	commit, err := one(ctx, r.send, gitData("commits", struct {
		Message string   `json:"message"`
		Tree    string   `json:"tree"`
		Parents []string `json:"parents,omitempty"`
	}{spec.Message, tree, spec.Parents}), same[*gh.Commit])
	if err != nil {
		return "", err
	}
	if verification := commit.GetVerification(); !verification.GetVerified() {
		return "", &Error{Kind: ErrUnverified, Op: commitOp, Message: verification.GetReason()}
	}
	return commit.GetSHA(), nil
}

func gitData(kind string, body any) request {
	return request{op: commitOp, needs: writeContents, method: http.MethodPost, path: "/git/" + kind, body: body}
}

// MoveBranch moves one of Errand's own branches forward from one commit to another; from is "" for a new branch.
// It fails with ErrBranchMoved if the branch is at neither, and never forces.
func (r *Repo) MoveBranch(ctx context.Context, branch, from, to string) error {
	return r.moveBranch(ctx, branch, from, to, false)
}

// ReplaceBranch is MoveBranch to a commit that need not descend from the branch's head.
func (r *Repo) ReplaceBranch(ctx context.Context, branch, from, to string) error {
	return r.moveBranch(ctx, branch, from, to, true)
}

func (r *Repo) moveBranch(ctx context.Context, branch, from, to string, force bool) error {
	const op = branchOp
	if !strings.HasPrefix(branch, "errand/") || strings.Contains(branch, "..") {
		return fmt.Errorf("%s: %q is not one of Errand's own branches", op, branch)
	}
	ref := "heads/" + strings.ReplaceAll(url.PathEscape(branch), "%2F", "/")
	current, err := one(ctx, r.send, request{op: op, needs: writeContents, path: "/git/ref/" + ref, oftenRefused: from == ""},
		func(found *gh.Reference) string { return found.GetObject().GetSHA() })
	switch {
	case err != nil && !errors.Is(err, ErrNotFound):
		return err
	case current == to:
		return nil
	case current != from:
		return &Error{Kind: ErrBranchMoved, Op: op, Message: fmt.Sprintf("it is at %q, not %q", current, from)}
	}
	req := request{
		op: op, needs: writeContents, method: http.MethodPatch, path: "/git/refs/" + ref,
		body: map[string]any{"sha": to, "force": force},
	}
	if from == "" {
		req.method = http.MethodPost
		req.path = "/git/refs"
		req.body = map[string]string{"ref": "refs/heads/" + branch, "sha": to}
	}
	_, err = r.sendWorkflows(ctx, req)
	if e, ok := errors.AsType[*Error](err); ok && e.says("fast forward", "already exists") {
		e.Kind = ErrBranchMoved
	}
	return err
}

// sendWorkflows is send for a write that may touch a workflow file. That takes a permission which few installations
// have, so it is asked for only after a refusal.
func (r *Repo) sendWorkflows(ctx context.Context, req request) (string, error) {
	next, err := r.send(ctx, req)
	if _, transient := Retry(err); err == nil || transient {
		return next, err
	}
	req.needs.workflows = write
	if _, lacks := r.mint(ctx, req); lacks != nil {
		return "", err
	}
	return r.send(ctx, req)
}

// MayConcernWorkflows reports whether a signed commit or its branch was refused in a way that workflow files bring
// about. The API, unlike git, seldom names them.
func MayConcernWorkflows(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Op == commitOp || e.Op == branchOp) && (errors.Is(e, ErrPermission) || errors.Is(e, ErrRejected) && e.says("workflow"))
}
