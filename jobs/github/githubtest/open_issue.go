package githubtest

import (
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// Issues returns the repository's issues, oldest first, without its pull requests.
func (r *Repo) Issues() []*Issue {
	return look(r.server, func() []*Issue {
		return where(r.issues, func(i *Issue) bool { return !i.deleted && i.pull == nil })
	})
}

func createIssue(c *call) error {
	var input struct {
		Title  string   `json:"title"`
		Body   string   `json:"body"`
		Labels []string `json:"labels"`
	}
	switch err := c.decode(&input); {
	case err != nil:
		return err
	case strings.TrimSpace(input.Title) == "":
		return invalid("Issue", "title", "title can't be blank")
	case utf8.RuneCountInString(input.Title) > 256:
		return invalid("Issue", "title", "title is too long (maximum is 256 characters)")
	case utf8.RuneCountInString(input.Body) > 65536:
		return invalid("Issue", "body", "body is too long (maximum is 65536 characters)")
	}
	issue := c.repo.newIssue(c.app.bot, input.Title, input.Body)
	c.repo.issues = append(c.repo.issues, issue)
	issue.announce("opened", c.app.bot, wire.Payload{})
	issue.addLabels(c.app.bot, input.Labels)
	return c.created(issue.render(c.media()))
}
