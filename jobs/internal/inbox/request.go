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
func (c *call) readRequest(ctx context.Context, issue github.Issue, instruction string) (job.Request, error) {
	trusted, err := c.canWrite(ctx, issue.Author.Login)
	if err != nil {
		return job.Request{}, err
	}
	post, err := c.approvedPost(ctx, issue, trusted)
	if err != nil {
		return job.Request{}, err
	}
	parsed, asked := intake.ParseIssue(post.Title, post.Body), intake.ParseIssue("", instruction)
	request := job.Request{
		Title: parsed.Title, URL: issue.URL, Requester: c.Sender.Login, Instruction: instruction,
		Issue:        job.Remark{Author: issue.Author.Login, Trusted: trusted, Text: parsed.Body},
		Repositories: append(parsed.Repositories, asked.Repositories...),
		Environment:  cmp.Or(asked.Environment, parsed.Environment), Reproduction: parsed.Reproduction,
		AcceptanceCriteria: append(parsed.Acceptance, asked.Acceptance...),
		Edited:             post != job.Post{Title: issue.Title, Body: issue.Body},
	}
	c.leaveOut(job.InPost, intake.UnreadInIssue(post.Title, post.Body)...)
	addImages(&request, 0, parsed.Images)
	addImages(&request, c.ID, asked.Images)
	return request, c.readComments(ctx, &request)
}

// approvedPost returns the opening post as the sender saw it. A webhook carries that text. A poll sees only the
// present one, and goes back through its history. Without that, only a maintainer's post will do as it is.
func (c *call) approvedPost(ctx context.Context, issue github.Issue, trusted bool) (job.Post, error) {
	if c.Issue != nil {
		return *c.Issue, nil
	}
	present := job.Post{Title: issue.Title, Body: issue.Body}
	if issue.UpdatedAt.Before(c.At) {
		return present, nil
	}
	body, known, err := c.approvedText(ctx, issue.NodeID, issue.Body, issue.UpdatedAt)
	switch {
	case err != nil:
		return job.Post{}, err
	case !known && trusted:
		return present, nil
	case !known:
		return job.Post{}, job.Notice{Topic: job.AboutEdited}
	}
	title, err := c.repo.TitleAt(ctx, issue, c.At)
	if errors.Is(err, github.ErrNotFound) && (trusted || !issue.UpdatedAt.After(c.At)) {
		title, err = issue.Title, nil // no history of the title, so it is judged as the body is
	}
	return job.Post{Title: title, Body: body}, err
}

// approvedText returns the body of a post or a comment as it stood at the time of the activity, if that can be known.
func (c *call) approvedText(ctx context.Context, node, present string, updated time.Time) (text string, known bool, err error) {
	if updated.Before(c.At) {
		return present, true, nil
	}
	text, err = c.repo.BodyAt(ctx, node, c.At)
	if _, passes := github.Retry(err); err == nil || passes || ctx.Err() != nil {
		return text, err == nil, err
	}
	c.Log.Info("could not read an edit history", "place", c.Place.String(), "error", err)
	// Where GitHub will not show a history at all, a text that has not been touched since that second still stands.
	return present, !errors.Is(err, github.ErrNoHistory) && !updated.After(c.At), nil
}

// precedes reports whether a comment was written before the activity.
func (c *call) precedes(comment github.Comment) bool {
	return !comment.CreatedAt.After(c.At) && (c.Kind != job.Commented || comment.ID < c.ID)
}

func (c *call) readComments(ctx context.Context, request *job.Request) error {
	comments, err := c.repo.Comments(ctx, c.Place.Number)
	if err != nil {
		return err
	}
	var (
		remarks []job.Remark
		written []github.Comment
	)
	for _, comment := range slices.Backward(comments) {
		if !c.precedes(comment) || comment.Author.Bot {
			continue
		}
		if comment.Hidden {
			c.leaveOut(job.InComment, job.UnreadCollapsed)
			continue
		}
		body, known, err := c.approvedText(ctx, comment.NodeID, comment.Body, comment.UpdatedAt)
		if err != nil {
			return err
		}
		request.Edited = request.Edited || !known || body != comment.Body
		if !known {
			continue
		}
		text := c.displayed(job.InComment, body)
		if text == "" {
			continue
		}
		trusted, err := c.canWrite(ctx, comment.Author.Login)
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
			c.leaveOut(job.InComment, job.UnreadOld)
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
