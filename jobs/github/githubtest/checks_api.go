package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	maxCheckTextBytes       = 65535
	maxAnnotations          = 50 // in one request
	maxAnnotationBytes      = 64 << 10
	maxAnnotationTitleBytes = 255
)

var (
	checkStatuses    = []string{"", "queued", "in_progress", "completed"}
	checkConclusions = []string{"", "action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"}
	annotationLevels = []string{"notice", "warning", "failure"}
)

// checkInput is what creating and updating a check run share.
type checkInput struct {
	Name       string `json:"name"`
	DetailsURL string `json:"details_url"`
	ExternalID string `json:"external_id"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion"`
	Output     *struct {
		Title       string       `json:"title"`
		Summary     *string      `json:"summary"`
		Text        string       `json:"text"`
		Annotations []Annotation `json:"annotations"`
	} `json:"output"`
}

// fault says what is wrong with the input, or returns "".
func (in checkInput) fault() string {
	switch out := in.Output; {
	case !slices.Contains(checkStatuses, in.Status):
		return fmt.Sprintf("%q is not a status that an App can set.", in.Status)
	case !slices.Contains(checkConclusions, in.Conclusion):
		return fmt.Sprintf("%q is not a conclusion that an App can set.", in.Conclusion)
	case in.Conclusion == "" && in.Status == "completed":
		return `"conclusion" wasn't supplied.`
	case out == nil:
		return ""
	case out.Summary == nil:
		return `"summary" wasn't supplied.`
	case len(*out.Summary) > maxCheckTextBytes:
		return "summary exceeds a maximum bytesize of 65535"
	case len(out.Text) > maxCheckTextBytes:
		return "text exceeds a maximum bytesize of 65535"
	case len(out.Annotations) > maxAnnotations:
		return fmt.Sprintf("No more than 50 items are allowed; %d were supplied.", len(out.Annotations))
	}
	return cmp.Or(each(in.Output.Annotations, Annotation.fault)...)
}

func (a Annotation) fault() string {
	switch {
	case a.Path == "" || a.Message == "" || !slices.Contains(annotationLevels, a.Level):
		return "An annotation needs a path, a message and a level."
	case a.StartLine < 1 || a.EndLine < a.StartLine:
		return "An annotation's lines start at 1, and end_line must not precede start_line."
	case len(a.Message) > maxAnnotationBytes:
		return "An annotation's message may have 64 KB."
	case len(a.Title) > maxAnnotationTitleBytes:
		return "An annotation's title may have 255 characters."
	}
	return ""
}

// apply changes what the input names. Annotations are added to those that are there.
func (run *checkRun) apply(in checkInput) {
	run.Name = cmp.Or(in.Name, run.Name)
	run.Status = cmp.Or(in.Status, run.Status)
	run.DetailsURL = cmp.Or(in.DetailsURL, run.DetailsURL)
	run.ExternalID = cmp.Or(in.ExternalID, run.ExternalID)
	if in.Conclusion != "" {
		run.Status = "completed"
		run.Conclusion = in.Conclusion
		run.completed = run.repo.server.now()
	} else if run.Status != "completed" {
		run.Conclusion = ""
		run.completed = time.Time{}
	}
	if out := in.Output; out != nil {
		run.Title = cmp.Or(out.Title, run.Title)
		run.Summary = *out.Summary
		run.Text = cmp.Or(out.Text, run.Text)
		run.Annotations = append(run.Annotations, out.Annotations...)
	}
}

func createCheckRun(c *call) error {
	var body struct {
		checkInput
		HeadSHA string `json:"head_sha"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	switch fault := body.fault(); {
	case fault != "":
		return unprocessable("Invalid request.\n\n%s", fault)
	case body.Name == "", body.Output != nil && body.Output.Title == "":
		return unprocessable("Invalid request.\n\nA check run needs a name, and its output a title.")
	case !c.repo.has("commit", body.HeadSHA):
		return unprocessable("No commit found for SHA: %s", body.HeadSHA)
	}
	run := c.repo.newCheckRun(c.app, body.HeadSHA)
	run.apply(body.checkInput)
	run.announce("created", c.app.bot)
	if body.Conclusion != "" {
		run.announce("completed", c.app.bot)
	}
	return c.created(run.render())
}

func updateCheckRun(c *call) error {
	run := c.repo.checkRun(c.id("check_run_id"))
	if run == nil {
		return errNotFound
	}
	if run.app != c.app {
		return refuse(http.StatusForbidden,
			"Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", c.app.id)
	}
	var body checkInput
	if err := c.decode(&body); err != nil {
		return err
	}
	if fault := body.fault(); fault != "" {
		return unprocessable("Invalid request.\n\n%s", fault)
	}
	run.apply(body)
	if body.Conclusion != "" {
		run.announce("completed", c.app.bot)
	}
	return c.ok(run.render())
}

func listAnnotations(c *call) error {
	run := c.repo.checkRun(c.id("check_run_id"))
	if run == nil {
		return errNotFound
	}
	return sendPage(c, run.Annotations, func(a Annotation) object {
		return object{
			"path": a.Path, "start_line": a.StartLine, "end_line": a.EndLine, "start_column": nil, "end_column": nil,
			"annotation_level": a.Level, "title": orNull(a.Title), "message": a.Message, "raw_details": nil,
			"blob_href": c.repo.htmlURL() + "/blob/" + run.HeadSHA + "/" + a.Path,
		}
	})
}

func listCheckRuns(c *call) error {
	commit := c.repo.git.Resolve(c.params["ref"], "commit")
	if commit == "" {
		return unprocessable("No commit found for SHA: %s", c.params["ref"])
	}
	all := c.choice("filter", "latest", "all") == "all"
	seen := map[[2]string]bool{}
	var runs []*checkRun
	for _, run := range reversed(c.repo.checkRuns) {
		key := [2]string{run.App, run.Name}
		if run.HeadSHA != commit || seen[key] && !all {
			continue
		}
		seen[key] = true
		if name := c.query("check_name"); name == "" || name == run.Name {
			runs = append(runs, run)
		}
	}
	return c.ok(object{"total_count": len(runs), "check_runs": each(pageOf(c, runs), (*checkRun).render)})
}

func getJobLog(c *call) error {
	run := c.repo.checkRun(c.id("job_id"))
	if run == nil || run.app != c.actions || run.log == "" {
		return errNotFound
	}
	path := fmt.Sprintf("/logs/%d.txt", run.ID)
	c.stored[path] = stored{contentType: "text/plain", content: []byte(run.log)}
	return c.redirectToStorage(path)
}
