package github

import (
	"context"
	"net/http"
)

// AddSubIssue files an issue under another. GitHub gives [ErrRejected] if it is there already, and a server that has no
// sub-issues gives [ErrNotFound].
func (r *Repo) AddSubIssue(ctx context.Context, parent int, child Issue) error {
	return r.do(ctx, request{
		op: "add a sub-issue", needs: writeThreads, method: http.MethodPost, path: issuePath(parent) + "/sub_issues",
		body: map[string]int64{"sub_issue_id": child.ID}, repeatable: true, oftenRefused: true,
	})
}
