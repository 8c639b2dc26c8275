package runner

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// graphTools offers code_graph to every job.
func (s *shift) graphTools(context.Context) ([]agent.Tool, error) {
	tool := &codegraph.Tool{
		Blobs: s.Blobs, Timeout: s.Limits.CommandTime, Log: s.log,
		Run: func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
			result, err := s.bench.RunErrand(ctx, command)
			return result, toolError(err)
		},
	}
	for i, checkout := range s.bench.Checkouts() {
		tool.Checkouts = append(tool.Checkouts, codegraph.Checkout{Key: repoKey(s.sites[i].repo), Name: checkout.Name(), Dir: checkout.Dir()})
	}
	return []agent.Tool{tool.Offer()}, nil
}

// indexMainlines has the default branches that were just fetched indexed in the background.
func (r *run) indexMainlines(works []job.Work) {
	gates := r.sites[works[0].Target].policy.Gates
	if !gates.AllowCreate || !gates.AllowAgent {
		return
	}
	for _, work := range works {
		s := r.sites[work.Target]
		mainline := &codegraph.Mainline{
			Key: repoKey(s.repo), Name: s.repo.String(), Mirror: s.git.Mirror(), Commit: work.PolicyCommit,
			Backend: r.Backend, Limits: r.Limits.Sandbox,
		}
		r.Graphs.Schedule(mainline.Key, func(context.Context) (*codegraph.Mainline, error) { return mainline, nil })
	}
}

// Pushed keeps a repository's stored index up with its default branch. A repository gets its first from a job.
func (r *Runner) Pushed(repo job.Repo, branch string) {
	if branch == "" || strings.HasPrefix(branch, "errand/") {
		return
	}
	r.Graphs.Schedule(repoKey(repo)+" "+branch, func(ctx context.Context) (*codegraph.Mainline, error) {
		if has, err := r.Graphs.Has(ctx, repoKey(repo)); err != nil || !has {
			return nil, err
		}
		return r.pushedMainline(ctx, repo, branch)
	})
}

// pushedMainline fetches a branch if it is the default one. It goes to a sandbox like that of the repository's last job.
func (r *Runner) pushedMainline(ctx context.Context, repo job.Repo, branch string) (*codegraph.Mainline, error) {
	s := &site{repo: repo, github: r.GitHub.For(repo)}
	info, err := s.github.Info(ctx)
	if err != nil || info.DefaultBranch != branch {
		return nil, err
	}
	name := info.Repo().String()
	last, err := r.Store.List(ctx, store.Listing{Scope: store.Scope{All: true}, Repository: name, Limit: 1})
	if err != nil || len(last) == 0 {
		return nil, err
	}
	profile, gates := r.Profiles[last[0].Job.Profile], r.Ceiling(name).Gates
	if profile == nil || last[0].Job.Attached || !gates.AllowCreate || !gates.AllowAgent {
		return nil, nil
	}
	mainline := &codegraph.Mainline{Key: repoKey(repo), Name: name, Backend: r.Router.For(profile.Sandbox), Limits: profile.Limits.Sandbox}
	if mainline.Mirror, err = worktree.OpenMirror(ctx, r.Mirrors, mainline.Key); err != nil {
		return nil, err
	}
	remote, err := s.remote(ctx, github.Read)
	if err != nil {
		return nil, err
	}
	mainline.Commit, err = mainline.Mirror.Fetch(ctx, remote, worktree.BranchRef(branch))
	return mainline, err
}
