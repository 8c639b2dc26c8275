package check

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// Meanwhile returns what starts the base's checks while the agent works, so that only the head's are left when it finishes.
// With several repositories each base is checked beside the others' heads, which are not known yet.
func (s *Stage) Meanwhile(ctx context.Context, r *stage.Run) (start func()) {
	if len(r.Job.Work) != 1 || !slices.Contains(r.Job.Kind.Spec().Steps, job.Check) || s.ahead.Load() != nil {
		return func() {}
	}
	work := r.Job.Work[0]
	input, err := s.input(ctx, r, work)
	if err == nil {
		input.Base, err = input.Repo.MergeBase(ctx, work.BaseTip, cmp.Or(work.Merged, work.Start))
	}
	if err != nil {
		r.Logf("the base's checks must wait for the agent: %v", err)
		return func() {}
	}
	return sync.OnceFunc(func() { s.ahead.Store(checks.RunAhead(ctx, input)) })
}
