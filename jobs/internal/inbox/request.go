package inbox

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// threadBytes bounds the comments in a request. The newest are kept.
	threadBytes = 200_000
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
		Environment:  parsed.Environment, Reproduction: parsed.Reproduction,
		AcceptanceCriteria: append(parsed.Acceptance, asked.Acceptance...),
		Edited:             post != job.Post{Title: issue.Title, Body: issue.Body},
	}
	addImages(&request, 0, parsed.Images)
	addImages(&request, c.ID, asked.Images)
	return request, c.readComments(ctx, &request)
}

// approvedPost returns the opening post as the sender saw it. A webhook carries that text. A poll sees only the
// present one, which will not do if someone without write access may have changed it since.
func (c *call) approvedPost(ctx context.Context, issue github.Issue, trusted bool) (job.Post, error) {
	if c.Issue != nil {
		return *c.Issue, nil
	}
	if !trusted && !issue.UpdatedAt.Before(c.At) {
		if edited, err := c.repo.EditedSince(ctx, issue.Number, c.At); err != nil {
			return job.Post{}, err
		} else if edited {
			return job.Post{}, job.Notice{Topic: job.AboutEdited}
		}
	}
	return job.Post{Title: issue.Title, Body: issue.Body}, nil
}

func (c *call) readComments(ctx context.Context, request *job.Request) error {
	comments, err := c.repo.Comments(ctx, c.Place.Number)
	if err != nil {
		return err
	}
	room := threadBytes
	for _, comment := range slices.Backward(comments) {
		later := comment.CreatedAt.After(c.At) || (c.Kind == job.Commented && comment.ID >= c.ID)
		if later || comment.Author.Bot {
			continue
		}
		if comment.UpdatedAt.After(c.At) {
			request.Edited = true
			continue
		}
		text := strings.TrimSpace(hidden.Strip(comment.Body))
		if room -= len(text); room < 0 {
			request.Omitted++
			continue
		}
		trusted, err := c.canWrite(ctx, comment.Author.Login)
		if err != nil {
			return err
		}
		request.Comments = append(request.Comments, job.Remark{Author: comment.Author.Login, Trusted: trusted, Text: text})
		addImages(request, comment.ID, intake.ImageURLs(comment.Body))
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
