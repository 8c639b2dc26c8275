package githubtest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Issue is an issue, or the conversation of a pull request.
type Issue struct {
	Number int

	server *Server
	repo   *Repo
	pull   *Pull // nil for a plain issue
	id     int64
	dates
	author          *User
	title, body     string
	revisions       revisions
	labels          []*label
	issueType       object
	reactions       reactions
	closed          time.Time
	locked, deleted bool
	movedTo, parent *Issue
}

// IssueView is an issue at one moment.
type IssueView struct {
	Number              int
	URL                 string // of its web page
	Author, Title, Body string
	Labels              []string
	Reactions           []Reaction
	Closed, Locked      bool
}

// OpenIssue fires opened, and then labeled for each label. All of them list every label, as on GitHub.
func (r *Repo) OpenIssue(by *User, title, body string, labels ...string) *Issue {
	defer r.server.change()()
	i := r.newIssue(by, title, body)
	r.issues = append(r.issues, i)
	i.labels = each(labels, r.ensureLabel)
	i.announce("opened", by)
	for _, label := range i.labels {
		i.announceLabel("labeled", by, label)
	}
	return i
}

// Issues returns the repository's issues, oldest first, without its pull requests.
func (r *Repo) Issues() []*Issue {
	return look(r.server, func() []*Issue {
		return where(r.issues, func(i *Issue) bool { return !i.deleted && i.pull == nil })
	})
}

func (r *Repo) newIssue(by *User, title, body string) *Issue {
	s := r.server
	return &Issue{
		Number: len(r.issues) + 1, server: s, repo: r, id: s.newID(), dates: s.newDates(),
		author: by, title: title, body: body,
	}
}

// View returns the issue as it is now.
func (i *Issue) View() IssueView { return look(i.server, i.view) }

func (i *Issue) view() IssueView {
	return IssueView{
		Number: i.Number, URL: i.htmlURL(), Author: i.author.Login, Title: i.title, Body: i.body,
		Labels: i.labelNames(), Reactions: slices.Clone(i.reactions), Closed: !i.isOpen(), Locked: i.locked,
	}
}

// Edit replaces the title and the body.
func (i *Issue) Edit(by *User, title, body string) {
	defer i.server.change()()
	i.edit(by, title, body)
}

func (i *Issue) edit(by *User, title, body string) {
	changes := object{}
	if title != i.title {
		changes["title"] = object{"from": i.title}
		i.log("renamed", by).details = object{"rename": object{"from": i.title, "to": title}}
	}
	if body != i.body {
		changes["body"] = object{"from": i.body}
		i.revisions.add(i.author, by, i.body, body, i.created, i.server.now())
	}
	if len(changes) > 0 {
		i.title = title
		i.body = body
		i.announce("edited", by, object{"changes": changes})
	}
}

// Close closes the issue, or the pull request without merging it.
func (i *Issue) Close(by *User) {
	defer i.server.change()()
	i.close(by)
}

func (i *Issue) close(by *User) {
	if i.isOpen() {
		i.closed = i.server.now()
		i.log("closed", by)
		i.announce("closed", by)
	}
}

// Reopen undoes Close. Reopening a pull request that GitHub would not reopen is listed in Problems.
func (i *Issue) Reopen(by *User) {
	defer i.server.change()()
	if i.isOpen() {
		return
	}
	if i.pull != nil {
		if err := i.pull.revive(); err != nil {
			i.server.problem("reopen #%d: %v", i.Number, err)
			return
		}
	}
	i.closed = time.Time{}
	i.log("reopened", by)
	i.announce("reopened", by)
}

// Lock keeps the App from commenting and reacting.
func (i *Issue) Lock(by *User) { i.setLocked(by, true, "locked") }

// Unlock undoes Lock.
func (i *Issue) Unlock(by *User) { i.setLocked(by, false, "unlocked") }

// setLocked takes the server's lock.
func (i *Issue) setLocked(by *User, locked bool, action string) {
	defer i.server.change()()
	if i.locked != locked {
		i.locked = locked
		i.log(action, by)
		i.announce(action, by)
	}
}

