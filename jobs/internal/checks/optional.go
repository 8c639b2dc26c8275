package checks

import (
	"slices"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// noteFailedSteps takes the word of each commit's first sandbox on which optional steps of its set-up failed.
func (l *recorder) noteFailedSteps(p plan, failed []policy.Command) {
	if _, known := l.failedSteps[p.commit]; known || p.hunk != nil {
		return
	}
	l.failedSteps[p.commit] = failed
	for _, step := range failed {
		if p.way == proof.OnHead {
			l.note("The optional step %s of set-up failed, so what needs it could not pass.", step.Name)
		}
	}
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
