package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// A token lasts an hour. It is replaced once it has less than this left.
const tokenMargin = 10 * time.Minute

const (
	read  = "read"
	write = "write"
)

// permissions is what a token may do. Every token can read metadata.
type permissions struct {
	actions, administration, checks, contents, issues, pulls, statuses, workflows string
}

var (
	// A number may be an issue's or a pull request's, and GitHub asks for the permission that matches.
	readThreads  = permissions{issues: read, pulls: read}
	writeThreads = permissions{issues: write, pulls: write}
	readPulls    = permissions{pulls: read}
	// In a private repository GitHub also checks that the branches can be read.
	writePulls = permissions{pulls: write, contents: read}
)

// byName returns the levels that are set, under GitHub's names.
func (p permissions) byName() map[string]string {
	levels := map[string]string{
		"actions": p.actions, "administration": p.administration, "checks": p.checks, "contents": p.contents,
		"issues": p.issues, "pull_requests": p.pulls, "statuses": p.statuses, "workflows": p.workflows,
	}
	maps.DeleteFunc(levels, func(_, level string) bool { return level == "" })
	return levels
}

func (p permissions) String() string {
	var names []string
	for name, level := range p.byName() {
		names = append(names, name+": "+level)
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(names, " and "), "metadata: read")
}

// tokenKey is a token's scope. With neither the id nor the name of a repository, it is the whole installation.
type tokenKey struct {
	repo  RepoRef
	needs permissions
	git   bool
}

// tokenRequest asks GitHub for a token.
type tokenRequest struct {
	Permissions map[string]string `json:"permissions"`
	IDs         []int64           `json:"repository_ids,omitempty"`
	Names       []string          `json:"repositories,omitempty"`
}

func (k tokenKey) request() tokenRequest {
	scope := tokenRequest{Permissions: k.needs.byName()}
	scope.Permissions["metadata"] = read
	if k.repo.ID != 0 {
		scope.IDs = []int64{k.repo.ID}
	} else if k.repo.Name != "" {
		scope.Names = []string{k.repo.Name}
	}
	return scope
}

type token struct {
	value   string
	expires time.Time
	repo    RepoRef // as GitHub knew it when it made the token
	made    time.Time
	// taken is set once GitHub has accepted the token.
	taken *atomic.Bool
}

func (a *App) cachedToken(key tokenKey) (token, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	cached := a.tokens[key]
	return cached, time.Until(cached.expires) > tokenMargin
}

// mint has GitHub make a token, and keeps it for later calls. Its errors name op, the call that needs the token.
func (a *App) mint(ctx context.Context, op string, key tokenKey) (token, error) {
	granted, err := one(ctx, a.send, request{
		op: op, needs: key.needs, method: http.MethodPost, body: key.request(), repeatable: true,
		path: fmt.Sprintf("app/installations/%d/access_tokens", key.repo.InstallationID),
	}, same[gh.InstallationToken])
	if err != nil {
		// 422 means that the installation does not cover the repository.
		if e, ok := errors.AsType[*Error](err); ok && !errors.Is(e, ErrPermission) &&
			(e.Status == http.StatusNotFound || e.Status == http.StatusUnprocessableEntity) {
			e.Kind = ErrUninstalled
		}
		return token{}, err
	}
	minted := token{value: granted.GetToken(), expires: granted.GetExpiresAt().Time, repo: key.repo, made: time.Now(), taken: new(atomic.Bool)}
	for _, repo := range granted.Repositories {
		if repo.GetID() == key.repo.ID && repo.GetName() != "" && repo.GetOwner().GetLogin() != "" {
			minted.repo.Owner = repo.GetOwner().GetLogin()
			minted.repo.Name = repo.GetName()
		}
	}
	if a.config.OnToken != nil {
		a.config.OnToken(minted.value)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.tokens, func(_ tokenKey, old token) bool { return time.Now().After(old.expires) })
	key.repo = minted.repo
	a.tokens[key] = minted
	return minted, nil
}

// sendWith makes a call with a token of an installation's, or with the App's own.
func (a *App) sendWith(ctx context.Context, bearer token, req request) (next string, err error) {
	// A client of its own for each call: go-github's memory of rate limits would fail calls with errors of its own.
	client, err := a.clients.NewTokenClient(bearer.value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", req.op, err)
	}
	return a.exchange(ctx, client, bearer.repo.InstallationID, req)
}
