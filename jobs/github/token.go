package github

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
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

func (p permissions) wire() *gh.InstallationPermissions {
	return &gh.InstallationPermissions{
		Metadata: new(read), Actions: unlessZero(p.actions), Administration: unlessZero(p.administration),
		Checks: unlessZero(p.checks), Contents: unlessZero(p.contents), Issues: unlessZero(p.issues),
		PullRequests: unlessZero(p.pulls), Statuses: unlessZero(p.statuses), Workflows: unlessZero(p.workflows),
	}
}

func (p permissions) String() string {
	var names []string
	for _, named := range [][2]string{
		{"actions", p.actions}, {"administration", p.administration}, {"checks", p.checks}, {"contents", p.contents},
		{"issues", p.issues}, {"pull_requests", p.pulls}, {"statuses", p.statuses}, {"workflows", p.workflows},
	} {
		if named[1] != "" {
			names = append(names, named[0]+": "+named[1])
		}
	}
	if len(names) == 0 {
		return "metadata: read"
	}
	return strings.Join(names, " and ")
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// tokenKey is a token's scope. With neither the id nor the name of a repository, it is the whole installation.
type tokenKey struct {
	repo  RepoRef
	needs permissions
}

type token struct {
	value   string
	expires time.Time
	repo    RepoRef // as GitHub knew it when it made the token
}

func (a *App) cachedToken(key tokenKey) (token, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	cached := a.tokens[key]
	return cached, time.Until(cached.expires) > tokenMargin
}

func (a *App) mint(ctx context.Context, op string, key tokenKey) (token, error) {
	minted, err := Persist(ctx, isTemporary, func() (token, error) {
		if err := a.paused(0, op); err != nil {
			return token{}, err
		}
		minted, err := a.requestToken(ctx, key)
		if err != nil {
			return token{}, a.failed(ctx, 0, request{op: op, needs: key.needs}, err)
		}
		return minted, nil
	})
	if err != nil {
		// 422 means that the installation does not cover the repository.
		if e, ok := errors.AsType[*Error](err); ok && !errors.Is(e, ErrPermission) &&
			(e.Status == http.StatusNotFound || e.Status == http.StatusUnprocessableEntity) {
			e.Kind = ErrUninstalled
		}
		return token{}, err
	}
	if a.config.OnToken != nil {
		a.config.OnToken(minted.value)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.tokens, func(_ tokenKey, old token) bool { return time.Now().After(old.expires) })
	a.tokens[tokenKey{minted.repo, key.needs}] = minted
	return minted, nil
}

func (a *App) requestToken(ctx context.Context, key tokenKey) (token, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	transport := guard(roundTripper(func(req *http.Request) (*http.Response, error) {
		req.Header.Set("User-Agent", a.userAgent())
		req.Header.Set("X-GitHub-Api-Version", "2022-11-28")
		return http.DefaultTransport.RoundTrip(req)
	}))
	source, err := ghinstallation.New(transport, a.config.AppID, key.repo.InstallationID, a.config.PrivateKey)
	if err != nil {
		return token{}, err
	}
	source.BaseURL = a.config.APIURL
	source.InstallationTokenOptions = &gh.InstallationTokenOptions{Permissions: key.needs.wire()}
	if key.repo.ID != 0 {
		source.InstallationTokenOptions.RepositoryIDs = []int64{key.repo.ID}
	} else if key.repo.Name != "" {
		source.InstallationTokenOptions.Repositories = []string{key.repo.Name}
	}
	minted := token{repo: key.repo}
	if minted.value, err = source.Token(ctx); err != nil {
		return token{}, err
	}
	if minted.expires, _, err = source.Expiry(); err != nil {
		return token{}, err
	}
	covered, err := source.Repositories()
	for _, repo := range covered {
		if repo.GetID() == key.repo.ID && repo.GetName() != "" && repo.GetOwner().GetLogin() != "" {
			minted.repo.Owner = repo.GetOwner().GetLogin()
			minted.repo.Name = repo.GetName()
		}
	}
	return minted, err
}

// sendWith makes a call with an installation token.
func (a *App) sendWith(ctx context.Context, bearer token, req request) (next string, err error) {
	client, err := a.clients.NewTokenClient(bearer.value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", req.op, err)
	}
	return a.exchange(ctx, client, bearer.repo.InstallationID, req)
}
