package clone

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Access is what a job may fetch as a submodule: whatever anyone can read on the repository's own host or on one that
// the operator allows, and a private repository that the App and the requester can both read.
type Access struct {
	Forges    forge.Forges
	Requester string
	Hosts     egress.Declaration
	// Fork is set for a stranger's code, which is given nothing private.
	Fork bool
	// OnPrivate is called before a private repository is fetched.
	OnPrivate func()
}

// Link gives the clone's worktrees their submodules, by the .gitmodules of a trusted commit, and their LFS files.
func (r *Repo) Link(trusted string, access Access) {
	home := r.Forge
	r.Git.SetLinks(worktree.Links{
		Home: worktree.Source{Address: home.Address(), Fetching: home.Fetching}, Trusted: trusted,
		Reach: func(ctx context.Context, address string) (worktree.Source, error) {
			return access.reach(ctx, home, address)
		},
	})
}

func (a Access) reach(ctx context.Context, home forge.Forge, address string) (worktree.Source, error) {
	to, err := url.Parse(address)
	if err != nil {
		return worktree.Source{}, worktree.ErrNotReadable
	}
	if own, err := url.Parse(home.Address()); err != nil || own.Host != to.Host || own.Scheme != to.Scheme {
		wanted, err := egress.Allow(to.Host)
		if to.Host != "github.com" && (err != nil || len(wanted.Beyond(a.Hosts)) > 0) {
			return worktree.Source{}, worktree.Withheld("the operator's egress does not list its host")
		}
		return worktree.Unauthenticated(address), nil
	}
	owner, name, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(to.Path, "/"), ".git"), "/")
	if owner == "" || name == "" || strings.Contains(name, "/") {
		return worktree.Source{}, worktree.ErrNotReadable
	}
	repo, err := a.Forges.Find(ctx, owner, name)
	if github.IsGone(err) || errors.Is(err, github.ErrUninstalled) || errors.Is(err, github.ErrSuspended) {
		return worktree.Unauthenticated(address), nil
	} else if err != nil {
		return worktree.Source{}, err
	}
	other := a.Forges.For(repo)
	if repo.Private {
		if err := a.admit(ctx, home, other); err != nil {
			return worktree.Source{}, err
		}
		a.OnPrivate()
	}
	return worktree.Source{Key: repo.Key(), Address: other.Address(), Fetching: other.Fetching}, nil
}

// admit refuses a private repository unless it may enter this job. What a sandbox holds can end up in what is published.
func (a Access) admit(ctx context.Context, home, private forge.Forge) error {
	parent, _, err := home.Describe(ctx)
	switch {
	case err != nil:
		return err
	case parent.Public() || a.Fork:
		return worktree.ErrNotReadable
	case a.Requester == job.Operator:
		return nil
	}
	can, err := private.CanRead(ctx, a.Requester)
	if err == nil && !can {
		return worktree.ErrNotReadable
	}
	return err
}
