package inbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// sameLabelling is how far apart GitHub's accounts of one labelling may be: "opened", "labeled" and the issue's
// events each carry a time of their own.
const sameLabelling = 5 * time.Second

var errLabelUnseen = errors.New("GitHub shows the issue as it was before the label")

// askedKind reports whether any of the labels asks for work, and the first kind that one names.
func askedKind(labels []string) (kind job.Kind, asked bool) {
	for _, label := range labels {
		named, asks := job.ParseLabel(label)
		kind, asked = cmp.Or(kind, named), asked || asks
	}
	return kind, asked
}

func (h *handler) labelled(ctx context.Context) error {
	h.addressed = true
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	named, _ := job.ParseLabel(h.Label)
	switch {
	case record == nil:
	case !h.At.After(record.Thread.Labelled.Add(sameLabelling)):
		return nil
	case h.stopping(record):
		return job.ErrStopping
	case record.Job.GivesWay(false):
	case record.Live() && (named == "" || named == record.Job.Kind):
		// The live job is what the label asks for, and a second report of this labelling must not start another.
		return h.commit(ctx, func(r *job.Record) error { r.Thread.Labelled = h.At; return nil })
	}
	if err := h.authorise(ctx, command.ToSubmit); err != nil {
		return err
	}
	issue, err := h.repo.Issue(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	labelled, asked := askedKind(issue.Labels)
	if !asked && issue.UpdatedAt.Before(h.At) && h.mail.Attempts < retry.LagAttempts {
		return &store.Later{At: time.Now().Add(retry.Pause(h.mail.Attempts)), Err: errLabelUnseen}
	}
	if !asked {
		return nil // taken off again since
	}
	if record != nil && record.Job.GivesWay(false) {
		return h.makeWay(ctx, record)
	}
	return h.start(ctx, issue, record, cmp.Or(named, labelled), intake.Command{})
}

func (h *handler) unlabelled(ctx context.Context) error {
	record, err := h.thread(ctx)
	if record == nil {
		return err
	}
	h.addressed = record.Live() // then it is a request to stop
	issue, err := h.repo.Issue(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	return h.commit(ctx, func(record *job.Record) error {
		if !h.At.Before(record.Thread.Labelled) {
			record.Thread.Labelled = time.Time{}
		}
		if _, asked := askedKind(issue.Labels); asked {
			return nil
		}
		return h.stop(record, job.LabelRemoved)
	})
}

func (h *handler) closed(ctx context.Context) error {
	if err := h.noteEnding(ctx); err != nil {
		return err
	}
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	runs, err := h.Store.LiveRunsAt(ctx, h.Place)
	if record == nil && len(runs) == 0 {
		return err
	}
	if issue, err := h.repo.Issue(ctx, h.Place.Number); err == nil && issue.Open {
		return nil // reopened since
	} else if err != nil && !github.IsSurelyGone(err) {
		return err
	}
	// A check has a thread of its own.
	if err := h.cancelRuns(ctx, job.PullClosed, (*job.Job).OnlyInCheckRun); err != nil || record == nil {
		return err
	}
	return h.commit(ctx, h.close)
}

// close notes that the activity's place is closed, and stops the job that was working for it.
func (h *handler) close(record *job.Record) error {
	i := record.Thread.TargetAt(h.Place)
	if i < 0 && h.Place.Pull {
		return h.stop(record, job.PullClosed)
	} else if i < 0 {
		return h.stop(record, job.IssueClosed)
	}
	record.Thread.Targets[i].PullRequest.Closed = true
	if record.Job.Place.Key() != h.Place.Key() {
		return nil // the job finds out before it pushes there
	}
	return h.stop(record, job.PullClosed)
}

// stop cancels the thread's job, if it is one that can still be stopped.
func (h *handler) stop(record *job.Record, reason job.Reason) error {
	return tryCancel(record, job.Stop{Reason: reason, By: h.Sender.Login})
}

func tryCancel(record *job.Record, stop job.Stop) error {
	err := record.Cancel(stop)
	if errors.Is(err, job.ErrEnded) || errors.Is(err, job.ErrPublishing) {
		return nil
	}
	return err
}
