package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// ErrNoHistory means that a text has been edited, and GitHub cannot show what it was before.
var ErrNoHistory = errors.New("the earlier text cannot be read from its edit history")

// keptRevisions is where GitHub begins to drop revisions from the middle of a history.
const keptRevisions = 100

// The REST API has no edit history. Issues, pull requests and their comments all implement Comment.
const editsQuery = `query($id: ID!) { node(id: $id) { ... on Comment {
  body createdAt lastEditedAt userContentEdits(first: 100) { totalCount nodes { editedAt deletedAt diff } }
} } }`

type editsReply struct {
	graphQLReply
	Data struct {
		Node *history `json:"node"`
	} `json:"data"`
}

type history struct {
	Body         string    `json:"body"`
	CreatedAt    time.Time `json:"createdAt"`
	LastEditedAt time.Time `json:"lastEditedAt"`
	Edits        struct {
		Count     int        `json:"totalCount"`
		Revisions []revision `json:"nodes"` // newest first
	} `json:"userContentEdits"`
}

type revision struct {
	EditedAt  time.Time `json:"editedAt"`
	DeletedAt time.Time `json:"deletedAt"`
	Text      *string   `json:"diff"`
}

// BodyAt returns the text of an issue, a pull request or a comment as it stood at a time. GitHub's times are whole
// seconds, and an edit in that very second counts as later, since nobody can have read it.
func (r *Repo) BodyAt(ctx context.Context, nodeID string, at time.Time) (string, error) {
	req := request{
		op: "read the edit history", needs: readThreads, method: http.MethodPost, path: r.app.config.GraphQLURL,
		body: graphQLRequest{Query: editsQuery, Variables: map[string]string{"id": nodeID}}, repeatable: true,
	}
	answer, err := one(ctx, r.send, req, same[editsReply])
	if err != nil {
		return "", err
	}
	if err := answer.failure(req); err != nil {
		return "", err
	}
	if answer.Data.Node == nil {
		return "", &Error{Kind: ErrNotFound, Op: req.op}
	}
	return answer.Data.Node.bodyAt(at.Truncate(time.Second))
}

// bodyAt relies on each "diff" being a whole revision, the oldest of them the original. The schema promises only a
// summary, so the history is believed only if it is complete, in order, and ends in the present text.
func (h *history) bodyAt(at time.Time) (string, error) {
	if h.LastEditedAt.Before(at) {
		return h.Body, nil
	}
	all := h.Edits.Revisions
	newestFirst := func(a, b revision) int { return b.EditedAt.Compare(a.EditedAt) }
	if len(all) < 2 || len(all) >= keptRevisions || len(all) != h.Edits.Count || !slices.IsSortedFunc(all, newestFirst) ||
		all[0].Text == nil || *all[0].Text != h.Body {
		return "", ErrNoHistory
	}
	i := slices.IndexFunc(all, func(r revision) bool { return r.EditedAt.Before(at) })
	if oldest := len(all) - 1; i < 0 && all[oldest].EditedAt.Equal(h.CreatedAt) {
		i = oldest
	}
	if i < 0 || all[i].Text == nil || !all[i].DeletedAt.IsZero() {
		return "", ErrNoHistory
	}
	return *all[i].Text, nil
}

// TitleAt is BodyAt for the title of an issue that has just been read.
func (r *Repo) TitleAt(ctx context.Context, issue Issue, at time.Time) (string, error) {
	req := request{op: "read the issue's events", needs: readThreads, path: fmt.Sprintf("/issues/%d/events", issue.Number)}
	events, err := list(ctx, r.send, req, same[gh.IssueEvent])
	if err != nil {
		return "", err
	}
	for _, event := range events {
		if event.GetEvent() == "renamed" && !event.GetCreatedAt().Before(at.Truncate(time.Second)) {
			return event.GetRename().GetFrom(), nil
		}
	}
	return issue.Title, nil
}
