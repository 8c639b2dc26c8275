// Package reindex keeps a repository's code graph up with its default branch between jobs.
package reindex

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// Follower indexes the default branches that people push to.
type Follower struct {
	Settings settings.Settings
	Store    *store.Store
	Forges   forge.Forges
	Router   *sandbox.Router
	Graphs   *codegraph.Indexer
	// Mirrors is the folder of the shared mirrors.
	Mirrors string
}

// Pushed has a branch indexed in the background, if it is the default one. A repository gets its first index from a job.
func (f Follower) Pushed(repo job.Repo, branch string) {
	if branch == "" || strings.HasPrefix(branch, "errand/") {
		return
	}
	f.Graphs.Schedule(repo.Key()+" "+branch, func(ctx context.Context) (*codegraph.Mainline, error) {
		if has, err := f.Graphs.Has(ctx, repo.Key()); err != nil || !has {
			return nil, err
		}
		return f.mainline(ctx, repo, branch)
	})
}

// mainline fetches a branch if it is the default one. It goes to a sandbox like that of the repository's last job.
func (f Follower) mainline(ctx context.Context, repo job.Repo, branch string) (*codegraph.Mainline, error) {
	home := f.Forges.For(repo)
	now, defaultBranch, err := home.Describe(ctx)
	if err != nil || defaultBranch != branch {
		return nil, err
	}
	name := now.String()
	last, err := f.Store.List(ctx, store.Scope{All: true}, store.Filter{Repository: name, Limit: 1})
	if err != nil || len(last.Records) == 0 {
		return nil, err
	}
	profile, gates := f.Settings.Profiles[last.Records[0].Job.Profile], f.Settings.Ceiling(name).Gates
	if profile == nil || last.Records[0].Job.Attached || !gates.AllowCreate || !gates.AllowAgent {
		return nil, nil
	}
	mainline := &codegraph.Mainline{Key: repo.Key(), Name: name, Backend: f.Router.For(profile.Sandbox), Limits: profile.Limits.Sandbox}
	mainline.Mirror, err = worktree.OpenMirror(ctx, f.Mirrors, mainline.Key)
	if err != nil {
		return nil, err
	}
	err = home.Fetching(ctx, func(remote worktree.Remote) (err error) {
		mainline.Commit, err = mainline.Mirror.Fetch(ctx, remote, worktree.BranchRef(branch))
		return err
	})
	return mainline, err
}
