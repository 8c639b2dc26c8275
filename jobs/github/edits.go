package github

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// The REST API does not say when an opening post was last edited. The number is written into the query because
// its variables are strings.
func editsQuery(number int) string {
	const edits = `{ lastEditedAt timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
      nodes { ... on RenamedTitleEvent { createdAt } } } }`
	return `query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {
  issueOrPullRequest(number: ` + strconv.Itoa(number) + `) {
    ... on Issue ` + edits + `
    ... on PullRequest ` + edits + ` } } }`
}

type editsReply struct {
	graphQLReply
	Data struct {
		Repository struct {
			Post *struct {
				LastEditedAt  time.Time `json:"lastEditedAt"`
				TimelineItems struct {
					Nodes []struct {
						CreatedAt time.Time `json:"createdAt"`
					} `json:"nodes"`
				} `json:"timelineItems"`
			} `json:"issueOrPullRequest"`
		} `json:"repository"`
	} `json:"data"`
}

// EditedSince reports whether the title or body of an issue or pull request was changed at or after a time.
func (r *Repo) EditedSince(ctx context.Context, number int, since time.Time) (bool, error) {
	ref := r.Ref()
	req := request{
		op: "read when the issue was edited", needs: readThreads, method: http.MethodPost, path: r.app.config.GraphQLURL,
		body: graphQLRequest{Query: editsQuery(number), Variables: map[string]string{"owner": ref.Owner, "name": ref.Name}},
	}
	answer, err := one(ctx, r.send, req, same[editsReply])
	if err != nil {
		return false, err
	}
	if err := answer.failure(req); err != nil {
		return false, err
	}
	post := answer.Data.Repository.Post
	if post == nil {
		return false, &Error{Kind: ErrNotFound, Op: req.op}
	}
	edited := !post.LastEditedAt.Before(since)
	for _, renamed := range post.TimelineItems.Nodes {
		edited = edited || !renamed.CreatedAt.Before(since)
	}
	return edited, nil
}
