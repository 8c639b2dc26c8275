package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// maxBodyBytes is the limit on a comment, a review or a pull request. GitHub words it in characters.
const maxBodyBytes = 65536

// Comment is a comment at one moment.
type Comment struct {
	ID                   int64
	Author, Body         string
	Earlier              []string // the bodies that edits replaced, oldest first
	Reactions            []Reaction
	CreatedAt, UpdatedAt time.Time
}

type comment struct {
	id    int64
	issue *Issue
	dates
	author    *User
	body      string
	earlier   []string
	revisions revisions
	reactions reactions
	minimized *wire.Minimized
}

// Comment adds a comment to the conversation.
func (i *Issue) Comment(by *User, body string) Comment {
	defer i.server.change()()
	return i.addComment(by, body).snapshot()
}

// EditComment replaces a comment's text. An unknown id is listed in Problems.
func (i *Issue) EditComment(by *User, id int64, body string) {
	i.withComment(id, func(c *comment) { c.edit(by, body) })
}

// HideComment collapses a comment as spam. An unknown id is listed in Problems.
func (i *Issue) HideComment(id int64) {
	i.withComment(id, func(c *comment) { c.minimized = &wire.Minimized{Reason: "spam"} })
}

// DeleteComment removes a comment. An unknown id is listed in Problems.
func (i *Issue) DeleteComment(by *User, id int64) {
	i.withComment(id, func(c *comment) { c.remove(by) })
}

// withComment takes the lock.
func (i *Issue) withComment(id int64, act func(*comment)) {
	defer i.server.change()()
	if c := find(i.comments(), func(c *comment) bool { return c.id == id }); c != nil {
		act(c)
	} else {
		i.server.problem("#%d has no comment %d", i.Number, id)
	}
}

// Comments lists the conversation, oldest first.
func (i *Issue) Comments() []Comment {
	return look(i.server, func() []Comment { return each(i.comments(), (*comment).snapshot) })
}

// CommentsBy lists one user's comments, oldest first.
func (i *Issue) CommentsBy(user *User) []Comment {
	return where(i.Comments(), func(c Comment) bool { return c.Author == user.Login })
}

func (i *Issue) comments() []*comment {
	return where(i.repo.comments, func(c *comment) bool { return c.issue == i })
}

func (i *Issue) newComment(by *User, body string) comment {
	return comment{id: i.server.newID(), issue: i, dates: i.server.newDates(), author: by, body: body}
}

func (i *Issue) addComment(by *User, body string) *comment {
	c := new(i.newComment(by, body))
	i.repo.comments = append(i.repo.comments, c)
	c.announce("created", by, nil)
	return c
}

func (c *comment) edit(by *User, body string) {
	if body == c.body {
		return
	}
	changes := &wire.Changes{Body: &wire.From[string]{From: c.body}}
	c.revisions.add(c.author, by, c.body, body, c.created, c.issue.server.now())
	c.earlier = append(c.earlier, c.body)
	c.body = body
	c.updated = c.issue.server.now()
	c.announce("edited", by, changes)
}

func (c *comment) remove(by *User) {
	repo := c.issue.repo
	repo.comments = where(repo.comments, func(other *comment) bool { return other != c })
	c.announce("deleted", by, nil)
}

func (c *comment) announce(action string, by *User, changes *wire.Changes) {
	c.issue.touch()
	c.issue.repo.emit("issue_comment", by, wire.Payload{
		Action: action, Changes: changes, Issue: new(c.issue.render(markdown)), Comment: c.render(markdown),
	})
}

func (c *comment) snapshot() Comment {
	return Comment{
		ID: c.id, Author: c.author.Login, Body: c.body, Earlier: slices.Clone(c.earlier),
		Reactions: slices.Clone(c.reactions), CreatedAt: c.created, UpdatedAt: c.updated,
	}
}

// renderRemark renders a comment that the API keeps in the collection and the web page shows at the anchor.
func (c *comment) renderRemark(media media, collection, anchor string) wire.Remark {
	repo := c.issue.repo
	url := repo.url("/%s/comments/%d", collection, c.id)
	return wire.Remark{
		ID: c.id, NodeID: nodeID("IC", c.id), URL: url, HTMLURL: fmt.Sprintf("%s#%s%d", c.issue.htmlURL(), anchor, c.id),
		User: c.author.render(), AuthorAssociation: repo.association(c.author),
		Body: repo.server.renderBody(c.body, media), Reactions: c.reactions.render(url),
		CreatedAt: wire.Time(c.created), UpdatedAt: wire.Time(c.updated),
	}
}

func (c *comment) render(media media) wire.Comment {
	return wire.Comment{
		Remark: c.renderRemark(media, "issues", "issuecomment-"), IssueURL: c.issue.issueURL(),
		ViaApp: c.issue.server.via(c.author), Minimized: c.minimized,
	}
}

func checkLength(resource, body string) error {
	if len(body) > maxBodyBytes {
		return invalid(resource, "body", "Body is too long (maximum is 65536 characters)")
	}
	return nil
}

func checkComment(resource, body string) error {
	if strings.TrimSpace(body) == "" {
		return invalid(resource, "body", "Body cannot be blank")
	}
	return checkLength(resource, body)
}

// commentText reads a request whose only field is a comment's body.
func (c *call) commentText(resource string) (string, error) {
	var input struct {
		Body string `json:"body"`
	}
	if err := c.decode(&input); err != nil {
		return "", err
	}
	return input.Body, checkComment(resource, input.Body)
}

func (r *Repo) liveComments() []*comment {
	return where(r.comments, func(c *comment) bool { return !c.issue.deleted })
}

func (c *call) comment() (*comment, error) {
	found := find(c.repo.liveComments(), func(m *comment) bool { return m.id == c.id("comment_id") })
	if found == nil {
		return nil, errNotFound
	}
	return found, nil
}

func (c *call) sendComments(comments []*comment) error {
	comments, err := byDate(c, comments, "asc")
	if err != nil {
		return err
	}
	return sendPage(c, comments, func(m *comment) wire.Comment { return m.render(c.media()) })
}

func listComments(c *call) error { return c.sendComments(c.issue.comments()) }

func listRepoComments(c *call) error {
	if c.query("direction") != "" && c.query("sort") == "" {
		c.complain("GitHub ignores direction without sort")
	}
	return c.sendComments(c.repo.liveComments())
}

var errLocked = refuse(http.StatusForbidden, "Unable to create comment because issue is locked.")

func createComment(c *call) error {
	body, err := c.commentText("IssueComment")
	if err != nil {
		return err
	}
	if c.issue.locked {
		return errLocked
	}
	return c.created(c.issue.addComment(c.app.bot, body).render(c.media()))
}

func getComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	return c.ok(comment.render(c.media()))
}

func updateComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	body, err := c.commentText("IssueComment")
	if err != nil {
		return err
	}
	comment.edit(c.app.bot, body)
	return c.ok(comment.render(c.media()))
}

func deleteComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	comment.remove(c.app.bot)
	return c.noContent()
}
