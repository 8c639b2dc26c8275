package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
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
	hidden    bool
}

// Comment adds a comment to the conversation.
func (i *Issue) Comment(by *User, body string) Comment {
	defer i.server.change()()
	return i.addComment(by, body).view()
}

// EditComment replaces a comment's text. An unknown id is listed in Problems.
func (i *Issue) EditComment(by *User, id int64, body string) {
	i.withComment(id, func(c *comment) { c.edit(by, body) })
}

// HideComment collapses a comment as spam. An unknown id is listed in Problems.
func (i *Issue) HideComment(id int64) {
	i.withComment(id, func(c *comment) { c.hidden = true })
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
	return look(i.server, func() []Comment { return each(i.comments(), (*comment).view) })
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
	c.announce("created", by)
	return c
}

func (c *comment) edit(by *User, body string) {
	if body == c.body {
		return
	}
	changes := object{"body": object{"from": c.body}}
	c.revisions.add(c.author, by, c.body, body, c.created, c.issue.server.now())
	c.earlier = append(c.earlier, c.body)
	c.body = body
	c.updated = c.issue.server.now()
	c.announce("edited", by, object{"changes": changes})
}

func (c *comment) remove(by *User) {
	repo := c.issue.repo
	repo.comments = where(repo.comments, func(other *comment) bool { return other != c })
	c.announce("deleted", by)
}

func (c *comment) announce(action string, by *User, details ...object) {
	c.issue.touch()
	c.issue.repo.emit("issue_comment", by, merge(object{"action": action, "issue": c.issue.render(), "comment": c.render()}, details...))
}

func (c *comment) view() Comment {
	return Comment{
		ID: c.id, Author: c.author.Login, Body: c.body, Earlier: slices.Clone(c.earlier),
		Reactions: slices.Clone(c.reactions), CreatedAt: c.created, UpdatedAt: c.updated,
	}
}

// renderRemark renders a comment that the API keeps in the collection and the web page shows at the anchor.
func (c *comment) renderRemark(collection, anchor string) object {
	repo := c.issue.repo
	url := repo.url("/%s/comments/%d", collection, c.id)
	return object{
		"id": c.id, "node_id": nodeID("IC", c.id), "url": url, "html_url": fmt.Sprintf("%s#%s%d", c.issue.htmlURL(), anchor, c.id),
		"user": c.author.render(), "author_association": repo.association(c.author),
		"body": orNull(c.body), "reactions": c.reactions.render(url), "created_at": stamp(c.created), "updated_at": stamp(c.updated),
	}
}

func (c *comment) render() object {
	comment := merge(c.renderRemark("issues", "issuecomment-"), object{
		"issue_url": c.issue.issueURL(), "performed_via_github_app": c.issue.server.via(c.author),
	})
	if c.hidden {
		comment["minimized"] = object{"reason": "spam"}
	}
	return comment
}

func checkLength(resource, body string) error {
	if len(body) > maxBodyBytes {
		return invalid(resource, "body", "Body is too long (maximum is 65536 characters)")
	}
	return nil
}

// commentText reads a request whose only field is a comment's body.
func (c *call) commentText(resource string) (string, error) {
	var input struct {
		Body string `json:"body"`
	}
	if err := c.decode(&input); err != nil {
		return "", err
	}
	if strings.TrimSpace(input.Body) == "" {
		return "", invalid(resource, "body", "Body cannot be blank")
	}
	return input.Body, checkLength(resource, input.Body)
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

func listComments(c *call) error { return sendPage(c, c.issue.comments(), (*comment).render) }

func listRepoComments(c *call) error {
	if c.query("direction") != "" && c.query("sort") == "" {
		c.complain("GitHub ignores direction without sort")
	}
	return sendPage(c, byDate(c, c.repo.liveComments(), "asc"), (*comment).render)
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
	return c.created(c.issue.addComment(c.app.bot, body).render())
}

func getComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	return c.ok(comment.render())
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
	return c.ok(comment.render())
}

func deleteComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	comment.remove(c.app.bot)
	return c.noContent()
}
