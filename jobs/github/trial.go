package github

import (
	"context"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// The calls in this file are for `errand doctor`, which tries the App out in a repository and tidies up after itself.

// OpenLabelledIssue opens an issue that has a label from the start. It is not safe to repeat.
func (r *Repo) OpenLabelledIssue(ctx context.Context, title, body, label string) (Issue, error) {
	return r.openIssue(ctx, gh.IssueRequest{Title: &title, Body: &body, Labels: &[]string{label}})
}

// CloseIssue closes an issue.
func (r *Repo) CloseIssue(ctx context.Context, number int) error {
	return r.do(ctx, request{
		op: "close the issue", needs: writeThreads, method: http.MethodPatch, path: issuePath(number),
		body: gh.IssueRequest{State: new("closed")},
	})
}

// ClosePull closes a pull request without merging it.
func (r *Repo) ClosePull(ctx context.Context, number int) error {
	return r.do(ctx, request{
		op: "close the pull request", needs: writePulls, method: http.MethodPatch, path: pullPath(number),
		body: gh.PullRequest{State: new("closed")},
	})
}

// DeleteLabel removes a label from the repository, if it is there.
func (r *Repo) DeleteLabel(ctx context.Context, label string) error {
	err := r.do(ctx, request{
		op: "delete a label", needs: writeThreads, method: http.MethodDelete, path: "/labels/" + url.PathEscape(label),
		oftenRefused: true,
	})
	if IsGone(err) {
		return nil
	}
	return err
}

// HeadAuthor returns the login of the account to which GitHub ascribes a branch's last commit, or "".
func (r *Repo) HeadAuthor(ctx context.Context, branch string) (string, error) {
	req := request{op: "read the branch", needs: permissions{contents: read}, path: "/branches/" + url.PathEscape(branch)}
	return one(ctx, r.send, req, func(found *gh.Branch) string { return found.GetCommit().GetAuthor().GetLogin() })
}
