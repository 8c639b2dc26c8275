package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v66/github"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

// ReviewState is a review's outcome, spelt as in webhooks.
type ReviewState string

// The states that Errand looks for. A review may also be approved or dismissed.
const (
	ReviewChangesRequested ReviewState = "changes_requested"
	ReviewCommented        ReviewState = "commented"
)

// Review is a review of a pull request.
type Review struct {
	ID          int64
	NodeID      string
	Author      User
	State       ReviewState
	Body        string
	SubmittedAt time.Time
}

func reviewFrom(wire gh.PullRequestReview) Review {
	return Review{
		ID: wire.GetID(), Author: userFrom(wire.User), State: ReviewState(strings.ToLower(wire.GetState())),
		Body: wire.GetBody(), SubmittedAt: wire.GetSubmittedAt().Time, NodeID: wire.GetNodeID(),
	}
}

// ReviewComment is an inline comment.
type ReviewComment struct {
	ID       int64
	ReviewID int64
	ThreadID int64 // the id of the thread's first comment, which may be this one
	Author   User
	Body     string
	NodeID   string
	job.Lines
	DiffHunk  string
	CreatedAt time.Time
	UpdatedAt time.Time
}

func reviewCommentFrom(wire gh.PullRequestComment) ReviewComment {
	lines := job.Lines{Path: wire.GetPath(), Line: wire.GetLine(), StartLine: wire.GetStartLine(), Removed: wire.GetSide() == "LEFT"}
	if lines.Line == 0 && wire.GetOriginalLine() != 0 {
		lines.Line = wire.GetOriginalLine()
		lines.StartLine = wire.GetOriginalStartLine()
		lines.Outdated = true
	}
	return ReviewComment{
		ID: wire.GetID(), ReviewID: wire.GetPullRequestReviewID(),
		ThreadID: cmp.Or(wire.GetInReplyTo(), wire.GetID()), Author: userFrom(wire.User), Body: wire.GetBody(),
		NodeID: wire.GetNodeID(), Lines: lines, DiffHunk: wire.GetDiffHunk(),
		CreatedAt: wire.GetCreatedAt().Time, UpdatedAt: wire.GetUpdatedAt().Time,
	}
}

// Reviews lists the submitted reviews of a pull request, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) ([]Review, error) {
	req := request{op: "read the reviews", needs: readPulls, path: pullPath(number) + "/reviews", polled: true}
	reviews, err := list(ctx, r.send, req, reviewFrom)
	return slices.DeleteFunc(reviews, func(review Review) bool { return review.State == "pending" }), err
}

// ReviewComments lists the inline comments of a pull request, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) ([]ReviewComment, error) {
	req := request{op: "read the review comments", needs: readPulls, path: pullPath(number) + "/comments"}
	return list(ctx, r.send, req, reviewCommentFrom)
}

// EnsureReply answers in the thread of an inline comment, unless the App has already answered there with this key.
func (r *Repo) EnsureReply(ctx context.Context, number int, commentID int64, key, body string) (ReviewComment, error) {
	comments, err := r.ReviewComments(ctx, number)
	if err != nil {
		return ReviewComment{}, err
	}
	thread := commentID
	if at := slices.IndexFunc(comments, func(c ReviewComment) bool { return c.ID == commentID }); at >= 0 {
		thread = comments[at].ThreadID // GitHub takes no replies to replies
	}
	if existing, err := r.firstReply(ctx, comments, thread, key); err != nil || existing.ID != 0 {
		return existing, err
	}
	return postOnce(ctx, r, request{
		op: "reply to a review comment", needs: writePulls, method: http.MethodPost,
		path: fmt.Sprintf("%s/comments/%d/replies", pullPath(number), thread),
		body: map[string]string{"body": marked(key, body)},
	}, reviewCommentFrom, func(ctx context.Context) (ReviewComment, error) {
		comments, err := r.ReviewComments(ctx, number)
		if err != nil {
			return ReviewComment{}, err
		}
		return r.firstReply(ctx, comments, thread, key)
	})
}

