package outbox

import (
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/message"
)

// passGroup is neutral, which satisfies a required check and claims nothing of a tree that Errand never ran.
func (d *delivery) passGroup(ctx context.Context) (err error) {
	spec := checkRun(d.effect.Commit)
	spec.Conclusion = github.Neutral
	spec.Title, spec.Summary, err = message.MergeGroup()
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureCheckRun(ctx, spec)
	return err
}
