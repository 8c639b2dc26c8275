package github

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"
)

// CanWrite reports whether a person has write access now. A bot never has.
func (r *Repo) CanWrite(ctx context.Context, login string) (bool, error) {
	if login == "" || strings.HasSuffix(login, "[bot]") {
		return false, nil
	}
	_, can, err := r.access(ctx, login)
	return can, err
}

// UserCanWrite is [Repo.CanWrite] for a person known by id too. Whoever has since taken the login is someone else.
func (r *Repo) UserCanWrite(ctx context.Context, id int64, login string) (bool, error) {
	user, can, err := r.access(ctx, login)
	return can && user.ID == id && !user.Bot, err
}

// access returns who has a login now, and whether they may write.
func (r *Repo) access(ctx context.Context, login string) (user User, canWrite bool, err error) {
	req := request{op: "check who has write access", path: "/collaborators/" + url.PathEscape(login) + "/permission"}
	found, err := one(ctx, r.send, req, same[gh.RepositoryPermissionLevel])
	// A server that does not know the token yet says "not found" too, but not that the login is nobody's.
	if refusal, ok := errors.AsType[*Error](err); ok && errors.Is(err, ErrNotFound) && (refusal.says("is not a user") || !MayLag(err)) {
		return User{}, false, nil
	}
	return userFrom(found.User), slices.Contains([]string{"admin", "maintain", write}, found.GetPermission()), err
}

// NoReplyAddress returns the address by which GitHub ascribes a commit to an account. With an error, it lacks the id.
func (r *Repo) NoReplyAddress(ctx context.Context, login string) (string, error) {
	host := r.app.web.Hostname()
	if host == "localhost" || net.ParseIP(host) != nil {
		host = "github.com" // these have no names below them
	}
	address := login + "@users.noreply." + host
	req := request{op: "read an account", path: "users/" + url.PathEscape(login), beyondRepo: true}
	id, err := one(ctx, r.send, req, (*gh.User).GetID)
	if id != 0 {
		address = fmt.Sprintf("%d+%s", id, address)
	}
	return address, err
}

// CommitAuthor returns the name and address by which GitHub, and a check such as a CLA's, knows a commit for the App's.
// The address has the id of the bot's account, which is not the App's. It goes without while GitHub will not say that.
func (r *Repo) CommitAuthor(ctx context.Context) (name, email string, err error) {
	identity, err := r.app.Identity(ctx)
	if err != nil {
		return "", "", err
	}
	r.app.mu.Lock()
	email = r.app.botEmail
	r.app.mu.Unlock()
	if email != "" {
		return identity.BotLogin, email, nil
	}
	email, err = r.NoReplyAddress(ctx, identity.BotLogin)
	if err == nil || errors.Is(err, ErrNotFound) {
		r.app.mu.Lock()
		defer r.app.mu.Unlock()
		r.app.botEmail = email
	}
	return identity.BotLogin, email, nil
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
	found, err := one(ctx, a.asInstallation(installations[i].ID), req, same[*gh.User])
	if err == nil && found.GetType() == "Organization" {
		return User{}, &Error{Kind: ErrNotFound, Op: req.op, Message: "that is an organization"}
	}
	return userFrom(found), err
}
