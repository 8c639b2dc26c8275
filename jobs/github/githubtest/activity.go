package githubtest

import (
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/bare"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// refChange is an entry of a repository's activity.
type refChange struct {
	bare.Update
	id    int64
	actor *User
	at    time.Time
}

func (r refChange) render() wire.Activity {
	kind := "push"
	if r.Old == bare.Zero {
		kind = "branch_creation"
	} else if r.New == bare.Zero {
		kind = "branch_deletion"
	}
	return wire.Activity{
		ID: r.id, NodeID: nodeID("PSH", r.id), Before: r.Old, After: r.New, Ref: r.Ref, Timestamp: wire.Time(r.at),
		Type: kind, Actor: r.actor.renderOptional(),
	}
}

// listActivity gives the first page, newest first. The ref may be a full name or a branch's.
func listActivity(c *call) error {
	branch := strings.TrimPrefix(c.query("ref"), "refs/heads/")
	changes := reversed(where(c.repo.activity, func(r refChange) bool { return branch == "" || r.Ref == "refs/heads/"+branch }))
	return c.ok(each(changes[:min(len(changes), c.pageSize())], refChange.render))
}
