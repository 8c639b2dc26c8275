package github

import (
	"context"
	"errors"

	gh "github.com/google/go-github/v66/github"
)

// Installation is the App's presence on one account.
type Installation struct {
	ID          int64             `json:"id"`
	Account     string            `json:"-"`
	Suspended   bool              `json:"-"`
	Permissions map[string]string `json:"permissions"` // as granted, such as "issues": "write"
	Events      []string          `json:"events"`
	URL         string            `json:"html_url"` // where the account's owner changes it
}

type wireInstallation struct {
	Installation
	Owner       *gh.User      `json:"account"`
	SuspendedAt *gh.Timestamp `json:"suspended_at"`
}

func installationFrom(wire wireInstallation) Installation {
	wire.Account = wire.Owner.GetLogin()
	wire.Suspended = wire.SuspendedAt != nil
	return wire.Installation
}

// Installations lists the accounts that have the App.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	req := request{op: "list the App's installations", path: "app/installations", polled: true}
	return list(ctx, a.send, req, installationFrom)
}

// asInstallation makes calls with a token that can read the metadata of all that an installation covers.
func (a *App) asInstallation(id int64) sender {
	key := tokenKey{repo: RepoRef{InstallationID: id}}
	return func(ctx context.Context, req request) (string, error) {
		call := func(bearer token) (string, error) { return a.sendWith(ctx, bearer, req) }
		if bearer, ok := a.cachedToken(key); ok {
			if next, err := a.outlastLag(ctx, bearer, req, call); !isStale(err) {
				return next, err
			}
		}
		bearer, err := a.mint(ctx, req.op, key)
		if err != nil {
			return "", err
		}
		return a.outlastLag(ctx, bearer, req, call)
	}
}

// Repositories lists the repositories that an installation covers.
func (a *App) Repositories(ctx context.Context, installationID int64) ([]RepoInfo, error) {
	req := request{op: "list the App's repositories", path: "installation/repositories", field: "repositories", polled: true}
	return list(ctx, a.asInstallation(installationID), req, func(repo *wireRepo) RepoInfo { return repoInfo(repo, installationID) })
}

// FindRepo looks a repository and its installation up by name. It fails with ErrUninstalled if the App is not there.
func (a *App) FindRepo(ctx context.Context, owner, name string) (RepoInfo, error) {
	return a.Repo(RepoRef{Owner: owner, Name: name}).Info(ctx)
}

func (a *App) installationOf(ctx context.Context, op string, ref RepoRef) (int64, error) {
	found, err := one(ctx, a.send, request{op: op, path: ref.path() + "/installation"}, installationFrom)
	if e, ok := errors.AsType[*Error](err); ok && errors.Is(e, ErrNotFound) {
		e.Kind = ErrUninstalled
	}
	return found.ID, err
}
