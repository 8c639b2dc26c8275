package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/github/githubtest/internal/wire"
)

// CheckRun is a check run at one moment.
type CheckRun struct {
	ID                     int64
	App                    string // the slug of the App that made it
	Name, HeadSHA          string
	Status, Conclusion     string
	Title, Summary, Text   string
	ExternalID, DetailsURL string
	Annotations            []Annotation
	Actions                []CheckAction
}

// Annotation is a check run's note on some lines of a file.
type Annotation struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn *int   `json:"start_column"`
	EndColumn   *int   `json:"end_column"`
	Level       string `json:"annotation_level"` // notice, warning or failure
	Title       string `json:"title"`
	Message     string `json:"message"`
	RawDetails  string `json:"raw_details"`
}

// CheckAction is a button on a check run.
type CheckAction struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Identifier  string `json:"identifier"`
}

// Check is a result that CI reports.
type Check struct {
	Name        string
	Conclusion  string // such as success, failure or cancelled; "" while it runs
	Summary     string
	Annotations []Annotation
	Log         string // served as the log of the Actions job that has the check run's id
}

type checkRun struct {
	CheckRun
	repo               *Repo
	app                *app
	suiteID            int64
	started, completed time.Time
	log                string
}

// ReportCheck reports a job of GitHub Actions on a branch or commit. It finishes a running job of the same name;
// otherwise it adds a check run, as a re-run does.
func (r *Repo) ReportCheck(ref string, check Check) (CheckRun, error) {
	s := r.server
	defer s.change()()
	commit := r.git.Resolve(ref, "commit")
	if commit == "" {
		return CheckRun{}, fmt.Errorf("report check %q: %s has no commit %q", check.Name, r.fullName(), ref)
	}
	run := find(r.checkRuns, func(run *checkRun) bool {
		return run.app == s.actions && run.HeadSHA == commit && run.Name == check.Name && run.Conclusion == ""
	})
	if run == nil {
		run = r.newCheckRun(s.actions, commit)
		run.Name = check.Name
		run.Status = "in_progress"
		run.DetailsURL = fmt.Sprintf("%s/actions/runs/%d/job/%d", r.htmlURL(), run.suiteID, run.ID)
		run.announce("created", s.actions.bot)
	}
	run.Summary = check.Summary
	run.Annotations = slices.Clone(check.Annotations)
	run.log = check.Log
	if check.Conclusion != "" {
		run.Status = "completed"
		run.Conclusion = check.Conclusion
		run.completed = s.now()
		run.announce("completed", s.actions.bot)
	}
	return run.snapshot(), nil
}

// RerunCheck clicks "Re-run" on one of the App's check runs.
func (r *Repo) RerunCheck(by *User, id int64) error {
	defer r.server.change()()
	run := r.checkRun(id)
	if run == nil || run.app != r.server.app {
		return fmt.Errorf("the App has no check run %d in %s", id, r.fullName())
	}
	run.announce("rerequested", by)
	return nil
}

// CheckRuns lists the check runs of every App on every commit, oldest first.
func (r *Repo) CheckRuns() []CheckRun {
	return look(r.server, func() []CheckRun { return each(r.checkRuns, (*checkRun).snapshot) })
}

// CheckRuns lists the check runs on the pull request's current head, oldest first.
func (p *Pull) CheckRuns() []CheckRun {
	head := p.View().HeadSHA
	return where(p.repo.CheckRuns(), func(run CheckRun) bool { return run.HeadSHA == head })
}

func (r *Repo) checkRun(id int64) *checkRun {
	return find(r.checkRuns, func(run *checkRun) bool { return run.ID == id })
}

func (r *Repo) newCheckRun(app *app, commit string) *checkRun {
	s := r.server
	run := &checkRun{
		CheckRun: CheckRun{ID: s.newID(), App: app.slug, HeadSHA: commit, Status: "queued"},
		repo:     r, app: app, suiteID: s.newID(), started: s.now(),
	}
	if sibling := find(r.checkRuns, func(o *checkRun) bool { return o.app == app && o.HeadSHA == commit }); sibling != nil {
		run.suiteID = sibling.suiteID
	}
	r.checkRuns = append(r.checkRuns, run)
	return run
}

func (run *checkRun) snapshot() CheckRun {
	copied := run.CheckRun
	copied.Annotations = slices.Clone(run.Annotations)
	copied.Actions = slices.Clone(run.Actions)
	return copied
}

func (run *checkRun) announce(action string, by *User) {
	run.repo.emit("check_run", by, wire.Payload{Action: action, CheckRun: new(run.render())})
}

func (run *checkRun) render() wire.CheckRun {
	r := run.repo
	url, page := r.url("/check-runs/%d", run.ID), fmt.Sprintf("%s/runs/%d", r.htmlURL(), run.ID)
	short := wire.CheckPullRepo{ID: r.ID, URL: r.url(""), Name: r.name}
	// GitHub leaves out pull requests from forks.
	pulls := where(r.openPulls(), func(p *Pull) bool { return p.headRepo == r && p.headSHA == run.HeadSHA })
	return wire.CheckRun{
		ID: run.ID, NodeID: nodeID("CR", run.ID), Name: run.Name, HeadSHA: run.HeadSHA, ExternalID: run.ExternalID,
		URL: url, HTMLURL: page, DetailsURL: cmp.Or(run.DetailsURL, page),
		Status: run.Status, Conclusion: wire.Text(run.Conclusion),
		StartedAt: wire.Time(run.started), CompletedAt: wire.Time(run.completed),
		Output: wire.CheckOutput{
			Title: wire.Text(run.Title), Summary: wire.Text(run.Summary), Text: wire.Text(run.Text),
			AnnotationsCount: len(run.Annotations), AnnotationsURL: url + "/annotations",
		},
		CheckSuite: wire.CheckSuite{ID: run.suiteID}, App: run.app.render(),
		PullRequests: each(pulls, func(p *Pull) wire.CheckPull {
			return wire.CheckPull{
				ID: p.pullID, Number: p.Number, URL: p.pullURL(),
				Head: wire.CheckPullEnd{Ref: p.head, SHA: p.headSHA, Repo: short},
				Base: wire.CheckPullEnd{Ref: p.base, SHA: p.baseSHA, Repo: short},
			}
		}),
	}
}
