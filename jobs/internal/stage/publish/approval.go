package publish

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/hold"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// approval returns the wait for a person that must come before the push, or nil.
func (s Stage) approval(ctx context.Context, r *stage.Run) (*job.Wait, error) {
	if r.Job.PushBegun || !r.Forge().HasPullRequests() || r.Job.DiffApproved() {
		return nil, nil
	}
	needed, confidential, err := needsApproval(ctx, r)
	if err != nil {
		return nil, err
	}
	held, err := s.holdForCI(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case held != nil && !confidential:
		return &job.Wait{For: job.ForApproval, Hold: held}, nil
	case needed:
		// Posting the diff would publish it, so that too waits for this approval.
		return &job.Wait{For: job.ForApproval, DiffNext: held != nil}, nil
	}
	return nil, nil
}

// needsApproval reports whether the work has yet to be allowed to leave the server, and whether until then even the
// readers of its issue may not see it.
func needsApproval(ctx context.Context, r *stage.Run) (needed, confidential bool, _ error) {
	if r.Job.Approved() || r.Job.FoundNothing() {
		return false, false, nil
	}
	sensitive := (r.Job.Kind.Changes() || r.Job.Kind.Spec().Reproduces) && intake.ConcernsSecurity(r.Thread) ||
		r.Job.Observed.ReadPrivate() || r.Job.Undo.Sensitive
	for _, work := range r.Job.Work {
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return false, false, err
		}
		// A check alone publishes nothing that an agent wrote.
		asked := (r.Settings.AlwaysApprove || repo.Policy.Publish == policy.PublishApprove) && !r.Job.Kind.Spec().ChecksOnly
		// A database or an MCP server is the operator's, so no setting of the repository's waives this.
		exposesData := len(work.WithRows) > 0 || r.Thread.HoldsPrivateData() && !repo.Private && r.Job.AgentRan()
		if asked || exposesData || (sensitive && !repo.Private && repo.Policy.Publish != policy.PublishAuto) {
			needed = true
			confidential = confidential || exposesData || !repo.Private
		}
		// Nobody has vouched for the words or the code that this change follows from.
		needed = needed || work.Changed && r.Job.ForOutsider()
	}
	return needed, confidential, nil
}

// holdForCI returns why a maintainer must read the diff before it is pushed, or nil. It stores the diff to be posted.
func (s Stage) holdForCI(ctx context.Context, r *stage.Run) (*job.Hold, error) {
	held := &job.Hold{Change: r.Job.Change()}
	var parts []job.DiffPart
	for _, work := range r.Job.Work {
		if !work.Changed || work.Pushed != "" {
			continue
		}
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return nil, err
		}
		target := r.Thread.Targets[work.Target]
		outsiders, exposures, err := hold.Reasons(ctx, r.Record, s.GitHub.For(r.Thread.Origin.Repo), hold.Push{
			GitHub: s.GitHub.For(repo.Repo), Git: repo.Git, Branch: target.Branch, Work: work,
			Tips: func(ctx context.Context) ([]string, error) { return tips(ctx, repo, target.Base) },
		})
		if err != nil {
			return nil, err
		} else if len(exposures) == 0 {
			continue
		}
		patch, err := repo.Git.TextPatch(ctx, work.Base, work.Head)
		if err != nil {
			return nil, err
		}
		texts, binary := hold.Readable(patch)
		for _, text := range texts {
			parts = append(parts, job.DiffPart{Repository: repo.String(), Base: work.Base, Head: work.Head, Text: text})
		}
		held.Outsiders = slices.Compact(slices.Sorted(slices.Values(append(held.Outsiders, outsiders...))))
		held.Exposures = append(held.Exposures, exposures...)
		held.Binary = append(held.Binary, binary...)
	}
	switch {
	case len(parts) == 0:
		return nil, nil
	case len(parts) > hold.MaxParts:
		return held, nil
	}
	held.Diff = r.Job.Blob("changes-held-%s.json", job.NewID())
	return held, blob.WriteJSON(ctx, r.Blobs, held.Diff, parts)
}

// tips fetches the default branch and a base. One that is gone has no CI to run.
func tips(ctx context.Context, repo *clone.Repo, base string) ([]string, error) {
	if err := repo.Refresh(ctx); err != nil {
		return nil, err
	}
	var tips []string
	for _, branch := range slices.Compact([]string{repo.Mainline, base}) {
		if tip, err := repo.FetchIfThere(ctx, branch); err != nil {
			return nil, err
		} else if tip != "" {
			tips = append(tips, tip)
		}
	}
	return tips, nil
}
