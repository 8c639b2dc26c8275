package github

import "context"

// The REST API cannot switch between draft and ready.
const (
	markReady = `mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}`
	convertToDraft = `mutation($id: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}`
)

// SetDraft makes a pull request a draft, or ready for review. It fails with ErrNoDrafts where there are none.
func (r *Repo) SetDraft(ctx context.Context, number int, draft bool) error {
	pull, err := r.Pull(ctx, number)
	if err != nil {
		return err
	}
	return r.switchDraft(ctx, pull, draft)
}

func (r *Repo) switchDraft(ctx context.Context, pull Pull, draft bool) error {
	if pull.Draft == draft {
		return nil
	}
	op, mutation := "mark the pull request ready", markReady
	if draft {
		op, mutation = "make the pull request a draft", convertToDraft
	}
	// GitHub refuses these with the pull requests permission alone.
	_, err := graphQL[struct{}](ctx, r, request{op: op, needs: permissions{pulls: write, contents: write}}, mutation, pull.NodeID)
	return err
}
