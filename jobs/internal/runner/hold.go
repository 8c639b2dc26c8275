package runner

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/hold"
	"github.com/errand-bot/errand/jobs/job"
)

// holdForCI returns why a maintainer must read the diff before it is pushed, or nil. It stores the diff to be posted.
func (r *run) holdForCI(ctx context.Context) (*job.Hold, error) {
	held := &job.Hold{Change: r.Job.Change()}
	var parts []job.DiffPart
	for _, work := range r.Job.Work {
		if !work.Changed || work.Pushed != "" {
			continue
		}
		s, err := r.site(ctx, work)
		if err != nil {
			return nil, err
		}
		target := r.Thread.Targets[work.Target]
		outsiders, exposures, err := hold.Reasons(ctx, r.Record, r.GitHub.For(r.Thread.Origin.Repo), hold.Push{
			GitHub: s.github, Git: s.git, Branch: target.Branch, Work: work,
			Tips: func(ctx context.Context) ([]string, error) { return r.tips(ctx, s, target.Base) },
		})
		if err != nil {
			return nil, err
		} else if len(exposures) == 0 {
			continue
		}
		patch, err := s.git.TextPatch(ctx, work.Base, work.Head)
		if err != nil {
			return nil, err
		}
		texts, binary := hold.Readable(patch)
		for _, text := range texts {
			parts = append(parts, job.DiffPart{Repository: s.repo.String(), Base: work.Base, Head: work.Head, Text: text})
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
func (r *run) tips(ctx context.Context, s *site, base string) ([]string, error) {
	mainline, err := r.mainline(ctx, s)
	if err != nil {
		return nil, err
	}
	var tips []string
	for _, branch := range slices.Compact([]string{mainline, base}) {
		if tip, err := s.fetchIfThere(ctx, branch); err != nil {
			return nil, err
		} else if tip != "" {
			tips = append(tips, tip)
		}
	}
	return tips, nil
}
