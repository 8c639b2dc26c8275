package githubtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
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
	reactions       reactions
	closed          time.Time
	locked, deleted bool
	movedTo         *Issue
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
	i.announce("opened", by, wire.Payload{})
	for _, label := range i.labels {
		i.announceLabel("labeled", by, label)
	}
	return i
}

func (r *Repo) newIssue(by *User, title, body string) *Issue {
	s := r.server
	return &Issue{
		Number: len(r.issues) + 1, server: s, repo: r, id: s.newID(), dates: s.newDates(),
		author: by, title: title, body: body,
	}
}

// View returns the issue as it is now.
func (i *Issue) View() IssueView { return look(i.server, i.snapshot) }

func (i *Issue) snapshot() IssueView {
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
	var changes wire.Changes
	if title != i.title {
		changes.Title = &wire.From[string]{From: i.title}
		i.log("renamed", by).rename = &wire.Rename{From: i.title, To: title}
	}
	if body != i.body {
		changes.Body = &wire.From[string]{From: i.body}
		i.revisions.add(i.author, by, i.body, body, i.created, i.server.now())
	}
	if changes != (wire.Changes{}) {
		i.title = title
		i.body = body
		i.announce("edited", by, wire.Payload{Changes: &changes})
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
		i.announce("closed", by, wire.Payload{})
	}
}

// Reopen undoes Close. Reopening a pull request that GitHub would not reopen is listed in Problems.
func (i *Issue) Reopen(by *User) {
	defer i.server.change()()
	if err := i.reopen(by); err != nil {
		i.server.problem("reopen #%d: %v", i.Number, err)
	}
}

func (i *Issue) reopen(by *User) error {
	if i.isOpen() {
		return nil
	}
	if i.pull != nil {
		if err := i.pull.revive(); err != nil {
			return err
		}
	}
	i.closed = time.Time{}
	i.log("reopened", by)
	i.announce("reopened", by, wire.Payload{})
	return nil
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
		i.announce(action, by, wire.Payload{})
	}
}

// Delete removes an issue: its number answers 410, and its comments 404. A pull request cannot be deleted.
func (i *Issue) Delete(by *User) {
	defer i.server.change()()
	if i.pull != nil {
		i.server.problem("delete #%d: it is a pull request", i.Number)
		return
	}
	i.announce("deleted", by, wire.Payload{})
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

// announce marks the issue as updated and fires issues or pull_request.
func (i *Issue) announce(action string, by *User, payload wire.Payload) {
	i.touch()
	payload.Action = action
	if i.pull == nil {
		payload.Issue = new(i.render(markdown))
		i.repo.emit("issues", by, payload)
		return
	}
	// GitHub has not worked out yet whether it can be merged.
	payload.Number = i.Number
	payload.PullRequest = new(i.pull.renderDetail(markdown, false))
	i.repo.emit("pull_request", by, payload)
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

func (i *Issue) renderTopic(media media) wire.Topic {
	return wire.Topic{
		ID: i.id, NodeID: i.nodeID(), Number: i.Number, HTMLURL: i.htmlURL(), State: i.state(), Locked: i.locked,
		Title: i.title, Body: i.server.renderBody(i.body, media), Labels: each(i.labels, (*label).render),
		User: i.author.render(), AuthorAssociation: i.repo.association(i.author),
		CreatedAt: wire.Time(i.created), UpdatedAt: wire.Time(i.updated), ClosedAt: wire.Time(i.closed),
	}
}

func (i *Issue) render(media media) wire.Issue {
	issue := wire.Issue{
		Topic: i.renderTopic(media), IssueLinks: wire.Links[wire.IssueLinks](i.issueURL()),
		RepositoryURL: i.repo.url(""), Comments: len(i.comments()), Reactions: i.reactions.render(i.issueURL()),
	}
	if p := i.pull; p != nil {
		page := i.htmlURL()
		issue.Draft = new(p.draft)
		issue.PullRequest = &wire.IssuePull{
			URL: p.pullURL(), HTMLURL: page, DiffURL: page + ".diff", PatchURL: page + ".patch", MergedAt: p.mergedAt(),
		}
	}
	return issue
}

func getIssue(c *call) error { return c.ok(c.issue.render(c.media())) }

func listIssues(c *call) error {
	state, creator := c.choice("state", "open", "closed", "all"), c.query("creator")
	labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
	issues, err := byDate(c, where(c.repo.issues, func(i *Issue) bool {
		lacksLabel := slices.ContainsFunc(labels, func(name string) bool { return labelNamed(i.labels, name) == nil })
		return !i.deleted && !lacksLabel && (state == "all" || state == i.state()) &&
			(creator == "" || strings.EqualFold(creator, i.author.Login))
	}), "desc")
	if err != nil {
		return err
	}
	return sendPage(c, issues, func(i *Issue) wire.Issue { return i.render(c.media()) })
}
