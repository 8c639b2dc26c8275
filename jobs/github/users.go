package github

import (
	"context"
	"errors"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// UserCanWrite is [Repo.CanWrite] for a person known by id too. Whoever has since taken the login is someone else.
func (r *Repo) UserCanWrite(ctx context.Context, id int64, login string) (bool, error) {
	req := request{op: "check who has write access", path: "/collaborators/" + url.PathEscape(login) + "/permission"}
	found, err := one(ctx, r.send, req, same[*gh.RepositoryPermissionLevel])
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	user, level := userFrom(found.GetUser()), found.GetPermission()
	return user.ID == id && !user.Bot && (level == "admin" || level == "maintain" || level == write), nil
}
