package githubtest

import (
	"net/http"
	"slices"
	"time"
)

// Reaction is one user's reaction, such as "eyes".
type Reaction struct {
	ID            int64
	User, Content string
	CreatedAt     time.Time
}

type reactions []Reaction

var reactionKinds = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

func (list reactions) render(subjectURL string) object {
	counts := object{"url": subjectURL + "/reactions", "total_count": len(list)}
	for _, kind := range reactionKinds {
		counts[kind] = len(where(list, func(r Reaction) bool { return r.Content == kind }))
	}
	return counts
}

// react adds the App's reaction. A repeat gets 200 instead of 201, and there is no webhook.
func (c *call) react(issue *Issue, list *reactions) error {
	var body struct {
		Content string `json:"content"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if !slices.Contains(reactionKinds, body.Content) {
		return invalid("Reaction", "content", "")
	}
	if issue.locked {
		return refuse(http.StatusForbidden, "Unable to react because issue is locked.")
	}
	bot, status := c.app.bot, http.StatusOK
	at := slices.IndexFunc(*list, func(r Reaction) bool { return r.User == bot.Login && r.Content == body.Content })
	if at < 0 {
		at, status = len(*list), http.StatusCreated
		*list = append(*list, Reaction{ID: c.newID(), User: bot.Login, Content: body.Content, CreatedAt: c.now()})
	}
	r := (*list)[at]
	return c.send(status, object{
		"id": r.ID, "node_id": nodeID("REA", r.ID), "user": bot.render(), "content": r.Content, "created_at": stamp(r.CreatedAt),
	})
}

func reactToIssue(c *call) error { return c.react(c.issue, &c.issue.reactions) }

func reactToComment(c *call) error {
	comment, err := c.comment()
	if err != nil {
		return err
	}
	return c.react(comment.issue, &comment.reactions)
}
