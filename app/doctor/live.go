package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	trialTitle = "A trial by errand doctor"
	trialBody  = "`errand doctor --live` opened this, and closes it again."

	// eventTime is how long GitHub is given to list an event.
	eventTime   = 30 * time.Second
	cleanUpTime = 2 * time.Minute
)

// trial is one run of Live.
type trial struct {
	app *github.App
	repository
	// name is that of the trial's label, file and branch. It is no label that starts a job.
	name string
	undo []undoStep
}

type undoStep struct {
	what string
	do   func(context.Context) error
}

// Live tries what only GitHub itself can confirm, in the scratch repository "owner/name". It leaves a closed issue
// and a closed pull request, which an App cannot delete.
func Live(ctx context.Context, cfg *config.Config, owner, name string, report Report) {
	client := connect(cfg, report)
	if client == nil {
		return
	}
	info, err := client.FindRepo(ctx, owner, name)
	if err != nil {
		report.failCall(owner+"/"+name, err)
		return
	}
	t := &trial{
		app: client, repository: repository{client: client.Repo(info.RepoRef), RepoInfo: info, report: report},
		name: "doctor-" + strings.ToLower(rand.Text()[:8]),
	}
	defer t.cleanUp(ctx)
	for _, try := range []func(context.Context){t.tryLabelledIssue, t.tryCode, t.tryImage, t.tryEditHistory, t.tryTimedOutDelivery} {
		if ctx.Err() == nil {
			try(ctx)
		}
	}
	report.skip("manifest", "only a person can confirm an App on GitHub",
		"run `errand setup`, with --paste if you will need that; if it made this App, GitHub accepted the manifest")
	report.skip("form's label", "only a person can fill in an issue form",
		"add a form with the label errand, and file it from an account with no write access: no job may start")
	report.skip("re-run", "only a person can press Re-run",
		"with webhooks on, press it on the check "+job.ProofCheck+" of a pull request: a check must start")
	report.skip("merge queue", "only a person can queue a pull request",
		"where a merge queue requires the check "+job.ProofCheck+", queue one: its group must get a neutral check")
	report.skip("comment edits", "to see whether edits count as new content, the App would have to break a rate limit",
		"during a long job, look for a rate limit in the server's log")
}

// later notes how to take back a change. Where it can, a trial calls it first, since a lost reply may hide a success.
func (t *trial) later(what string, do func(context.Context) error) {
	t.undo = append(t.undo, undoStep{what, do})
}

// cleanUp also runs after Ctrl-C.
func (t *trial) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	clean := true
	for _, step := range slices.Backward(t.undo) {
		if err := step.do(ctx); err != nil {
			clean = false
			t.report.fail("clean-up", err.Error(), step.what+" yourself")
		}
	}
	if clean {
		t.report.pass("clean-up", "all that the trial made is closed or deleted")
	}
}

func (t *trial) tryLabelledIssue(ctx context.Context) {
	const subject = "labelled issue"
	t.later("delete the label "+t.name, func(ctx context.Context) error { return t.client.DeleteLabel(ctx, t.name) })
	issue, err := t.client.OpenLabelledIssue(ctx, trialTitle, trialBody, t.name)
	if err != nil {
		t.report.failCall(subject, err)
		return
	}
	t.later("close "+issue.URL, func(ctx context.Context) error { return t.client.CloseIssue(ctx, issue.Number) })
	ours := func(e github.IssueEvent) bool { return e.Event == "labeled" && e.Label == t.name }
	var labeller string
	listed, err := await(ctx, func() (bool, error) {
		events, err := t.client.IssueEventsSince(ctx, issue.CreatedAt)
		i := slices.IndexFunc(events, ours)
		if i >= 0 {
			labeller = events[i].Actor.Login
		}
		return i >= 0, err
	})
	switch {
	case err != nil:
		t.report.failCall(subject, err)
	case listed:
		t.report.pass(subject, "an issue that is opened with a label has a labeled event, by %s", labeller)
	default:
		t.report.fail(subject, "GitHub listed no labeled event for "+issue.URL+", which was opened with a label",
			"add the label errand after you open an issue, not as you open it")
	}
}

var attachment = regexp.MustCompile(`(?:!\[[^\]]*\]\(|<img\s[^>]*src=")(https?://[^\s)"]+/assets/[^\s)"]+)`)

