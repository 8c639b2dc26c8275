package githubtest

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

const (
	maxLabelBytes            = 50
	maxLabelDescriptionBytes = 100
)

var labelColor = regexp.MustCompile(`^([0-9a-fA-F]{6})?$`)

type label struct {
	id                       int64
	repo                     *Repo
	name, color, description string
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
		l = &label{id: r.server.newID(), repo: r, name: name, color: "ededed"}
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
	i.log(action, by).label = &wire.EventLabel{Name: l.name, Color: l.color}
	i.announce(action, by, wire.Payload{Label: new(l.render())})
}

func (l *label) render() wire.Label {
	return wire.Label{
		ID: l.id, NodeID: nodeID("LA", l.id), URL: l.repo.url("/labels/%s", url.PathEscape(l.name)),
		Name: l.name, Color: l.color, Description: l.description,
	}
}

func badLabelName(name string) bool {
	return strings.TrimSpace(name) == "" || len(name) > maxLabelBytes
}

func listRepoLabels(c *call) error  { return sendPage(c, c.repo.labels, (*label).render) }
func listIssueLabels(c *call) error { return sendPage(c, c.issue.labels, (*label).render) }

func getLabel(c *call) error {
	l := labelNamed(c.repo.labels, c.params["name"])
	if l == nil {
		return errNotFound
	}
	return c.ok(l.render())
}

func createLabel(c *call) error {
	var body struct {
		Name        string `json:"name"`
		Color       string `json:"color"`
		Description string `json:"description"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	switch {
	case badLabelName(body.Name):
		return invalid("Label", "name", "")
	case !labelColor.MatchString(body.Color):
		return invalid("Label", "color", "")
	case len(body.Description) > maxLabelDescriptionBytes:
		return invalid("Label", "description", "description is too long (maximum is 100 characters)")
	case labelNamed(c.repo.labels, body.Name) != nil:
		return unprocessable("Validation Failed").
			because(wire.FieldError{Resource: "Label", Field: "name", Code: "already_exists"})
	}
	l := c.repo.ensureLabel(body.Name)
	l.color = cmp.Or(body.Color, l.color)
	l.description = body.Description
	return c.created(l.render())
}

func addLabels(c *call) error {
	var body struct {
		Labels []string `json:"labels"`
	}
	var into any = &body
	if bytes.HasPrefix(bytes.TrimSpace(c.body), []byte("[")) { // GitHub takes the bare list as well
		into = &body.Labels
	}
	if err := c.decode(into); err != nil {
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
