package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// ReviewEvent is what a reviewer decides.
type ReviewEvent string

// The three ways to submit a review.
const (
	Approve        ReviewEvent = "APPROVE"
	RequestChanges ReviewEvent = "REQUEST_CHANGES"
	CommentOnly    ReviewEvent = "COMMENT"
)

var reviewStates = map[ReviewEvent]string{
	Approve: "APPROVED", RequestChanges: "CHANGES_REQUESTED", CommentOnly: "COMMENTED",
}

// Review is a submitted review.
type Review struct {
	ID           int64
	Author, Body string
	State        string // APPROVED, CHANGES_REQUESTED or COMMENTED
	CommitID     string
	Comments     []ReviewComment
}

type review struct {
	id                    int64
	pull                  *Pull
	author                *User
	state, body, commitID string
	submitted             time.Time
	comments              []*reviewComment
}

// Review submits a review of the current head. Every inline comment must be on a line that the diff shows.
func (p *Pull) Review(by *User, event ReviewEvent, body string, comments ...InlineComment) (Review, error) {
	defer p.server.change()()
	r, err := p.submitReview(by, reviewInput{Event: event, Body: body, Comments: comments})
	if err != nil {
		return Review{}, fmt.Errorf("review #%d: %w", p.Number, err)
	}
	return r.snapshot(), nil
}

// Reviews lists the reviews, oldest first. As on GitHub, each reply in a thread is a review with no body.
func (p *Pull) Reviews() []Review {
	return look(p.server, func() []Review { return each(p.reviews, (*review).snapshot) })
}

type reviewInput struct {
	CommitID string          `json:"commit_id"`
	Event    ReviewEvent     `json:"event"`
	Body     string          `json:"body"`
	Comments []InlineComment `json:"comments"`
}

// reviewError is a fault in a review. The routes for reviews and for single comments word it differently.
type reviewError struct{ field, message string }

func (e reviewError) Error() string { return e.message }

func (p *Pull) submitReview(by *User, input reviewInput) (*review, error) {
	switch {
	case reviewStates[input.Event] == "":
		return nil, reviewError{"event", fmt.Sprintf("%q is not a review event", input.Event)}
	case by == p.author && input.Event == Approve:
		return nil, reviewError{"event", "Can not approve your own pull request"}
	case by == p.author && input.Event == RequestChanges:
		return nil, reviewError{"event", "Can not request changes on your own pull request"}
	case len(input.Body) > maxBodyBytes:
		return nil, reviewError{"body", "Body is too long (maximum is 65536 characters)"}
	}
	r := p.newReview(by, input.Event, input.Body)
	r.commitID = cmp.Or(input.CommitID, p.headSHA)
	files, err := p.filesAt(r.commitID)
	if err != nil {
		return nil, err
	}
	for _, inline := range input.Comments {
		anchor, err := inline.locate(files, r.commitID)
		if err != nil {
			return nil, err
		}
		r.comments = append(r.comments, &reviewComment{comment: p.newComment(by, inline.Body), review: r, anchor: anchor})
	}
	r.publish()
	return r, nil
}

func (p *Pull) newReview(by *User, event ReviewEvent, body string) *review {
	return &review{
		id: p.server.newID(), pull: p, author: by, state: reviewStates[event], body: body,
		commitID: p.headSHA, submitted: p.server.now(),
	}
}

func (r *review) publish() {
	p := r.pull
	p.reviews = append(p.reviews, r)
	p.repo.reviewComments = append(p.repo.reviewComments, r.comments...)
	p.reviewers = where(p.reviewers, func(u *User) bool { return u != r.author })
	p.touch()

	pull, review := p.renderPull(markdown), r.render(markdown)
	review.State = strings.ToLower(r.state)
	if r.body == "" {
		review.Body = nil
	}
	p.repo.emit("pull_request_review", r.author, wire.Payload{Action: "submitted", PullRequest: &pull, Review: &review})
	for _, c := range r.comments {
		comment := c.renderOnDiff(markdown)
		p.repo.emit("pull_request_review_comment", r.author, wire.Payload{
			Action: "created", PullRequest: &pull,
			Comment: wire.WebhookReviewComment{ReviewComment: comment, Position: comment.Position, Line: comment.Line},
		})
	}
}

func (r *review) snapshot() Review {
	return Review{
		ID: r.id, Author: r.author.Login, Body: r.body, State: r.state, CommitID: r.commitID,
		Comments: each(r.comments, (*reviewComment).snapshotOnDiff),
	}
}

func (r *review) render(media media) wire.Review {
	p := r.pull
	page := fmt.Sprintf("%s#pullrequestreview-%d", p.htmlURL(), r.id)
	return wire.Review{
		ID: r.id, NodeID: nodeID("PRR", r.id), User: r.author.render(), AuthorAssociation: p.repo.association(r.author),
		Body: new(r.body), BodyHTML: p.server.renderBody(r.body, media).HTML,
		State: r.state, CommitID: r.commitID, SubmittedAt: wire.Time(r.submitted),
		HTMLURL: page, PullRequestURL: p.pullURL(),
		Links: wire.ReviewLinks{HTML: wire.Link{Href: page}, PullRequest: wire.Link{Href: p.pullURL()}},
	}
}

func createReview(c *call) error {
	var input reviewInput
	if err := c.decode(&input); err != nil {
		return err
	}
	reject := func(message string) error { return unprocessable("Unprocessable Entity").because(message) }
	switch {
	case input.Event == "":
		c.complain("a review with no event stays pending, which the stand-in does not implement")
	case input.Body == "" && input.Event != Approve:
		return reject("Body is required for this event")
	case c.pull.locked:
		return reject("Lock prevents review")
	}
	r, err := c.pull.submitReview(c.app.bot, input)
	if fault, ok := errors.AsType[reviewError](err); ok {
		return reject(fault.message)
	} else if err != nil {
		return err
	}
	return c.ok(r.render(c.media()))
}

func listReviews(c *call) error {
	return sendPage(c, c.pull.reviews, func(r *review) wire.Review { return r.render(c.media()) })
}

func (c *call) review() *review {
	return find(c.pull.reviews, func(r *review) bool { return r.id == c.id("review_id") })
}

func getReview(c *call) error {
	r := c.review()
	if r == nil {
		return errNotFound
	}
	return c.ok(r.render(c.media()))
}

func listCommentsOfReview(c *call) error {
	r := c.review()
	if r == nil {
		return errNotFound
	}
	return sendPage(c, r.comments, func(m *reviewComment) wire.PositionComment {
		comment := m.renderOnDiff(c.media())
		return wire.PositionComment{DiffComment: comment.DiffComment, Position: comment.Position}
	})
}
