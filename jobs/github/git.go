package github

import (
	"context"
	"time"
)

// GitURL is the address to fetch from and push to. It holds no credential. Ask for it after GitToken, which learns of
// a new name.
func (r *Repo) GitURL() string { return r.WebURL() + ".git" }

// GitUser is the user name that goes with a token for git.
const GitUser = "x-access-token"

// Access is what a git token may do.
type Access int

// The levels of access. The App's manifest does not ask for WriteWorkflows; an operator may add it.
const (
	Read Access = iota
	Write
	WriteWorkflows
)

func (a Access) request() request {
	needs := map[Access]permissions{
		Read: {contents: read}, Write: {contents: write}, WriteWorkflows: {contents: write, workflows: write},
	}
	return request{op: "get access to the code", needs: needs[a], forGit: true}
}

// GitToken returns a new token, good for an hour, for git's use on this repository alone.
func (r *Repo) GitToken(ctx context.Context, access Access) (string, error) {
	minted, err := r.mint(ctx, access.request())
	return minted.value, err
}

// gitTokenReuse is how long exchanges share a token. It is short because git asks for a repository by name, and only a
// new token tells that another repository has taken the name.
const gitTokenReuse = 15 * time.Second

// WithGit runs an exchange of git's with the repository's address and a token. While the exchange says that the token
// was refused, it is run again: with the same token if GitHub may not know that yet, and otherwise once with a new one.
func (r *Repo) WithGit(ctx context.Context, access Access, exchange func(address, token string) (refused bool, err error)) (err error) {
	req, wait := access.request(), lagPauses(ctx)
	bearer, reused := r.app.cachedToken(req.scope(r.Ref()))
	reused = reused && time.Since(bearer.made) < gitTokenReuse
	for fresh := !reused; ; fresh = true {
		if fresh {
			if bearer, err = r.mint(ctx, req); err != nil {
				return err
			}
		}
		refused, err := exchange(r.GitURL(), bearer.value)
		for refused && bearer.mayLag() && wait() == nil {
			refused, err = exchange(r.GitURL(), bearer.value)
		}
		if !refused {
			bearer.taken.Store(true)
		}
		if !refused || fresh {
			return err
		}
	}
}