// Delete removes an issue: its number answers 410, and its comments 404. A pull request cannot be deleted.
func (i *Issue) Delete(by *User) {
	defer i.server.change()()
	if i.pull != nil {
		i.server.problem("delete #%d: it is a pull request", i.Number)
		return
	}
	i.announce("deleted", by)
	i.deleted = true
}

func (i *Issue) isOpen() bool { return i.closed.IsZero() }

func (i *Issue) state() string {
	if i.isOpen() {
		return "open"
	}
	return "closed"
}

func (i *Issue) touch() { i.updated = i.server.now() }

// announce marks the issue as updated and fires issues or pull_request. Details are further fields of the payload.
func (i *Issue) announce(action string, by *User, details ...object) {
	i.touch()
	payload := merge(object{"action": action}, details...)
	if i.pull == nil {
		i.repo.emit("issues", by, merge(payload, object{"issue": i.render()}))
		return
	}
	// GitHub has not worked out yet whether it can be merged.
	i.repo.emit("pull_request", by, merge(payload, object{"number": i.Number, "pull_request": i.pull.renderDetail(false)}))
}

func (i *Issue) htmlURL() string {
	if i.pull != nil {
		return fmt.Sprintf("%s/pull/%d", i.repo.htmlURL(), i.Number)
	}
	return fmt.Sprintf("%s/issues/%d", i.repo.htmlURL(), i.Number)
}

func (i *Issue) issueURL() string { return i.repo.url("/issues/%d", i.Number) }

func (i *Issue) nodeID() string {
	if i.pull != nil {
		return nodeID("PR", i.pull.pullID)
	}
	return nodeID("I", i.id)
}

// renderTopic gives what issues and pull requests share.
func (i *Issue) renderTopic() object {
	return object{
		"id": i.id, "node_id": i.nodeID(), "number": i.Number, "html_url": i.htmlURL(), "state": i.state(), "locked": i.locked,
		"title": i.title, "body": orNull(i.body), "labels": each(i.labels, (*label).render),
		"user": i.author.render(), "author_association": i.repo.association(i.author),
		"created_at": stamp(i.created), "updated_at": stamp(i.updated), "closed_at": stamp(i.closed),
		"active_lock_reason": nil, "assignee": nil, "assignees": []object{}, "milestone": nil,
	}
}

func (i *Issue) render() object {
	self, page := i.issueURL(), i.htmlURL()
	issue := merge(i.renderTopic(), object{
		"url": self, "labels_url": self + "/labels{/name}", "comments_url": self + "/comments", "events_url": self + "/events",
		"repository_url": i.repo.url(""), "comments": len(i.comments()), "reactions": i.reactions.render(self),
	})
	if i.issueType != nil {
		issue["type"] = i.issueType
	}
	if p := i.pull; p != nil {
		issue["draft"] = p.draft
		issue["pull_request"] = object{
			"url": p.pullURL(), "html_url": page, "diff_url": page + ".diff", "patch_url": page + ".patch", "merged_at": p.mergedAt(),
		}
	}
	return issue
}

func getIssue(c *call) error { return c.ok(c.issue.render()) }

func listIssues(c *call) error {
	state := c.choice("state", "open", "closed", "all")
	issues := where(c.repo.issues, func(i *Issue) bool { return !i.deleted && (state == "all" || state == i.state()) })
	return sendPage(c, byDate(c, issues, "desc"), (*Issue).render)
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
	issue.announce("opened", c.app.bot)
	issue.addLabels(c.app.bot, input.Labels)
	return c.created(issue.render())
}

// updateIssue can only close.
func updateIssue(c *call) error {
	var input struct {
		State string `json:"state"`
	}
	if err := c.decode(&input); err != nil {
		return err
	}
	if input.State != "closed" {
		return fmt.Errorf("state %q is not implemented", input.State)
	}
	c.issue.close(c.app.bot)
	return c.ok(c.issue.render())
}
