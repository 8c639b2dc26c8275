package verify

import (
	"context"
	"net/url"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// link gives a replay the LFS files and the submodules that the reviewer can read: those in their clone, or on the
// pull request's own host.
func (v *Verifier) link(base string) {
	at := func(address string) worktree.Source {
		remote := worktree.Remote{URL: address, Token: v.source.Token}
		return worktree.Source{Key: address, Address: address, Fetching: func(_ context.Context, exchange func(worktree.Remote) error) error {
			return exchange(remote)
		}}
	}
	v.repo.SetLinks(worktree.Links{Home: at(v.source.URL), Trusted: base, Reach: func(_ context.Context, address string) (worktree.Source, error) {
		home, homeErr := url.Parse(v.source.URL)
		to, err := url.Parse(address)
		if homeErr != nil || err != nil || to.Scheme != home.Scheme || to.Host != home.Host {
			return worktree.Source{}, worktree.ErrNotReadable
		}
		return at(address), nil
	}})
}
