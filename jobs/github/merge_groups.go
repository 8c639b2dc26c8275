package github

import (
	"context"
	"errors"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/errand-bot/errand/jobs/job"
)

// MergeGroups lists the branches that the repository's merge queues are waiting on. It costs no quota while they stay.
func (r *Repo) MergeGroups(ctx context.Context) ([]Branch, error) {
	req := request{
		op: "poll for merge groups", needs: permissions{contents: read}, path: "/git/matching-refs/heads/" + job.QueuePrefix,
		polled: true, oftenRefused: true,
	}
	refs, err := one(ctx, r.send, req, same[[]gh.Reference])
	// A repository with no commit yet answers that it is in conflict.
	if refusal, ok := errors.AsType[*Error](err); IsGone(err) || ok && refusal.Status == http.StatusConflict {
		return nil, nil
	}
	var groups []Branch
	for _, ref := range refs {
		groups = append(groups, Branch{Name: strings.TrimPrefix(ref.GetRef(), "refs/heads/"), SHA: ref.GetObject().GetSHA()})
	}
	return groups, err
}