func (t *trial) tryImage(ctx context.Context) {
	const subject = "private image"
	issues, err := t.client.IssuesSince(ctx, github.OnlyOpen, time.Now().AddDate(0, -1, 0))
	if err != nil {
		t.report.failCall(subject, err)
		return
	}
	i := slices.IndexFunc(issues, func(issue github.Issue) bool { return attachment.MatchString(issue.Body) })
	if i < 0 || !t.Private {
		t.report.skip(subject, "only a person can attach an image",
			"in a private scratch repository, open an issue with an image pasted into it, and run this again")
		return
	}
	ref := github.ImageRef{URL: attachment.FindStringSubmatch(issues[i].Body)[1], Issue: issues[i].Number}
	if image, err := t.client.DownloadImage(ctx, ref); err != nil {
		t.report.fail(subject, err.Error(), "describe screenshots in words, as the agent will not see them")
	} else {
		t.report.pass(subject, "read %d bytes of %s from #%d", len(image.Data), image.MediaType, ref.Issue)
	}
}

// tryEditHistory looks for what a late label relies on: that GitHub keeps the whole of each text that an issue has had.
func (t *trial) tryEditHistory(ctx context.Context) {
	const subject, looks = "edit history", 10
	issues, err := t.client.IssuesSince(ctx, github.OnlyOpen, time.Now().AddDate(0, -1, 0))
	if err != nil {
		t.report.failCall(subject, err)
		return
	}
	issues = slices.DeleteFunc(issues, func(issue github.Issue) bool { return issue.Author.Bot })
	for _, issue := range issues[:min(len(issues), looks)] {
		first, err := t.client.BodyAt(ctx, issue.NodeID, issue.CreatedAt)
		switch {
		case errors.Is(err, github.ErrNoHistory):
			t.report.warn(subject, "the history of "+issue.URL+" does not lead from its first text to its present one",
				"if an issue is declined because it was edited after its label, ask again")
		case err != nil:
			t.report.failCall(subject, err)
		case first != issue.Body:
			t.report.pass(subject, "the history of #%d leads from its first text to its present one", issue.Number)
		default:
			continue
		}
		return
	}
	t.report.skip(subject, "no recent issue of a person's has been edited", "open an issue, edit its text, and run this again")
}

func (t *trial) tryJobLog(ctx context.Context, commit string) {
	const subject = "job log"
	results, err := t.client.CIResults(ctx, commit)
	if err != nil {
		t.report.failCall(subject, err)
		return
	}
	i := slices.IndexFunc(results, func(r github.CIResult) bool {
		return r.HasLog && (r.Failed() || r.Conclusion == github.Success)
	})
	if i < 0 {
		t.report.skip(subject, "no job of GitHub Actions has run on the head of "+t.DefaultBranch,
			"add any workflow that runs on push, let it finish, and run this again")
	} else if log, err := t.client.JobLog(ctx, results[i].ID, 4096); err != nil {
		t.report.failCall(subject, err)
	} else {
		t.report.pass(subject, "followed the redirect to the log of %s, and read %d bytes", results[i].Name, len(log))
	}
}

// tryTimedOutDelivery looks for what catching up relies on: that the whole log lists a delivery with no answer.
func (t *trial) tryTimedOutDelivery(ctx context.Context) {
	const subject = "timed-out delivery"
	all, err := t.app.RecentAttempts(ctx, false)
	i := slices.IndexFunc(all, func(a github.Attempt) bool {
		return a.StatusCode == 0 || strings.Contains(a.Status, "timed out")
	})
	var failures []github.Attempt
	if i >= 0 {
		failures, err = t.app.RecentAttempts(ctx, true)
	}
	switch {
	case err != nil && !github.IsGone(err):
		t.report.failCall(subject, err)
	case i < 0:
		t.report.skip(subject, "the webhook log has no delivery that went unanswered",
			"with webhooks on, suspend the server (kill -STOP), comment on an issue, wait a minute, and run this again")
	default:
		filter := "leaves it out"
		if slices.Contains(failures, all[i]) {
			filter = "has it too"
		}
		t.report.pass(subject, "the whole log, which Errand reads, has one (%s); status=failure %s", all[i].Status, filter)
	}
}