// firstReply returns the App's oldest reply with the key in a thread, or the zero ReviewComment.
func (r *Repo) firstReply(ctx context.Context, comments []ReviewComment, thread int64, key string) (first ReviewComment, _ error) {
	for _, comment := range comments {
		if comment.ThreadID != thread {
			continue
		}
		switch ours, err := r.app.isOurs(ctx, key, comment.Body, comment.Author, 0); {
		case err != nil:
			return first, err
		case ours && first.ID == 0:
			first = comment
		case ours:
			r.removeDuplicate(ctx, fmt.Sprintf("/pulls/comments/%d", comment.ID))
		}
	}
	return first, nil
}

// ReviewSpec is a review to post.
type ReviewSpec struct {
	Key       string
	CommitSHA string // the commit that was reviewed
	Body      string
	Comments  []job.ReviewComment
}

func draftComment(c job.ReviewComment) *gh.DraftReviewComment {
	draft := &gh.DraftReviewComment{
		Path: &c.Path, Line: &c.Line, Side: new("RIGHT"), Body: new(markdown.ClipDocument(maxBodyBytes, c.Body)),
	}
	if c.StartLine > 0 {
		draft.StartLine = &c.StartLine
		draft.StartSide = draft.Side
	}
	return draft
}

// EnsureReview posts a review that neither approves nor requests changes, unless the App has posted one with this
// key. Comments that GitHub refuses, as it does those outside the diff, move into the body.
func (r *Repo) EnsureReview(ctx context.Context, number int, spec ReviewSpec) (Review, error) {
	reviews, err := r.Reviews(ctx, number)
	if err != nil {
		return Review{}, err
	}
	for _, review := range reviews {
		if ours, err := r.app.isOurs(ctx, spec.Key, review.Body, review.Author, 0); err != nil || ours {
			return review, err
		}
	}
	review, err := r.postReview(ctx, number, spec, func(comment job.ReviewComment) bool { return comment.Line > 0 })
	if !errors.Is(err, ErrRejected) || len(spec.Comments) == 0 {
		return review, err
	}
	// GitHub refuses the whole review without saying which comment is at fault.
	req := request{op: "read the diff", needs: readPulls, path: pullPath(number) + "/files"}
	files, err := list(ctx, r.send, req, same[*gh.CommitFile])
	if _, retry := Retry(err); retry {
		return Review{}, err
	}
	review, err = r.postReview(ctx, number, spec, func(comment job.ReviewComment) bool { return inDiff(files, comment) })
	if !errors.Is(err, ErrRejected) {
		return review, err
	}
	return r.postReview(ctx, number, spec, func(job.ReviewComment) bool { return false })
}

func (r *Repo) postReview(
	ctx context.Context, number int, spec ReviewSpec, inline func(job.ReviewComment) bool,
) (Review, error) {
	review := gh.PullRequestReviewRequest{Event: new("COMMENT")}
	if spec.CommitSHA != "" {
		review.CommitID = &spec.CommitSHA
	}
	body := spec.Body
	for _, comment := range spec.Comments {
		if inline(comment) {
			review.Comments = append(review.Comments, draftComment(comment))
		} else {
			body += "\n\n" + markdown.Code(comment.Place()) + "\n\n" + comment.Body
		}
	}
	review.Body = new(marked(spec.Key, body))
	return one(ctx, r.send, request{
		op: "post the review", needs: writePulls, method: http.MethodPost, path: pullPath(number) + "/reviews",
		body: review,
	}, reviewFrom)
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

// inDiff reports whether one hunk shows all of a comment's lines, as GitHub demands.
func inDiff(files []*gh.CommitFile, comment job.ReviewComment) bool {
	for _, file := range files {
		if file.GetFilename() != comment.Path {
			continue
		}
		for _, hunk := range hunkHeader.FindAllStringSubmatch(file.GetPatch(), -1) {
			start, _ := strconv.Atoi(hunk[1])
			length, _ := strconv.Atoi(cmp.Or(hunk[2], "1"))
			if start <= cmp.Or(comment.StartLine, comment.Line) && comment.Line < start+length {
				return true
			}
		}
	}
	return false
}
