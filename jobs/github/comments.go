package github

import (
	"context"
	"fmt"
	"net/http"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// Comment is a comment in the conversation of an issue or pull request.
type Comment struct {
	ID        int64
	NodeID    string
	Issue     int
	Body      string
	Author    User
	URL       string
	CreatedAt time.Time
	UpdatedAt time.Time
	Hidden    bool // someone collapsed it with "Hide"

	viaApp int64
}

type wireComment struct {
	gh.IssueComment
	App struct {
		ID int64 `json:"id"`
	} `json:"performed_via_github_app"`
	Minimized *struct{} `json:"minimized"`
}

func commentFrom(wire wireComment) Comment {
	return Comment{
		ID: wire.GetID(), Issue: numberIn(wire.GetIssueURL()), Body: wire.GetBody(), Author: userFrom(wire.User),
		URL: wire.GetHTMLURL(), CreatedAt: wire.GetCreatedAt().Time, UpdatedAt: wire.GetUpdatedAt().Time,
		NodeID: wire.GetNodeID(), Hidden: wire.Minimized != nil, viaApp: wire.App.ID,
	}
}

func commentPath(id int64) string { return fmt.Sprintf("/issues/comments/%d", id) }

func commentsPath(issue int) string { return fmt.Sprintf("/issues/%d/comments", issue) }

// Comments lists the comments of an issue or pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, issue int) ([]Comment, error) {
	return list(ctx, r.send, request{op: "read the comments", needs: readThreads, path: commentsPath(issue)}, commentFrom)
}

// Comment reads one comment.
func (r *Repo) Comment(ctx context.Context, id int64) (Comment, error) {
	return one(ctx, r.send, request{op: "read the comment", needs: readThreads, path: commentPath(id)}, commentFrom)
}

// EnsureComment posts a comment, unless the App has posted one with this key on the issue.
func (r *Repo) EnsureComment(ctx context.Context, issue int, key, body string) (Comment, error) {
	existing, err := r.findComment(ctx, issue, key)
	if err != nil || existing.ID != 0 {
		return existing, err
	}
	return r.postComment(ctx, issue, key, marked(key, body))
}

// UpsertComment makes the App's comment with this key say body, posting it anew if it is missing or was deleted.
// knownID, from an earlier result, saves reading the whole thread; pass 0 if there is none.
func (r *Repo) UpsertComment(ctx context.Context, issue int, key, body string, knownID int64) (Comment, error) {
	body = marked(key, body)
	if knownID != 0 {
		if edited, err := r.editComment(ctx, knownID, body); !IsGone(err) {
			return edited, err
		}
	}
	existing, err := r.findComment(ctx, issue, key)
	if err != nil || existing.Body == body {
		return existing, err
	}
	if existing.ID != 0 {
		if edited, err := r.editComment(ctx, existing.ID, body); !IsGone(err) {
			return edited, err
		}
	}
	posted, err := r.postComment(ctx, issue, key, body)
	if err != nil || posted.Body == body || r.app.config.MayWrite == nil {
		return posted, err
	}
	return r.editComment(ctx, posted.ID, body) // another server's came first
}

// findComment returns the oldest with the key, or the zero Comment if there is none.
func (r *Repo) findComment(ctx context.Context, issue int, key string) (Comment, error) {
	comments, err := r.Comments(ctx, issue)
	var first Comment
	for _, comment := range comments {
		ours, err := r.app.isOurs(ctx, key, comment.Body, comment.Author, comment.viaApp)
		switch {
		case err != nil:
			return Comment{}, err
		case ours && first.ID == 0:
			first = comment
		case ours:
			r.removeDuplicate(ctx, commentPath(comment.ID))
		}
	}
	return first, err
}

func (r *Repo) postComment(ctx context.Context, issue int, key, body string) (Comment, error) {
	return postOnce(ctx, r, request{
		op: "post a comment", needs: writeThreads, method: http.MethodPost, path: commentsPath(issue),
		body: gh.IssueComment{Body: &body},
	}, commentFrom, func(ctx context.Context) (Comment, error) { return r.findComment(ctx, issue, key) })
}

func (r *Repo) editComment(ctx context.Context, id int64, body string) (Comment, error) {
	return one(ctx, r.send, request{
		op: "update a comment", needs: writeThreads, method: http.MethodPatch, path: commentPath(id),
		body: gh.IssueComment{Body: &body},
	}, commentFrom)
}
