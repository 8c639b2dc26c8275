package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// BranchHead returns the commit that a branch is at, or "" if there is no such branch. It costs no quota while that stays.
func (r *Repo) BranchHead(ctx context.Context, branch string) (string, error) {
	req := request{
		op: "read the branch", needs: permissions{contents: read}, path: "/git/ref/heads/" + (&url.URL{Path: branch}).EscapedPath(),
		polled: true, oftenRefused: true,
	}
	commit, err := one(ctx, r.send, req, func(ref *gh.Reference) string { return ref.GetObject().GetSHA() })
	// A repository with no commit yet answers that it is in conflict.
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusConflict || IsSurelyGone(err) {
		return "", nil
	}
	return commit, err
}
