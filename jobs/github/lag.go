package github

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// GitHub's servers learn of a new token, and of a push, one after another. Until then they refuse in the same words as
// they would for good. Another token would only start the wait again, so a young one is offered until it is taken.
const (
	// tokenLag is the age up to which GitHub may not know a token.
	tokenLag = 45 * time.Second
	// tokenSettling is the age up to which one server may refuse a token that another has taken.
	tokenSettling = 2 * time.Second

	firstLagPause, longestLagPause = 150 * time.Millisecond, 5 * time.Second
)

// doubt is what a refusal may be due to, other than the request.
type doubt int

const (
	youngToken doubt = iota + 1 // some of GitHub's servers may still not know the token
	staleToken                  // the token is no longer good, or its repository has moved
)

// doubted marks a refusal.
func doubted(err error, why doubt) error {
	if e, ok := errors.AsType[*Error](err); ok {
		e.doubt = why
	}
	return err
}

// isStale reports whether another token may not get the same refusal.
func isStale(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.doubt == staleToken
}

// mayLag reports whether GitHub may have yet to hear of the token.
func (t token) mayLag() bool { return !t.taken.Load() && time.Since(t.made) < tokenLag }

// disowns reports whether a refusal is one that an unknown token gets.
func disowns(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (errors.Is(e, ErrCredentials) || errors.Is(e, ErrNotFound) ||
		e.Status == http.StatusForbidden && (errors.Is(e, ErrPermission) || errors.Is(e, ErrRejected)))
}

// lagPauses returns a function that waits, longer each time.
func lagPauses(ctx context.Context) func() error {
	pause := firstLagPause
	return func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, longestLagPause)
			return nil
		}
	}
}

// outlastLag makes a call with a token. It believes a refusal only when that comes after GitHub has shown that it knows
// the token. Where GitHub will not show that, the token is stale.
func (a *App) outlastLag(ctx context.Context, bearer token, req request, call func(token) (string, error)) (string, error) {
	known, wait := req.oftenRefused && bearer.taken.Load(), lagPauses(ctx)
	for {
		age := time.Since(bearer.made)
		next, err := call(bearer)
		if err == nil {
			bearer.taken.Store(true)
		}
		if !disowns(err) {
			return next, err
		}
		// Only a token that GitHub knows is told where something has moved.
		refusal, _ := errors.AsType[*Error](err)
		final := known && (req.oftenRefused || refusal.followed || age >= tokenLag)
		switch {
		case final && errors.Is(err, ErrCredentials):
			return "", doubted(err, staleToken)
		case final:
			return "", err
		case known && age >= tokenSettling:
			return "", doubted(err, youngToken)
		}
		if !known {
			same, probeErr := a.probe(ctx, bearer)
			switch {
			case same:
				known = true
				continue
			case probeErr != nil && !disowns(probeErr):
				return "", callError(ctx, req.op, probeErr)
			case probeErr == nil || !bearer.mayLag():
				return "", doubted(err, staleToken)
			}
		}
		if err := wait(); err != nil {
			return "", callError(ctx, req.op, err)
		}
	}
}

// probe asks what any token may ask, and reports whether the token's repository still has its name.
func (a *App) probe(ctx context.Context, bearer token) (same bool, err error) {
	ref := bearer.repo
	if ref.Name == "" {
		_, err = a.sendWith(ctx, bearer, request{path: "installation/repositories", query: "per_page=1"})
		return err == nil, err
	}
	var found wireRepo
	if _, err := a.sendWith(ctx, bearer, request{path: ref.path(), into: &found}); err != nil {
		return false, err
	}
	bearer.taken.Store(true)
	return (ref.ID == 0 || ref.ID == found.GetID()) && strings.EqualFold(repoInfo(&found, 0).String(), ref.String()), nil
}

const opOpenPull = "open the pull request"

// MayLag reports whether a refusal is one that GitHub also gives for a while after a push or with a new token, until
// all of its servers have seen that.
func MayLag(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if ok && e.doubt == youngToken && (errors.Is(e, ErrNotFound) || errors.Is(e, ErrCredentials)) {
		return true
	}
	return ok && errors.Is(e, ErrRejected) && e.says("no commit found", "head invalid", "no commits between", "object does not exist")
}

// LacksBranch reports whether a pull request was refused in a way that means that its base or its head may be gone.
func LacksBranch(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Op == opOpenPull && (errors.Is(e, ErrNotFound) || e.says("base invalid", "head invalid", "must be a branch"))
}
