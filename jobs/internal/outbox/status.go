package outbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

// Dashboard is where people can read a job's log.
type Dashboard struct {
	URL string
	// Internal is set for an address on the operator's own network, which a public repository must not show.
	Internal bool
}

func (d *delivery) progress(ctx context.Context) (progress message.Progress, err error) {
	progress.Now = time.Now()
	if d.Dashboard.URL != "" && (!d.Dashboard.Internal || !d.effect.Place.Repo.Public()) {
		progress.Log = d.Dashboard.URL + "/jobs/" + d.Job.ID + "/log"
	}
	progress.Usage, err = d.Store.Ledger(d.Job).JobUsage(ctx)
	return progress, err
}

// statusText is a status comment. Its digest starts with its gist, which stays the same while only the progress changes.
type statusText struct{ body, gist, digest string }

func (d *delivery) statusText(ctx context.Context) (text statusText, err error) {
	progress, err := d.progress(ctx)
	if err != nil {
		return text, err
	}
	bare, err := message.Status(d.Record)
	if err != nil {
		return text, err
	}
	text.body, err = progress.Notice(job.Notice{Topic: job.AboutStatus}, d.Record)
	text.gist = fmt.Sprintf("%.8x", sha256.Sum256([]byte(bare)))
	text.digest = fmt.Sprintf("%s %.8x", text.gist, sha256.Sum256([]byte(text.body)))
	return text, err
}

// showStatus shows the job as it is now, not as it was when the effect was stored, so a backlog costs one edit.
func (d *delivery) showStatus(ctx context.Context) error {
	switch {
	case d.Job.OnlyInCheckRun() && d.Job.Cause == job.ByAutomation:
		return d.showInCheckRun(ctx)
	case d.Job.OnlyInCheckRun(), d.effect.Place.Number == 0:
		return nil
	}
	text, err := d.statusText(ctx)
	if err != nil {
		return err
	}
	d.pace.watch(d.Record, time.Now())
	switch {
	case text.digest == d.Job.StatusShown:
	case d.Job.State != job.Running || !strings.HasPrefix(d.Job.StatusShown, text.gist):
		// On a locked issue, the label is all that people have to go by.
		if err := d.writeStatus(ctx, text); err != nil && !errors.Is(err, github.ErrLocked) {
			return err
		}
	case d.pace.admit(d.Job.ID, time.Now()):
		if err := d.writeStatus(ctx, text); err != nil {
			d.Log.Warn("a job's progress will be shown later", "job", d.Job.ID, "error", err)
		}
	}
	return d.showLabel(ctx)
}

func (d *delivery) writeStatus(ctx context.Context, text statusText) error {
	comment, err := d.repo.UpsertComment(ctx, d.effect.Place.Number, d.Job.ID+"-status", text.body, d.Job.StatusComment)
	if err != nil {
		return err
	}
	d.pace.edited(d.Job.ID, time.Now())
	return d.update(ctx, func(record *job.Record) {
		record.Job.StatusComment = comment.ID
		record.Job.StatusShown = text.digest
	})
}

// showLabel leaves the thread's label unknown while it is being changed. After a crash or a lost reply it is then set
// again, and GitHub's answer tells which others to take off.
func (d *delivery) showLabel(ctx context.Context) error {
	if d.Thread.Origin.Number == 0 {
		return nil
	}
	shown, wanted := d.Thread.StateLabel, d.Job.State.Label()
	if latest, err := d.Store.Latest(ctx, d.Record); err != nil || !latest || (shown == wanted && shown != "") {
		return err
	}
	note := func(label string) error {
		if d.Thread.StateLabel == label {
			return nil
		}
		return d.update(ctx, func(record *job.Record) { record.Thread.StateLabel = label })
	}
	if err := note(""); err != nil {
		return err
	}
	if err := d.GitHub.For(d.Thread.Origin.Repo).SwitchLabel(ctx, d.Thread.Origin.Number, wanted, stateLabels); err != nil {
		return d.bestEffort(err)
	}
	return note(wanted)
}

var stateLabels = []string{job.Running.Label(), job.Waiting.Label(), job.Succeeded.Label(), job.Failed.Label()}
