package inbox

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// learnName finds the name by which people mention the App, if one of the texts may do that.
func (h *handler) learnName(ctx context.Context, texts ...string) error {
	if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "@") }) {
		return nil
	}
	identity, err := h.GitHub.Identity(ctx)
	h.name = identity.Slug
	return err
}

// seemsMeant reports whether a remark that is no command seems meant for Errand all the same. OnOwnWork is set where
// Errand is the author whom a request would be put to.
func (h *handler) seemsMeant(text string, onOwnWork bool) bool {
	return intake.NamesErrand(text, h.name) || onOwnWork && intake.AsksAuthor(text, h.name)
}

// reviewSeemsMeant is seemsMeant for a review with its inline comments. A reply in a thread that Errand began is on its
// own work, whoever opened the pull request.
func (h *handler) reviewSeemsMeant(ctx context.Context, own bool, comments []github.ReviewComment) (bool, error) {
	starters := map[int64]github.User{}
	for _, comment := range comments {
		starters[comment.ID] = comment.Author
		if comment.ReviewID != h.ID {
			continue
		}
		answersErrand, err := h.repo.IsApp(ctx, starters[comment.ThreadID])
		if err != nil || h.seemsMeant(comment.Body, own || answersErrand) {
			return err == nil, err
		}
	}
	return h.seemsMeant(h.Text, own), nil
}

// unstarted is the hint for a remark that started nothing. Its key has it posted once at a place.
func (h *handler) unstarted() job.Effect {
	return job.Notice{Topic: job.AboutUnstarted, To: h.Sender.Login}.Effect("unstarted "+h.Place.Key(), h.Place)
}

// hint tells a sender who could have started something how to do that.
func (h *handler) hint(ctx context.Context) error {
	if can, err := h.canWrite(ctx, h.Sender.Login); !can {
		return err
	}
	return h.post(ctx, h.unstarted())
}
