package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// readRequest reads the thread as it stood when the sender approved it.
func (h *handler) readRequest(ctx context.Context, issue github.Issue, instruction string) (job.Request, error) {
	trusted, err := h.canWrite(ctx, issue.Author.Login)
	if err != nil {
		return job.Request{}, err
	}
	post, err := h.approvedPost(ctx, issue, trusted)
	if err != nil {
		return job.Request{}, err
	}
	parsed, asked := intake.ParseIssue(post.Title, post.Body), intake.ParseIssue("", instruction)
	request := job.Request{
		Title: parsed.Title, URL: issue.URL, Requester: h.Sender.Login, Instruction: instruction,
		Issue:        job.Remark{Author: issue.Author.Login, Trusted: trusted, Text: parsed.Body},
		Repositories: append(parsed.Repositories, asked.Repositories...),
		Environment:  cmp.Or(asked.Environment, parsed.Environment), Reproduction: parsed.Reproduction,
		AcceptanceCriteria: append(parsed.Acceptance, asked.Acceptance...),
		Edited:             post != job.Post{Title: issue.Title, Body: issue.Body},
	}
	h.leftOut.Add(intake.UnreadInIssue(post.Title, post.Body)...)
	addImages(&request, 0, parsed.Images)
	addImages(&request, h.ID, asked.Images)
	return request, h.readComments(ctx, &request)
}

// approvedPost returns the opening post as the sender saw it. A webhook carries that text. A poll sees only the
// present one, and goes back through its history. Without that, only a maintainer's post will do as it is.
func (h *handler) approvedPost(ctx context.Context, issue github.Issue, trusted bool) (job.Post, error) {
	if h.Issue != nil {
		return *h.Issue, nil
	}
	present := job.Post{Title: issue.Title, Body: issue.Body}
	if issue.UpdatedAt.Before(h.At) {
		return present, nil
	}
	body, known, err := h.approvedText(ctx, issue.NodeID, issue.Body, issue.UpdatedAt)
	switch {
	case err != nil:
		return job.Post{}, err
	case !known && trusted:
		return present, nil
	case !known:
		return job.Post{}, job.Notice{Topic: job.AboutEdited}
	}
	title, err := h.repo.TitleAt(ctx, issue, h.At)
	if errors.Is(err, github.ErrNotFound) && (trusted || !issue.UpdatedAt.After(h.At)) {
		title, err = issue.Title, nil // no history of the title, so it is judged as the body is
	}
	return job.Post{Title: title, Body: body}, err
}

// approvedText returns the body of a post or a comment as it stood at the time of the activity, if that can be known.
func (h *handler) approvedText(ctx context.Context, node, present string, updated time.Time) (text string, known bool, err error) {
	if updated.Before(h.At) {
		return present, true, nil
	}
	text, err = h.repo.BodyAt(ctx, node, h.At)
	if _, passes := github.Retry(err); err == nil || passes || ctx.Err() != nil {
		return text, err == nil, err
	}
	h.Log.Info("could not read an edit history", "place", h.Place.String(), "error", err)
	// Where GitHub will not show a history at all, a text that has not been touched since that second still stands.
	return present, !errors.Is(err, github.ErrNoHistory) && !updated.After(h.At), nil
}

// precedes reports whether a comment was written before the activity.
func (h *handler) precedes(comment github.Comment) bool {
	return !comment.CreatedAt.After(h.At) && (h.Kind != job.Commented || comment.ID < h.ID)
}

func (h *handler) readComments(ctx context.Context, request *job.Request) error {
	comments, err := h.repo.Comments(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	var (
		remarks []job.Remark
		written []github.Comment
	)
	for _, comment := range slices.Backward(comments) {
		if !h.precedes(comment) || comment.Author.Bot {
			continue
		}
		if comment.Hidden {
			h.leaveOut(job.InComment, job.UnreadCollapsed)
			continue
		}
		body, known, err := h.approvedText(ctx, comment.NodeID, comment.Body, comment.UpdatedAt)
		if err != nil {
			return err
		}
		request.Edited = request.Edited || !known || body != comment.Body
		if !known {
			continue
		}
		text := h.displayed(job.InComment, body)
		if text == "" {
			continue
		}
		trusted, err := h.canWrite(ctx, comment.Author.Login)
		if err != nil {
			return err
		}
		comment.Body = body
		written = append(written, comment)
		remarks = append(remarks, job.Remark{Author: comment.Author.Login, Trusted: trusted, Text: text})
	}
	for i, fits := range fitting(remarks) {
		if !fits {
			request.Omitted++
			h.leaveOut(job.InComment, job.UnreadOld)
			continue
		}
		request.Comments = append(request.Comments, remarks[i])
		addImages(request, written[i].ID, intake.ImageURLs(written[i].Body))
	}
	slices.Reverse(request.Comments)
	return nil
}

func addImages(request *job.Request, comment int64, urls []string) {
	for _, url := range urls {
		if !slices.ContainsFunc(request.Images, func(image job.Image) bool { return image.URL == url }) {
			request.Images = append(request.Images, job.Image{URL: url, Comment: comment})
		}
	}
}
