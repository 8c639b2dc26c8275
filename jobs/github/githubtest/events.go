package githubtest

import (
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// issueEvent is an entry of an issue's history.
type issueEvent struct {
	id     int64
	issue  *Issue
	kind   string
	actor  *User
	at     time.Time
	label  *wire.EventLabel
	rename *wire.Rename
}

func (i *Issue) log(kind string, by *User) *issueEvent {
	event := &issueEvent{id: i.server.newID(), issue: i, kind: kind, actor: by, at: i.server.now()}
	i.repo.events = append(i.repo.events, event)
	return event
}

func (e *issueEvent) render() wire.IssueEvent {
	return wire.IssueEvent{
		ID: e.id, NodeID: nodeID("E", e.id), URL: e.issue.repo.url("/issues/events/%d", e.id),
		Event: e.kind, Actor: e.actor.render(), ViaApp: e.issue.server.via(e.actor), CreatedAt: wire.Time(e.at),
		Label: e.label, Rename: e.rename,
	}
}

// listIssueEvents gives the oldest first.
func listIssueEvents(c *call) error {
	return sendPage(c, where(c.repo.events, func(e *issueEvent) bool { return e.issue == c.issue }), (*issueEvent).render)
}

// listRepoEvents gives the newest first, each with its issue as that is now.
func listRepoEvents(c *call) error {
	events := where(c.repo.events, func(e *issueEvent) bool { return !e.issue.deleted })
	return sendPage(c, reversed(events), func(e *issueEvent) wire.IssueEvent {
		event := e.render()
		event.Issue = new(e.issue.render(c.media()))
		return event
	})
}
