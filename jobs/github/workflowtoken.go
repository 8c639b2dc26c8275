package github

import (
	"context"
	"net/url"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// readOnlyTokensSince is when GitHub began to give read-only tokens to the workflows of new organizations, and of
// new repositories that a person owns.
var readOnlyTokensSince = time.Date(2023, time.February, 3, 0, 0, 0, 0, time.UTC)

// WorkflowTokenMayWrite reports whether a workflow that names no permissions began with a token that can write. The
// App may not read the setting, so this goes by the age of the repository and of the organization that it inherits from.
func (r *Repo) WorkflowTokenMayWrite(ctx context.Context) (bool, error) {
	isOld := func(created *gh.Timestamp) bool { return created != nil && created.Before(readOnlyTokensSince) }
	repo, err := one(ctx, r.send, request{op: "read the repository"}, same[gh.Repository])
	if err != nil || isOld(repo.CreatedAt) || repo.GetOwner().GetType() != "Organization" {
		return isOld(repo.CreatedAt), err
	}
	req := request{op: "read the organization", path: "users/" + url.PathEscape(repo.GetOwner().GetLogin()), beyondRepo: true}
	owner, err := one(ctx, r.send, req, same[gh.User])
	return isOld(owner.CreatedAt), err
}
