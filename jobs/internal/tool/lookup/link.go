package lookup

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// subject is a sort of thing that a link leads to. Its value joins the repository and the id in a link's name.
type subject string

const (
	anIssue subject = "#" // or a pull request
	aCommit subject = "@"
	aRun    subject = " CI run "
	aJob    subject = " CI job "
)

// link is something in a repository. Each part has a narrow alphabet, so its name can be shown to people.
type link struct {
	owner, name string
	subject     subject
	id          string
}

func (l link) String() string { return fmt.Sprintf("%s/%s%s%s", l.owner, l.name, l.subject, l.id) }

func (l link) number() int64 {
	number, _ := strconv.ParseInt(l.id, 10, 64) // the patterns allow only what fits
	return number
}

const (
	repository = `([A-Za-z\d][\w-]{0,38})/([\w.-]{0,99}[\w-])`
	commitID   = `([[:xdigit:]]{7,64})`
)

// form is one way of writing a link. Its groups are the owner, the name and the id.
type form struct {
	subject subject
	pattern *regexp.Regexp
}

var (
	shortForms = []form{
		{anIssue, regexp.MustCompile(`^(?:` + repository + `)?(?:#|(?i:gh-))(\d{1,9})$`)},
		{anIssue, regexp.MustCompile(`^()()(\d{1,6})$`)},
		{aCommit, regexp.MustCompile(`^(?:` + repository + `@)?` + commitID + `$`)},
	}
	pageForms = []form{
		{aCommit, regexp.MustCompile(`^/` + repository + `/(?:commit|pull/\d+/(?:commits|changes))/` + commitID + `(?:\.\w+|/)?$`)},
		{anIssue, regexp.MustCompile(`^/` + repository + `/(?:issues|pull)/(\d{1,9})(?:[/.].*)?$`)},
		{aJob, regexp.MustCompile(`^/` + repository + `/(?:actions/runs/\d+/jobs?|runs)/(\d{1,18})/?$`)},
		{aRun, regexp.MustCompile(`^/` + repository + `/actions/runs/(\d{1,18})(?:/.*)?$`)},
	}
)

// parseLink reads a reference as GitHub does in a comment on home, or the address of a page on the host of web.
func parseLink(text string, home job.Repo, web string) (link, bool) {
	forms := shortForms
	if strings.Contains(text, "://") {
		page, err := url.Parse(text)
		site, siteErr := url.Parse(web)
		if err != nil || siteErr != nil || !strings.EqualFold(strings.TrimPrefix(page.Host, "www."), site.Host) {
			return link{}, false
		}
		forms, text = pageForms, page.Path
	}
	for _, f := range forms {
		switch parts := f.pattern.FindStringSubmatch(text); {
		case parts == nil:
		case parts[1] == "":
			return link{home.Owner, home.Name, f.subject, parts[3]}, true
		default:
			return link{parts[1], parts[2], f.subject, parts[3]}, true
		}
	}
	return link{}, false
}
