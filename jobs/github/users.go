package github

import (
	"context"
	"errors"
	"net/url"
	"slices"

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

// FindUser looks an account up by its login. It fails with ErrUninstalled if the App is installed nowhere, since
// GitHub answers this only to an installation.
func (a *App) FindUser(ctx context.Context, login string) (User, error) {
	req := request{op: "look up the user", path: "users/" + url.PathEscape(login)}
	installations, err := a.Installations(ctx)
	if err != nil {
		return User{}, err
	}
	i := slices.IndexFunc(installations, func(installation Installation) bool { return !installation.Suspended })
	if i < 0 {
		return User{}, &Error{Kind: ErrUninstalled, Op: req.op}
	}
	bearer, err := a.mint(ctx, req.op, tokenKey{repo: RepoRef{InstallationID: installations[i].ID}})
	if err != nil {
		return User{}, err
	}
	send := func(ctx context.Context, req request) (string, error) { return a.sendWith(ctx, bearer, req) }
	found, err := one(ctx, send, req, same[*gh.User])
	if err == nil && found.GetType() == "Organization" {
		return User{}, &Error{Kind: ErrNotFound, Op: req.op, Message: "that is an organization"}
	}
	return userFrom(found), err
}
