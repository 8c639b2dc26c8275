package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/errand-bot/errand/templates/markdown"
)

const (
	annotationsPerRequest = 50
	maxAnnotationBytes    = 64_000
)

// Conclusion is how a check ended. It is empty while the check runs.
type Conclusion string

// The conclusions that Errand gives or looks for. GitHub has a few more.
const (
	Success        Conclusion = "success"
	Failure        Conclusion = "failure"
	ActionRequired Conclusion = "action_required"
	TimedOut       Conclusion = "timed_out"
	Cancelled      Conclusion = "cancelled"
	Neutral        Conclusion = "neutral"
	Skipped        Conclusion = "skipped"
)

// Level is how much an annotation matters.
type Level string

// The levels of an annotation.
const (
	LevelNotice  Level = "notice"
	LevelWarning Level = "warning"
	LevelFailure Level = "failure"
)

// Annotation is a check's remark on some lines of a file.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Level     Level  `json:"annotation_level"`
	Title     string `json:"title,omitempty"`
	Message   string `json:"message"`
}

func (a Annotation) normalised() Annotation {
	a.StartLine = max(a.StartLine, 1)
	a.EndLine = max(a.EndLine, a.StartLine)
	a.Level = cmp.Or(a.Level, LevelWarning)
	a.Title = markdown.Clip(maxTitleBytes, strings.TrimSpace(a.Title))
	a.Message = markdown.Clip(maxAnnotationBytes, cmp.Or(strings.TrimSpace(a.Message), a.Title, string(a.Level)))
	return a
}

// CheckRunSpec is how a check run should be. Name, HeadSHA and ExternalID identify it.
type CheckRunSpec struct {
	Name        string
	HeadSHA     string
	ExternalID  string
	Conclusion  Conclusion
	DetailsURL  string
	Title       string
	Summary     string
	Text        string
	Annotations []Annotation
}

// CheckRun is a check run of the App's.
type CheckRun struct {
	ID  int64
	URL string
}

type checkRunBody struct {
	Name       string     `json:"name"`
	HeadSHA    string     `json:"head_sha,omitempty"`
	ExternalID string     `json:"external_id,omitempty"`
	Status     string     `json:"status"`
	Conclusion Conclusion `json:"conclusion,omitempty"`
	DetailsURL string     `json:"details_url,omitempty"`
	Output     struct {
		Title       string       `json:"title"`
		Summary     string       `json:"summary"`
		Text        string       `json:"text,omitempty"`
		Annotations []Annotation `json:"annotations,omitempty"`
	} `json:"output"`
}

func (s CheckRunSpec) body(annotations []Annotation) checkRunBody {
	body := checkRunBody{
		Name: s.Name, ExternalID: s.ExternalID, Status: "completed", Conclusion: s.Conclusion, DetailsURL: s.DetailsURL,
	}
	if s.Conclusion == "" {
		body.Status = "in_progress"
	}
	body.Output.Title = markdown.Clip(maxTitleBytes, cmp.Or(s.Title, s.Name))
	body.Output.Summary = markdown.ClipDocument(maxBodyBytes, s.Summary)
	body.Output.Text = markdown.ClipDocument(maxBodyBytes, s.Text)
	body.Output.Annotations = annotations
	return body
}

var writeChecks = permissions{checks: write}

func checkRunPath(id int64) string { return fmt.Sprintf("/check-runs/%d", id) }

// EnsureCheckRun creates or updates a check run. Annotations that it already has are not sent again.
func (r *Repo) EnsureCheckRun(ctx context.Context, spec CheckRunSpec) (CheckRun, error) {
	run, err := r.findCheckRun(ctx, spec)
	if err != nil {
		return CheckRun{}, err
	}
	pending, err := r.missingAnnotations(ctx, run, spec.Annotations)
	if err != nil {
		return CheckRun{}, err
	}
	for {
		batch := pending[:min(len(pending), annotationsPerRequest)]
		pending = pending[len(batch):]
		body := spec.body(batch)
		req := request{
			op: "report the check run", needs: writeChecks, method: http.MethodPatch, path: checkRunPath(run.ID),
			body: &body,
		}
		if run.ID == 0 {
			req.method = http.MethodPost
			req.path = "/check-runs"
			body.HeadSHA = spec.HeadSHA
		}
		if run, err = one(ctx, r.send, req, checkRunFrom); err != nil || len(pending) == 0 {
			return run, err
		}
	}
}

func checkRunFrom(run *gh.CheckRun) CheckRun { return CheckRun{ID: run.GetID(), URL: run.GetHTMLURL()} }

// findCheckRun returns the zero CheckRun if there is none.
func (r *Repo) findCheckRun(ctx context.Context, spec CheckRunSpec) (CheckRun, error) {
	var found CheckRun
	err := eachPage(ctx, r.send, request{
		op: "look for the check run", needs: writeChecks, path: commitPath(spec.HeadSHA) + "/check-runs",
		query: url.Values{"check_name": {spec.Name}, "filter": {"all"}}.Encode(),
	}, func(page gh.ListCheckRunsResults) bool {
		for _, run := range page.CheckRuns {
			ours := run.App == nil || run.App.GetID() == r.app.config.AppID
			if ours && run.GetName() == spec.Name && run.GetExternalID() == spec.ExternalID {
				found = checkRunFrom(run)
			}
		}
		return found.ID == 0
	})
	if errors.Is(err, ErrNotFound) {
		return found, nil // if the commit itself is missing, creating the run will say so
	}
	return found, err
}

// missingAnnotations returns those that a check run lacks. GitHub appends the annotations of an update, so none may be
// sent twice.
func (r *Repo) missingAnnotations(ctx context.Context, run CheckRun, wanted []Annotation) ([]Annotation, error) {
	sent := map[Annotation]bool{}
	if run.ID != 0 && len(wanted) > 0 {
		req := request{op: "read the check run", needs: writeChecks, path: checkRunPath(run.ID) + "/annotations"}
		existing, err := list(ctx, r.send, req, Annotation.normalised)
		if err != nil {
			return nil, err
		}
		for _, annotation := range existing {
			sent[annotation] = true
			annotation.Title = "" // GitHub makes one up for an annotation that has none
			sent[annotation] = true
		}
	}
	var missing []Annotation
	for _, annotation := range wanted {
		annotation = annotation.normalised()
		if !sent[annotation] && annotation.Path != "" {
			sent[annotation] = true
			missing = append(missing, annotation)
		}
	}
	return missing, nil
}
