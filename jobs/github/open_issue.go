package github

import (
	"context"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// OpenIssue opens an issue as the App, marked with a key. It is not safe to repeat: after any failure, ask
// [Repo.FindIssue] first.
func (r *Repo) OpenIssue(ctx context.Context, key, title, body string) (Issue, error) {
	return r.openIssue(ctx, gh.IssueRequest{Title: &title, Body: new(marked(key, body))})
}

func (r *Repo) openIssue(ctx context.Context, issue gh.IssueRequest) (Issue, error) {
	return one(ctx, r.send, request{op: "open an issue", needs: writeThreads, method: http.MethodPost, path: "/issues", body: issue}, issueFrom)
}

// FindIssue returns the issue that the App has opened with a key at or after since, or the zero Issue.
func (r *Repo) FindIssue(ctx context.Context, key string, since time.Time) (Issue, error) {
	issues, err := r.IssuesSince(ctx, OpenAndClosed, since)
	for _, issue := range issues {
		if ours, err := r.app.isOurs(ctx, key, issue.Body, issue.Author, 0); err != nil {
			return Issue{}, err
		} else if ours && !issue.IsPull {
			return issue, nil
		}
	}
	return Issue{}, err
}
