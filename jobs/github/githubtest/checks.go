package githubtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"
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
}

// Annotation is a check run's note on some lines of a file.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     string `json:"annotation_level"` // notice, warning or failure
	Title     string `json:"title"`
	Message   string `json:"message"`
}

// Check is a result that CI reports.
type Check struct {
	Name       string
	Conclusion string // such as success, failure or cancelled; "" while it runs
	Log        string // served as the log of the Actions job that has the check run's id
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
	run.log = check.Log
	if check.Conclusion != "" {
		run.Status = "completed"
		run.Conclusion = check.Conclusion
		run.completed = s.now()
		run.announce("completed", s.actions.bot)
	}
	return run.view(), nil
}

// CheckRuns lists the check runs of every App on every commit, oldest first.
func (r *Repo) CheckRuns() []CheckRun {
	return look(r.server, func() []CheckRun { return each(r.checkRuns, (*checkRun).view) })
}

// CheckRuns lists the check runs on the pull request's current head, oldest first.
func (p *Pull) CheckRuns() []CheckRun {
	head := p.View().HeadSHA
	return where(p.repo.CheckRuns(), func(run CheckRun) bool { return run.HeadSHA == head })
}

// Rerun presses "Re-run" on one of the App's check runs or, with all, on its whole suite.
func (r *Repo) Rerun(by *User, id int64, all bool) error {
	defer r.server.change()()
	run := r.checkRun(id)
	if run == nil || run.app != r.server.app {
		return fmt.Errorf("re-run check run %d: the App has none with that id", id)
	}
	if !all {
		run.announce("rerequested", by)
		return nil
	}
	commit, err := r.git.ReadCommit(run.HeadSHA)
	if err != nil {
		return err
	}
	url, app := r.url("/check-suites/%d", run.suiteID), run.app.render()
	delete(app, "events") // here the description allows only some of them
	r.emit("check_suite", by, object{"action": "rerequested", "check_suite": merge(object{
		"id": run.suiteID, "node_id": nodeID("CS", run.suiteID), "head_sha": run.HeadSHA, "status": "queued",
		"url": url, "check_runs_url": url + "/check-runs", "latest_check_runs_count": 1,
		"app": app, "pull_requests": run.render()["pull_requests"],
		"created_at": stamp(run.started), "updated_at": stamp(r.server.now()),
		"head_commit": object{
			"id": run.HeadSHA, "tree_id": commit.Tree, "message": commit.Message, "timestamp": stamp(commit.Committer.When),
			"author": renderIdentity(commit.Author), "committer": renderIdentity(commit.Committer),
		},
	}, fields(nil, "head_branch", "conclusion", "before", "after"))})
	return nil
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

func (run *checkRun) view() CheckRun {
	copied := run.CheckRun
	copied.Annotations = slices.Clone(run.Annotations)
	return copied
}

func (run *checkRun) announce(action string, by *User) {
	run.repo.emit("check_run", by, object{"action": action, "check_run": run.render()})
}

func (run *checkRun) render() object {
	r := run.repo
	url, page := r.url("/check-runs/%d", run.ID), fmt.Sprintf("%s/runs/%d", r.htmlURL(), run.ID)
	short := object{"id": r.ID, "url": r.url(""), "name": r.name}
	// GitHub leaves out pull requests from forks.
	pulls := where(r.openPulls(), func(p *Pull) bool { return p.headRepo == r && p.headSHA == run.HeadSHA })
	return object{
		"id": run.ID, "node_id": nodeID("CR", run.ID), "name": run.Name, "head_sha": run.HeadSHA, "external_id": run.ExternalID,
		"url": url, "html_url": page, "details_url": cmp.Or(run.DetailsURL, page),
		"status": run.Status, "conclusion": orNull(run.Conclusion),
		"started_at": stamp(run.started), "completed_at": stamp(run.completed),
		"output": object{
			"title": orNull(run.Title), "summary": orNull(run.Summary), "text": orNull(run.Text),
			"annotations_count": len(run.Annotations), "annotations_url": url + "/annotations",
		},
		"check_suite": object{"id": run.suiteID}, "app": run.app.render(),
		"pull_requests": each(pulls, func(p *Pull) object {
			return object{
				"id": p.pullID, "number": p.Number, "url": p.pullURL(),
				"head": object{"ref": p.head, "sha": p.headSHA, "repo": short},
				"base": object{"ref": p.base, "sha": p.baseSHA, "repo": short},
			}
		}),
	}
}
