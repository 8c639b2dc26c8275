package githubtest

import "time"

// issueEvent is an entry of an issue's history.
type issueEvent struct {
	id      int64
	issue   *Issue
	kind    string
	actor   *User
	at      time.Time
	details object // the fields that only this kind has
}

func (i *Issue) log(kind string, by *User) *issueEvent {
	event := &issueEvent{id: i.server.newID(), issue: i, kind: kind, actor: by, at: i.server.now()}
	i.repo.events = append(i.repo.events, event)
	return event
}

func (e *issueEvent) render() object {
	return merge(object{
		"id": e.id, "node_id": nodeID("E", e.id), "url": e.issue.repo.url("/issues/events/%d", e.id), "event": e.kind,
		"actor": e.actor.render(), "performed_via_github_app": e.issue.server.via(e.actor), "created_at": stamp(e.at),
		"commit_id": nil, "commit_url": nil, "lock_reason": nil,
	}, e.details)
}

// listIssueEvents gives the oldest first.
func listIssueEvents(c *call) error {
	return sendPage(c, where(c.repo.events, func(e *issueEvent) bool { return e.issue == c.issue }), (*issueEvent).render)
}

// listRepoEvents gives the newest first, each with its issue as that is now.
func listRepoEvents(c *call) error {
	events := where(c.repo.events, func(e *issueEvent) bool { return !e.issue.deleted })
	return sendPage(c, reversed(events), func(e *issueEvent) object {
		issue := e.issue.render()
		c.addHTML(issue)
		return merge(e.render(), object{"issue": issue})
	})
}
