package githubtest

import (
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
)

// refChange is an entry of a repository's activity.
type refChange struct {
	bare.Update
	id    int64
	actor *User
	at    time.Time
}

func (r refChange) render() object {
	kind := "push"
	if r.Old == bare.Zero {
		kind = "branch_creation"
	} else if r.New == bare.Zero {
		kind = "branch_deletion"
	}
	return object{
		"id": r.id, "node_id": nodeID("PSH", r.id), "before": r.Old, "after": r.New, "ref": r.Ref, "timestamp": stamp(r.at),
		"activity_type": kind, "actor": r.actor.render(),
	}
}

// listActivity gives the first page, newest first. The ref may be a full name or a branch's.
func listActivity(c *call) error {
	branch := strings.TrimPrefix(c.query("ref"), "refs/heads/")
	changes := reversed(where(c.repo.activity, func(r refChange) bool { return branch == "" || r.Ref == "refs/heads/"+branch }))
	return c.ok(each(changes[:min(len(changes), c.pageSize())], refChange.render))
}
