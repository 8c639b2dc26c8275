package github

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// RepoRef names a repository. The ID is what counts: the rest may be out of date, and is corrected on the way.
type RepoRef struct {
	ID             int64
	Owner          string
	Name           string
	InstallationID int64
}

// String returns "owner/name".
func (r RepoRef) String() string { return r.Owner + "/" + r.Name }

func (r RepoRef) path() string {
	return "repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}

// Repo makes calls on one repository. It is safe for concurrent use.
type Repo struct {
	app *App
	// via is the repository whose tokens are used, for one that [Repo.Public] returned.
	via *Repo

	mu   sync.Mutex
	ref  RepoRef
	seen map[RepoRef]bool
	// uploads has, by contentKey, the SHA of each blob that waits for its tree.
	uploads sync.Map
}

// RepoInfo is a repository's present state.
type RepoInfo struct {
	RepoRef
	DefaultBranch string
	Private       bool
	Archived      bool
	IssuesOff     bool
	PullsOff      bool
	URL           string
	PushedAt      time.Time // to any branch
}

// SettledPush is the time to keep for what is read from now on, and to hold against a later PushedAt. GitHub's times are
// whole seconds, so until that second is over another push may leave the time as it is, and there is none to keep.
func (i RepoInfo) SettledPush() time.Time {
	if time.Since(i.PushedAt) < time.Second {
		return time.Time{}
	}
	return i.PushedAt
}

// wireRepo has a field that go-github lacks.
type wireRepo struct {
	gh.Repository
	HasPullRequests *bool `json:"has_pull_requests"`
}

// Repo returns the repository that ref names. It makes no network call.
func (a *App) Repo(ref RepoRef) *Repo {
	a.mu.Lock()
	defer a.mu.Unlock()
	repo := a.repos[ref.ID]
	if repo == nil {
		repo = &Repo{app: a, seen: map[RepoRef]bool{}}
		if ref.ID != 0 {
			a.repos[ref.ID] = repo
		}
	}
	repo.mu.Lock()
	defer repo.mu.Unlock()
	// A new ref is believed. One that was seen before may be an old job's, and must not undo a rename since.
	if !repo.seen[ref] {
		repo.ref = ref
		repo.seen[ref] = true
	}
	return repo
}

// Ref returns the repository's name and installation as last seen.
func (r *Repo) Ref() RepoRef {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ref
}

func (r *Repo) learn(ref RepoRef) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ref = ref
	r.seen[ref] = true
}

// Info reads the repository's present state.
func (r *Repo) Info(ctx context.Context) (RepoInfo, error) {
	req := request{op: "read the repository", polled: true}
	isOther := func(found wireRepo) bool { return r.Ref().ID != 0 && found.GetID() != r.Ref().ID }
	found, err := one(ctx, r.send, req, same[wireRepo])
	if err == nil && isOther(found) {
		// Another repository has taken the old name. A new token comes with the new one.
		if _, err = r.mint(ctx, req); err == nil {
			found, err = one(ctx, r.send, req, same[wireRepo])
		}
	}
	if err != nil {
		return RepoInfo{}, err
	}
	if isOther(found) {
		return RepoInfo{}, &Error{Kind: ErrGone, Op: req.op, Message: "another repository now has its name"}
	}
	info := repoInfo(&found, r.Ref().InstallationID)
	r.learn(info.RepoRef)
	return info, nil
}

func repoInfo(repo *wireRepo, installation int64) RepoInfo {
	isOff := func(has *bool) bool { return has != nil && !*has } // an older server does not say
	return RepoInfo{
		RepoRef: RepoRef{
			ID: repo.GetID(), Owner: repo.GetOwner().GetLogin(), Name: repo.GetName(), InstallationID: installation,
		},
		DefaultBranch: repo.GetDefaultBranch(), Private: repo.GetPrivate(), Archived: repo.GetArchived(),
		URL: repo.GetHTMLURL(), PushedAt: repo.GetPushedAt().Time,
		IssuesOff: isOff(repo.HasIssues), PullsOff: isOff(repo.HasPullRequests),
	}
}

// WebURL is the repository's page.
func (r *Repo) WebURL() string {
	return r.app.config.WebURL + strings.TrimPrefix(r.Ref().path(), "repos")
}

// mint makes a token for req. If the App was installed anew or the repository moved, it finds the new installation.
func (r *Repo) mint(ctx context.Context, req request) (token, error) {
	ref := r.Ref()
	minted, err := token{}, ErrUninstalled
	if ref.InstallationID != 0 {
		minted, err = r.app.mint(ctx, req.op, req.scope(ref))
	}
	if errors.Is(err, ErrUninstalled) {
		if ref.InstallationID, err = r.app.installationOf(ctx, req.op, ref); err != nil {
			return token{}, err
		}
		minted, err = r.app.mint(ctx, req.op, req.scope(ref))
	}
	if err == nil {
		r.learn(minted.repo)
	}
	return minted, err
}

// send makes a call on the repository, or a GraphQL call with a token for it.
func (r *Repo) send(ctx context.Context, req request) (next string, err error) {
	if r.via != nil {
		return r.sendVia(ctx, req)
	}
	attempt := func(bearer token) (string, error) {
		if mayWrite := r.app.config.MayWrite; mayWrite != nil && req.method != "" && !req.anyWorker {
			if err := mayWrite(ctx); err != nil {
				return "", err
			}
		}
		placed := req
		if req.path != r.app.config.GraphQLURL && !req.beyondRepo {
			placed.path = bearer.repo.path() + req.path
		}
		return r.app.sendWith(ctx, bearer, placed)
	}
	used, cached := r.app.cachedToken(req.scope(r.Ref()))
	if !cached {
		if used, err = r.mint(ctx, req); err != nil {
			return "", err
		}
	}
	next, err = r.app.outlastLag(ctx, used, req, attempt)
	// A missing permission is also what an old token gets once a public repository has left its installation.
	stale := isStale(err)
	if !cached || !stale && !errors.Is(err, ErrPermission) {
		return next, err
	}
	fresh, mintErr := r.mint(ctx, req)
	if mintErr != nil {
		return "", mintErr
	}
	if stale || fresh.repo != used.repo {
		next, err = r.app.outlastLag(ctx, fresh, req, attempt)
	}
	return next, err
}

// do is send for a call that has no pages.
func (r *Repo) do(ctx context.Context, req request) error {
	_, err := r.send(ctx, req)
	return err
}
