package githubtest

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	maxLabelBytes = 50
	// labelColor is the one that GitHub gives a label that it creates unasked.
	labelColor = "ededed"
)

type label struct {
	id   int64
	repo *Repo
	name string
}

// Label adds labels, and creates those that the repository lacks.
func (i *Issue) Label(by *User, names ...string) {
	defer i.server.change()()
	i.addLabels(by, names)
}

// Unlabel removes a label, if the issue has it.
func (i *Issue) Unlabel(by *User, name string) {
	defer i.server.change()()
	i.removeLabel(by, name)
}

// Labels lists the names of the issue's labels.
func (i *Issue) Labels() []string { return look(i.server, i.labelNames) }

func (i *Issue) labelNames() []string { return each(i.labels, func(l *label) string { return l.name }) }

func labelNamed(labels []*label, name string) *label {
	return find(labels, func(l *label) bool { return strings.EqualFold(l.name, name) })
}

func (r *Repo) ensureLabel(name string) *label {
	l := labelNamed(r.labels, name)
	if l == nil {
		l = &label{id: r.server.newID(), repo: r, name: name}
		r.labels = append(r.labels, l)
	}
	return l
}

func (i *Issue) addLabels(by *User, names []string) {
	for _, l := range each(names, i.repo.ensureLabel) {
		if !slices.Contains(i.labels, l) {
			i.labels = append(i.labels, l)
			i.announceLabel("labeled", by, l)
		}
	}
}

func (i *Issue) removeLabel(by *User, name string) bool {
	l := labelNamed(i.labels, name)
	if l == nil {
		return false
	}
	i.labels = where(i.labels, func(other *label) bool { return other != l })
	i.announceLabel("unlabeled", by, l)
	return true
}

func (i *Issue) announceLabel(action string, by *User, l *label) {
	i.log(action, by).details = object{"label": object{"name": l.name, "color": labelColor}}
	i.announce(action, by, object{"label": l.render()})
}

func (l *label) render() object {
	return object{
		"id": l.id, "node_id": nodeID("LA", l.id), "url": l.repo.url("/labels/%s", url.PathEscape(l.name)), "name": l.name,
		"color": labelColor, "description": "", "default": false, "archived_at": nil, "archived_by": nil,
	}
}

func badLabelName(name string) bool {
	return strings.TrimSpace(name) == "" || len(name) > maxLabelBytes
}

func addLabels(c *call) error {
	var body struct {
		Labels []string `json:"labels"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if len(body.Labels) == 0 || slices.ContainsFunc(body.Labels, badLabelName) {
		return invalid("Label", "name", "")
	}
	c.issue.addLabels(c.app.bot, body.Labels)
	return c.ok(each(c.issue.labels, (*label).render))
}

func removeLabel(c *call) error {
	if !c.issue.removeLabel(c.app.bot, c.params["name"]) {
		return refuse(http.StatusNotFound, "Label does not exist")
	}
	return c.ok(each(c.issue.labels, (*label).render))
}

func deleteLabel(c *call) error {
	doomed := labelNamed(c.repo.labels, c.params["name"])
	if doomed == nil {
		return errNotFound
	}
	isOther := func(l *label) bool { return l != doomed }
	c.repo.labels = where(c.repo.labels, isOther)
	for _, issue := range c.repo.issues {
		issue.labels = where(issue.labels, isOther)
	}
	return c.noContent()
}
