package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/discussion"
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
	request.AddImages(0, parsed.Images)
	request.AddImages(h.ID, asked.Images)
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
	body, known, err := h.repo.TextAt(ctx, issue.NodeID, issue.Body, issue.UpdatedAt, h.At)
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

// precedes reports whether a comment was written before the activity.
func (h *handler) precedes(comment github.Comment) bool {
	return !comment.CreatedAt.After(h.At) && (h.Kind != job.Commented || comment.ID < h.ID)
}

// reader reads the activity's repository as the sender saw it.
func (h *handler) reader() *discussion.Reader {
	return &discussion.Reader{Source: h.repo, At: h.At, Trusts: h.canWrite}
}

func (h *handler) readComments(ctx context.Context, request *job.Request) error {
	reader := h.reader()
	comments, omitted, err := reader.Comments(ctx, h.Place.Number, func(comment github.Comment) bool {
		if h.precedes(comment) {
			request.Through = comment.ID
		}
		return h.precedes(comment)
	})
	comments = slices.DeleteFunc(comments, func(said job.Said) bool { return h.maintainersOnly && !said.Trusted && !said.Own })
	h.leftOut.Add(reader.LeftOut...)
	request.Omitted = omitted
	request.Edited = request.Edited || reader.Edited
	if h.Kind == job.Commented {
		request.Through = h.ID
	}
	for _, said := range comments {
		request.Comments = append(request.Comments, said.Remark)
	}
	// Only so many images are fetched, and the newest matter most.
	for _, said := range slices.Backward(comments) {
		request.AddImages(said.ID, intake.ImageURLs(said.Text))
	}
	return err
}
