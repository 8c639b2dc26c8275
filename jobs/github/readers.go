package github

import (
	"context"
	"errors"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// CanRead reports whether a person has any access to the repository now.
func (r *Repo) CanRead(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil
	}
	req := request{op: "check who has read access", path: "/collaborators/" + url.PathEscape(login) + "/permission"}
	level, err := one(ctx, r.send, req, (*gh.RepositoryPermissionLevel).GetPermission)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return level != "" && level != "none", err
}
