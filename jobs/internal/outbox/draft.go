package outbox

import (
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// keepPersonsDraft keeps spec from marking a draft as ready unless Errand made it a draft. It reports whether the draft that
// the verdict calls for is a person's, which a later verdict must then leave alone too.
func keepPersonsDraft(ctx context.Context, repo *github.Repo, known *job.PullRequest, spec *github.PullSpec) (byPerson bool, err error) {
	if known == nil || (known.Draft && !known.DraftByPerson) {
		return false, nil
	}
	if !spec.Draft {
		spec.KeepDraft = true
		return false, nil
	}
	pull, err := repo.Pull(ctx, known.Number)
	return pull.Draft, err
}
