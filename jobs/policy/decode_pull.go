package policy

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// These are GitHub's limits.
const (
	maxReviewers  = 15
	maxLabels     = 100
	maxLabelRunes = 50
)

var reviewerName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}(/[\w.-]{1,100})?$`)

func (d *decoder) reviewers(e yamlfile.Entry) []string {
	var names []string
	for _, item := range d.list(e, "[LOGIN, ORG/TEAM]") {
		name := strings.TrimPrefix(item.Value.Text, "@")
		if !reviewerName.MatchString(name) {
			d.fail(item.Line, quote(name)+" is neither a login nor a team", "write it like reviewers: [LOGIN, ORG/TEAM]")
		}
		names = append(names, name)
	}
	d.atMost(e, maxReviewers)
	return names
}

func (d *decoder) labels(e yamlfile.Entry) []string {
	var names []string
	for _, item := range d.list(e, "[automated, needs review]") {
		name := strings.TrimSpace(item.Value.Text)
		if family, _, _ := strings.Cut(name, ":"); strings.EqualFold(family, "errand") {
			d.fail(item.Line, "the label "+quote(name)+" is kept for starting and showing jobs", "choose another, such as by-errand")
		} else if name == "" || utf8.RuneCountInString(name) > maxLabelRunes {
			d.fail(item.Line, quote(name)+" cannot name a label", fmt.Sprintf("use 1 to %d characters", maxLabelRunes))
		}
		names = append(names, name)
	}
	d.atMost(e, maxLabels)
	return names
}

func (d *decoder) atMost(e yamlfile.Entry, most int) {
	if len(e.Value.Items) > most {
		d.fail(e.Line, fmt.Sprintf("%s lists more than GitHub takes", e.Key), fmt.Sprintf("keep %d at most", most))
	}
}
