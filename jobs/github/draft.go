package github

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/errand-bot/errand/templates/markdown"
)

// The REST API cannot switch between draft and ready.
const (
	markReady = `mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}`
	convertToDraft = `mutation($id: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}`
)

type graphQLRequest struct {
	Query     string            `json:"query"`
	Variables map[string]string `json:"variables"`
}

// graphQLReply holds the failures that GraphQL reports with status 200.
type graphQLReply struct {
	Errors []struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"errors"`
}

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
	req := request{
		// GitHub refuses these with the pull requests permission alone.
		op: op, needs: permissions{pulls: write, contents: write}, method: http.MethodPost, path: r.app.config.GraphQLURL,
		body: graphQLRequest{Query: mutation, Variables: map[string]string{"id": pull.NodeID}},
	}
	answer, err := one(ctx, r.send, req, same[graphQLReply])
	if err != nil {
		return err
	}
	return answer.failure(req)
}

func (g graphQLReply) failure(req request) error {
	if len(g.Errors) == 0 {
		return nil
	}
	first := g.Errors[0]
	failure := &Error{Kind: ErrRejected, Op: req.op, Message: markdown.Clip(maxMessageBytes, first.Message)}
	message := strings.ToLower(first.Message)
	switch {
	case strings.Contains(message, "draft") && strings.Contains(message, "not supported"):
		failure.Kind = ErrNoDrafts
	case strings.HasPrefix(first.Type, "RATE_LIMIT"):
		failure.Kind = ErrRateLimited
		failure.RetryAt = time.Now().Add(defaultRateLimitWait)
	case first.Type == "FORBIDDEN":
		failure.Kind = ErrPermission
		failure.Permission = req.needs.String()
	case first.Type == "NOT_FOUND":
		failure.Kind = ErrNotFound
	case strings.Contains(message, "something went wrong"):
		failure.Kind = ErrTemporary
	}
	return failure
}
