package githubtest

import (
	"cmp"
	"fmt"
	"strings"
	"time"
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
	return r.view(), nil
}

// Reviews lists the reviews, oldest first. As on GitHub, each reply in a thread is a review with no body.
func (p *Pull) Reviews() []Review {
	return look(p.server, func() []Review { return each(p.reviews, (*review).view) })
}

type reviewInput struct {
	CommitID string          `json:"commit_id"`
	Event    ReviewEvent     `json:"event"`
	Body     string          `json:"body"`
	Comments []InlineComment `json:"comments"`
}

// badReview is GitHub's refusal of a whole review, which does not say which comment is at fault.
func badReview(reason string) *refusal { return unprocessable("Unprocessable Entity").because(reason) }

func (p *Pull) submitReview(by *User, input reviewInput) (*review, error) {
	switch {
	case reviewStates[input.Event] == "":
		return nil, badReview(fmt.Sprintf("%q is not a review event", input.Event))
	case by == p.author && input.Event == Approve:
		return nil, badReview("Can not approve your own pull request")
	case by == p.author && input.Event == RequestChanges:
		return nil, badReview("Can not request changes on your own pull request")
	case len(input.Body) > maxBodyBytes:
		return nil, badReview("Body is too long (maximum is 65536 characters)")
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

	// A webhook spells the state in lower case, and has null for an empty body.
	review := merge(r.render(), object{"state": strings.ToLower(r.state), "body": orNull(r.body)})
	p.repo.emit("pull_request_review", r.author, object{"action": "submitted", "pull_request": p.renderPull(), "review": review})
}

func (r *review) view() Review {
	return Review{
		ID: r.id, Author: r.author.Login, Body: r.body, State: r.state, CommitID: r.commitID,
		Comments: each(r.comments, (*reviewComment).viewOnDiff),
	}
}

func (r *review) render() object {
	p := r.pull
	page := fmt.Sprintf("%s#pullrequestreview-%d", p.htmlURL(), r.id)
	return object{
		"id": r.id, "node_id": nodeID("PRR", r.id), "user": r.author.render(), "author_association": p.repo.association(r.author),
		"body": r.body, "state": r.state, "commit_id": r.commitID, "submitted_at": stamp(r.submitted),
		"html_url": page, "pull_request_url": p.pullURL(), "_links": object{"html": href(page), "pull_request": href(p.pullURL())},
	}
}

func createReview(c *call) error {
	var input reviewInput
	if err := c.decode(&input); err != nil {
		return err
	}
	switch {
	case input.Event == "":
		c.complain("a review with no event stays pending, which the stand-in does not implement")
	case input.Body == "" && input.Event != Approve:
		return badReview("Body is required for this event")
	case c.pull.locked:
		return badReview("Lock prevents review")
	}
	r, err := c.pull.submitReview(c.app.bot, input)
	if err != nil {
		return err
	}
	return c.ok(r.render())
}

func listReviews(c *call) error { return sendPage(c, c.pull.reviews, (*review).render) }
