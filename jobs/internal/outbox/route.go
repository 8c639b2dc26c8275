package outbox

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// route gives a new pull request the labels and the reviewers that its repository names. Each is asked for by itself,
// since GitHub refuses a whole list for one name.
func (d *delivery) route(ctx context.Context, repo *github.Repo, work job.Work, number int) error {
	// What is given up on goes into the audit trail, where a maintainer can find it.
	try := func(what string, cause error) error {
		if err := d.bestEffort(cause); err != nil || cause == nil {
			return err
		}
		return d.update(ctx, func(record *job.Record) {
			record.Audit("", "went without", fmt.Sprintf("%s: %s", what, github.Explain(cause)))
		})
	}
	var rules policy.Policy
	if err := blob.ReadJSON(ctx, d.Blobs, work.Policy, &rules); err != nil {
		return d.bestEffort(fmt.Errorf("read the repository's reviewers and labels: %w", err))
	}
	for _, label := range rules.Labels {
		if err := try("the label "+label, repo.AddLabel(ctx, number, label)); err != nil {
			return err
		}
	}
	for _, reviewer := range rules.Reviewers {
		if err := try("a review by "+reviewer, repo.RequestReviewer(ctx, number, reviewer)); err != nil {
			return err
		}
	}
	return nil
}
