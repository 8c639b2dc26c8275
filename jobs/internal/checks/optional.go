package checks

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// noteFailedSteps asks each commit's first sandbox which optional steps of its set-up failed.
func (l *recorder) noteFailedSteps(ctx context.Context, b *workspace.Workspace, p plan) error {
	if _, asked := l.failedSteps[p.commit]; asked || p.hunk != nil {
		return nil
	}
	failed, err := b.FailedSteps(ctx)
	if l.failedSteps == nil {
		l.failedSteps = map[string][]policy.Command{}
	}
	l.failedSteps[p.commit] = failed
	for _, step := range failed {
		if p.way == proof.OnHead {
			l.note("The optional step %s of set-up failed, so what needs it could not pass.", step.Name)
		}
	}
	return err
}

// unevenStep names a step that failed on another tree and not on the head, or is "". A download that fails by chance
// would otherwise make tests fail there, as if for want of the change.
func (c *checker) unevenStep() string {
	for _, step := range c.Policy.Setup {
		isStep := func(failed policy.Command) bool { return failed.Name == step.Name }
		for _, failed := range c.failedSteps {
			if !step.Aside && slices.ContainsFunc(failed, isStep) && !slices.ContainsFunc(c.failedSteps[c.Head], isStep) {
				return step.Name
			}
		}
	}
	return ""
}
