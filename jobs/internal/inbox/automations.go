package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/standing"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// maxTitleBytes bounds the title that a prompt gives its job.
const maxTitleBytes = 100

// run is a job that an automation calls for.
type run struct {
	job.Entry
	by      job.Automated
	request job.Request
	inputs  []job.Input
}

// skipped is why an automation does not start where it would have. Maintainers see it in the list of automations.
type skipped string

func (s skipped) Error() string { return string(s) }

func (h *handler) newRun(entry job.Entry, occasion, commit string) run {
	if h.askedByHand() {
		occasion = h.Key
	}
	return run{
		Entry: entry, by: job.Automated{Name: entry.Name, On: entry.On, From: entry.From, Occasion: occasion, Commit: commit},
		inputs: []job.Input{{Kind: job.InputRequest, By: entry.Requester()}},
	}
}

// askedByHand reports whether a person has asked for one run, which goes by no filter and may repeat an earlier one.
func (h *handler) askedByHand() bool { return h.Kind == job.AutomationAsked && h.Sender.Login != "" }

// refresh reads the repository's automations as they are now, since a push that changed them may not have been heard of yet.
func (h *handler) refresh(ctx context.Context) (job.Standing, error) {
	now, err := standing.Reader{Store: h.Store, GitHub: h.GitHub}.Refresh(ctx, h.Place.Repo)
	if now.Repo.ID != 0 {
		h.Place.Repo = now.Repo
	}
	return now, err
}

// mainlineChanged follows a push to the default branch, and a failure of CI on any commit.
func (h *handler) mainlineChanged(ctx context.Context) error {
	known, err := h.Store.Standing(ctx, h.Place.Repo.ID)
	pushed := h.Branch != "" && (known.Branch == h.Branch || known.Commit == "")
	if err != nil || !pushed && (h.Commit == "" || len(known.Active(job.OnCIFailure)) == 0) {
		return err
	}
	now, err := h.refresh(ctx)
	if err != nil || pushed {
		return err
	}
	return h.ciFailed(ctx, now)
}

// automationAsked starts one automation now, for its schedule or for a person.
func (h *handler) automationAsked(ctx context.Context) error {
	now, err := h.refresh(ctx)
	entry := now.Entry(h.Automation)
	switch {
	case entry == nil, entry.PausedBy != "" && !h.askedByHand():
		return err
	case h.Place.Number != 0:
		return h.consider(ctx, []job.Entry{*entry})
	case entry.On == job.OnCIFailure:
		return h.noteSkip(ctx, *entry, h.repairMainline(ctx, now, *entry))
	}
	one := h.newRun(*entry, h.Key, "")
	if had, err := h.hasRun(ctx, one); had || err != nil {
		return err
	}
	if err := h.checkHeard(ctx, *entry); err != nil {
		return h.noteSkip(ctx, *entry, err)
	}
	title, _, _ := strings.Cut(entry.Prompt, "\n")
	one.request = standingRequest(*entry, plaintext.ClipEnd(strings.TrimSuffix(title, "."), maxTitleBytes))
	return h.noteSkip(ctx, *entry, h.automate(ctx, one))
}

// checkHeard keeps a schedule whose result is an issue from opening another before people have closed the last.
func (h *handler) checkHeard(ctx context.Context, entry job.Entry) error {
	number, err := h.Store.LastIssue(ctx, h.Place.Repo.ID, entry.Name)
	if number == 0 || entry.Do.Changes() || h.askedByHand() {
		return err
	}
	issue, err := h.repo.Issue(ctx, number)
	if issue.Open {
		return skipped(fmt.Sprintf("its last issue, #%d, was still open", number))
	} else if github.IsSurelyGone(err) {
		return nil
	}
	return err
}

// standingRequest is that of a job which is about no issue. Its words are the default branch's, and so maintainers'.
func standingRequest(entry job.Entry, title string) job.Request {
	return job.Request{Title: title, Standing: true, Issue: job.Remark{Author: entry.Requester(), Trusted: true, Text: entry.Prompt}}
}

// hasRun reports whether an occasion has had its job. One whose job gave way to a push or a close is owed another if that is undone.
func (h *handler) hasRun(ctx context.Context, one run) (bool, error) {
	runs, err := h.Store.RunsFor(ctx, h.Place.Repo.ID, one.Name, one.by.Occasion)
	return slices.ContainsFunc(runs, func(run *job.Job) bool {
		isOwed := run.Stop != nil && (run.Stop.Reason == job.Superseded && run.Stop.By == "" || run.Stop.Reason == job.PullClosed)
		return !isOwed
	}), err
}

// automate starts a job, unless that would pass a cap. All of an occasion's reports come by one lane, so none overtakes this.
func (h *handler) automate(ctx context.Context, one run) error {
	if one.Do.Changes() {
		proposed, err := h.unmergedPulls(ctx)
		if err != nil {
			return err
		}
		one.inputs = append(one.inputs, proposed...)
	}
	one.request.Requester = one.Requester()
	one.request.Automation = one.Name
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		now, err := tx.Standing(h.Place.Repo)
		entry := now.Entry(one.Name)
		if entry == nil || entry.PausedBy != "" && !h.askedByHand() {
			return err
		}
		if err := h.checkRoom(tx, now, one); err != nil {
			return err
		}
		record, err := h.threadFor(tx, one)
		if err != nil {
			return err
		}
		if err := h.startOn(record, one); err != nil {
			return err
		}
		entry.Skipped = ""
		return errors.Join(tx.SaveStanding(now), tx.Save(record))
	})
}

