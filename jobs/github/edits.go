package github

import (
	"context"
	"errors"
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

// history is what GitHub keeps of a text's edits. Each query fills in the fields that it names.
type history struct {
	Body                    string
	CreatedAt, LastEditedAt time.Time
	Edits                   struct {
		Count     int        `json:"totalCount"`
		Revisions []revision `json:"nodes"` // newest first
	} `json:"userContentEdits"`
}

type revision struct {
	EditedAt, DeletedAt time.Time
	Text                *string `json:"diff"`
	Editor              struct {
		Kind  string `json:"__typename"`
		Login string
	}
}

const historyOp = "read the edit history"

// history returns nil if GitHub gives no such node.
func (r *Repo) history(ctx context.Context, query, nodeID string) (*history, error) {
	data, err := graphQL[struct{ Node *history }](ctx, r, request{op: historyOp, needs: readThreads, repeatable: true}, query, nodeID)
	return data.Node, err
}

// BodyAt returns the text of an issue, a pull request or a comment as it stood at a time. GitHub's times are whole
// seconds, and an edit in that very second counts as later, since nobody can have read it.
func (r *Repo) BodyAt(ctx context.Context, nodeID string, at time.Time) (string, error) {
	found, err := r.history(ctx, editsQuery, nodeID)
	if err != nil {
		return "", err
	}
	if found == nil {
		return "", &Error{Kind: ErrNotFound, Op: historyOp}
	}
	return found.bodyAt(at.Truncate(time.Second))
}

// bodyAt relies on each "diff" being a whole revision and the oldest the original, as the API's users report. The schema
// promises only a summary, so the history is believed only if it is complete, in order, and ends in the present text.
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

// renames lists the changes to the title of an issue or a pull request, oldest first.
func (r *Repo) renames(ctx context.Context, issue int) ([]gh.IssueEvent, error) {
	req := request{op: "read the issue's events", needs: readThreads, path: issuePath(issue) + "/events"}
	events, err := list(ctx, r.send, req, same[gh.IssueEvent])
	return slices.DeleteFunc(events, func(event gh.IssueEvent) bool { return event.GetEvent() != "renamed" }), err
}

// TitleAt is BodyAt for the title of an issue that has just been read.
func (r *Repo) TitleAt(ctx context.Context, issue Issue, at time.Time) (string, error) {
	renames, err := r.renames(ctx, issue.Number)
	if err != nil {
		return "", err
	}
	for _, rename := range renames {
		if !rename.GetCreatedAt().Before(at.Truncate(time.Second)) {
			return rename.GetRename().GetFrom(), nil
		}
	}
	return issue.Title, nil
}