func (h *handler) checkRoom(tx *store.Tx, now job.Standing, one run) error {
	held, err := tx.InHand(now.Repo.ID, one.Name)
	switch {
	case err != nil:
		return err
	case one.Do.Changes() && now.Repo.PullsOff:
		return skipped("pull requests are switched off")
	case h.Place.Number == 0 && held.Live > 0:
		return skipped("its last job had not ended")
	case h.Place.Number == 0 && one.On == job.OnCIFailure && held.Open > 0:
		return skipped("its last repair was still open")
	case one.Do.Changes() && held.Unreviewed >= now.MaxOpen:
		return skipped(fmt.Sprintf("max_open_pull_requests is %d, with %d unreviewed or under way", now.MaxOpen, held.Unreviewed))
	}
	return nil
}

// threadFor returns the thread at the activity's place, where people can answer the job. A check needs no answer, and has
// a thread of its own, so that it and people's work never wait for each other.
func (h *handler) threadFor(tx *store.Tx, one run) (*job.Record, error) {
	fresh := job.NewThread(h.Place, time.Now().UTC())
	fresh.Thread.Detached = one.Do.Spec().ChecksOnly
	if fresh.Thread.Detached || h.Place.Number == 0 {
		return fresh, nil
	}
	record, err := tx.At(h.Place)
	if errors.Is(err, store.ErrNotFound) {
		return fresh, nil
	}
	return record, err
}

// startOn starts the job, or has the activity handled again once the thread is free. It never displaces people's work.
func (h *handler) startOn(record *job.Record, one run) error {
	switch {
	case h.stopping(record):
		return job.ErrStopping
	case record.Live():
		isSame := func(said job.Activity) bool {
			return said.Kind == h.Kind && said.Label == h.Label && said.Automation == h.Automation
		}
		if !slices.ContainsFunc(record.Job.PutOff, isSame) && !record.PutOff(h.Activity) {
			return skipped(fmt.Sprintf("another job was at work on #%d", h.Place.Number))
		}
		return nil
	case one.Do.Spec().Reproduces && record.Thread.Reproduction != nil && !h.askedByHand():
		return skipped(fmt.Sprintf("#%d had been reproduced already", h.Place.Number))
	case record.Job != nil && (record.Interrupted() || record.Thread.Shelved != nil || slices.ContainsFunc(record.Thread.Targets, job.Target.HasOpenPull)):
		return skipped(fmt.Sprintf("Errand already had a change for #%d", h.Place.Number))
	}
	record.Thread.NoteOutsiders(record.Thread.Steerers()...)
	record.Thread.Request = one.request
	record.Thread.Profile = ""
	order := job.Order{Kind: one.Do, Cause: job.ByAutomation, Requester: one.Requester(), Automation: &one.by, Place: h.Place}
	if one.Do.HasAgent() {
		order.Inputs = one.inputs
	}
	if err := record.Start(order); err != nil {
		return err
	}
	if h.askedByHand() {
		record.Audit(h.Sender.Login, "ran by hand", one.Name)
	}
	return nil
}

// noteSkip keeps the reason for which an automation did not start, and passes any other error on.
func (h *handler) noteSkip(ctx context.Context, entry job.Entry, cause error) error {
	why, ok := errors.AsType[skipped](cause)
	if !ok {
		return cause
	}
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		_, err := standing.Change(tx, h.Place.Repo, entry.Name, func(now *job.Entry) error {
			if now.Skipped == string(why) {
				return nil
			}
			now.Skipped = string(why)
			return tx.AuditAction(entry.Requester(), "automation skipped", fmt.Sprintf("on %s: %s", h.Place, why))
		})
		return err
	})
}

// unmergedPulls tells an agent what Errand has proposed lately to no avail, or is still proposing.
func (h *handler) unmergedPulls(ctx context.Context) ([]job.Input, error) {
	pulls, err := h.repo.RecentPulls(ctx)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, pull := range pulls {
		own, err := h.repo.IsApp(ctx, pull.Author)
		if err != nil {
			return nil, err
		}
		if own && !pull.Merged {
			lines = append(lines, fmt.Sprintf("#%d (%s): %s", pull.Number, map[bool]string{true: "open", false: "closed"}[pull.Open], pull.Title))
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	return []job.Input{{Kind: job.InputProposed, Text: strings.Join(lines, "\n")}}, nil
}

// cancelRuns stops those of the automations' live jobs at the activity's place that are no longer wanted.
func (h *handler) cancelRuns(ctx context.Context, reason job.Reason, unwanted func(*job.Job) bool) error {
	runs, err := h.Store.LiveRunsAt(ctx, h.Place)
	for _, run := range runs {
		if err == nil && unwanted(run) {
			_, err = h.Store.Update(ctx, run.ID, func(r *job.Record) error { return tryCancel(r, job.Stop{Reason: reason}) })
		}
	}
	return err
}

// makeWay stops an automation's job that stands in the way of the sender's request, which is handled once it has ended.
func (h *handler) makeWay(ctx context.Context, record *job.Record) error {
	_, err := h.Store.Update(ctx, record.Job.ID, func(r *job.Record) error {
		return tryCancel(r, job.Stop{Reason: job.Superseded, By: h.Sender.Login})
	})
	if err != nil {
		return err
	}
	return job.ErrStopping
}

// noteReviewed frees the place that a pull request takes among the automations' unreviewed ones.
func (h *handler) noteReviewed(ctx context.Context) error {
	if awaits, err := h.Store.AwaitsReview(ctx, h.Place); !awaits {
		return err
	}
	if can, err := h.canWrite(ctx, h.Sender.Login); !can {
		return err
	}
	return h.Store.Do(ctx, func(tx *store.Tx) error { return tx.NoteReviewed(h.Place) })
}
