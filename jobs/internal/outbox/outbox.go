// Package outbox makes the writes to GitHub that changes of state have called for.
//
// A transition stores each [job.Effect] in the transaction that changes the job, in the lane of the job's thread. The
// outbox makes a lane's effects in order, so a reaction comes before the status, and a diff before the request to
// approve it. It guarantees that:
//
//   - Each write is safe to repeat, because a crash can fall between making one and noting that it was made. Comments,
//     reviews and pull requests carry a key, and are looked for before they are posted.
//   - An error that may pass holds the lane up and is tried again. A write that a job can do without, such as a label,
//     is dropped after a few tries. A notice that cannot be posted gives way to one that says so.
//   - Edits that only show a running job's progress are paced, and never hold the lane up.
//   - Nothing is said about a proof that has not just been verified.
//   - A job ends only when its results are on GitHub, or when it has failed with the reason that they are not.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// bestEffortAttempts bounds how long a reaction, a label or a status edit may hold up what comes after it.
const bestEffortAttempts = 4

// Outbox handles the store's outbox lanes.
type Outbox struct {
	Store  *store.Store
	Blobs  blob.Store
	GitHub *github.App
	// Keys verify each proof before anything is said about it. Its key may have been rotated out since it was signed.
	Keys      func() ([]proof.PublicKey, error)
	Log       *slog.Logger
	Dashboard Dashboard

	pace pace
}

// Drain makes a lane's effects in order.
func (o *Outbox) Drain(ctx context.Context, lane string) (time.Time, error) {
	return o.Store.DrainOutbox(ctx, lane, func(mail store.Mail[job.Effect]) error { return o.handle(ctx, mail) })
}

// handle makes one effect, and says whether it is to be tried again.
func (o *Outbox) handle(ctx context.Context, mail store.Mail[job.Effect]) error {
	effect := mail.Content
	err := o.apply(ctx, effect, mail.Attempts)
	givenUp, result := retry.Mail(err, mail.Attempts)
	if !givenUp {
		if result != nil && ctx.Err() == nil {
			o.Log.Warn("a write to GitHub will be tried again", "effect", effect.Key, "error", err)
		}
		return result
	}
	o.Log.Warn("gave up on a write to GitHub", "effect", effect.Key, "place", effect.Place.String(), "error", err)
	if effect.Kind == job.PostNotice && effect.Withdraws == "" {
		return o.sayLess(ctx, effect, err)
	}
	if effect.Kind != job.PublishWork {
		return nil
	}
	stop := job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}
	if !retry.FromGitHub(err) {
		stop = job.Stop{Reason: job.Internal, Detail: "The results could not be posted; the server's log says why."}
	}
	return o.finish(ctx, effect.JobID, func(record *job.Record) error { return record.End(stop) })
}

// sayLess puts a few plain words in the place of a notice that could not be written, or whose text GitHub refused.
func (o *Outbox) sayLess(ctx context.Context, failed job.Effect, cause error) error {
	if failed.Notice.Topic == job.AboutUnposted || failed.Place.Number == 0 || retry.FromGitHub(cause) && !errors.Is(cause, github.ErrRejected) {
		return nil // no other comment would fare better
	}
	plain := job.Notice{Topic: job.AboutUnposted, To: failed.Notice.To, Subject: failed.JobID}
	return o.Store.Do(ctx, func(tx *store.Tx) error {
		return tx.Send(failed.Place, plain.Effect(failed.Key+" unposted", failed.Place))
	})
}

func (o *Outbox) apply(ctx context.Context, effect job.Effect, attempts int) error {
	d := &delivery{Outbox: o, effect: effect, repo: o.GitHub.For(effect.Place.Repo), attempts: attempts}
	if effect.JobID != "" {
		var err error
		d.Record, err = o.Store.Job(ctx, effect.JobID)
		if err != nil {
			return err
		}
	}
	if effect.Place.Number == 0 && d.Record != nil { // It may have got an issue since.
		d.effect.Place.Number = d.Job.Place.Number
	}
	switch effect.Kind {
	case job.React:
		return d.bestEffort(d.react(ctx))
	case job.ShowStatus:
		return d.showStatus(ctx)
	case job.PostNotice:
		if effect.Withdraws != "" {
			return d.withdrawNotice(ctx)
		}
		return d.postNotice(ctx)
	case job.PublishWork:
		return d.returnToWorker(ctx, d.publish(ctx))
	case job.MarkStale:
		return d.markStale(ctx)
	case job.PassGroup:
		return d.passGroup(ctx)
	case job.OpenIssue:
		return d.openIssue(ctx)
	}
	return fmt.Errorf("unknown effect %q", effect.Kind)
}

// finish ends a job that was left to the outbox, unless an earlier attempt has.
func (o *Outbox) finish(ctx context.Context, jobID string, end func(*job.Record) error) error {
	_, err := o.Store.Update(ctx, jobID, end)
	if errors.Is(err, job.ErrEnded) || errors.Is(err, job.ErrNotRunning) {
		return nil
	}
	return err
}

// delivery is the making of one effect.
type delivery struct {
	*Outbox
	// Record is nil for an effect that concerns no job.
	*job.Record
	effect   job.Effect
	repo     *github.Repo
	attempts int
}

// bestEffort drops the error of a write that the job can do without, unless trying again soon may help.
func (d *delivery) bestEffort(err error) error {
	if _, passes := github.Retry(err); err == nil || errors.Is(err, github.ErrRateLimited) ||
		errors.Is(err, github.ErrSuspended) || (passes && d.attempts < bestEffortAttempts) {
		return err
	}
	d.Log.Warn("went on without a write to GitHub", "effect", d.effect.Key, "error", err)
	return nil
}

func (d *delivery) update(ctx context.Context, change func(*job.Record)) error {
	updated, err := d.Store.Update(ctx, d.Job.ID, func(record *job.Record) error { change(record); return nil })
	if err == nil {
		d.Record = updated
	}
	return err
}

func (d *delivery) react(ctx context.Context) error {
	return d.repo.React(ctx, d.effect.Place.Number, d.effect.Comment)
}

func (d *delivery) postNotice(ctx context.Context) error {
	notice := *d.effect.Notice
	// Only a wait that is still on is worth an issue of its own.
	if d.effect.Place.Number == 0 && (notice.Wait == nil || d.Job.Wait == nil || d.Job.Wait.Key != notice.Wait.Key) {
		return nil
	}
	if err := d.findPlace(ctx); err != nil {
		return err
	}
	shown := d.Record
	if notice.Wait != nil || notice.Stop != nil {
		shown = d.Keeping(func(key string) bool { return blob.Missing(ctx, d.Blobs, key) })
	}
	render := message.Notice
	if notice.Topic == job.AboutStatus {
		progress, err := d.progress(ctx)
		if err != nil {
			return err
		}
		render = progress.Notice
	}
	body, err := render(notice, shown)
	if err != nil {
		return err
	}
	var comment github.Comment
	err = d.postHeldDiff(ctx, notice.Wait)
	if err == nil {
		comment, err = d.repo.EnsureComment(ctx, d.effect.Place.Number, d.effect.Key, body)
	}
	if errors.Is(err, github.ErrLocked) && notice.Wait != nil && d.Job.Wait != nil && d.Job.Wait.Key == notice.Wait.Key {
		// Nobody can answer what they have not seen, so it is offered until the lock is lifted or the wait ends.
		locked := fmt.Errorf("%s is locked", d.effect.Place)
		return &store.Later{At: time.Now().Add(retry.Pause(d.attempts)), Err: locked}
	}
	if err != nil || notice.Wait == nil {
		return err
	}
	return d.update(ctx, func(record *job.Record) {
		record.Announced(notice.Wait.Key, comment.ID)
		if comment.CreatedAt.Before(notice.Wait.Since.Truncate(time.Second)) {
			// GitHub's clock is behind ours, so a reply that came before this id was known was taken for an old comment.
			record.Activities = append(record.Activities, job.Activity{
				Key: "replies " + d.effect.Key, Kind: job.WaitResumed, Place: d.effect.Place, Wait: notice.Wait.Key,
			})
		}
	})
}

func (d *delivery) withdrawNotice(ctx context.Context) error {
	if d.effect.Place.Number == 0 {
		return nil
	}
	body, err := message.Withdrawn(*d.effect.Notice, d.Record)
	if err != nil {
		return err
	}
	_, err = d.repo.UpsertComment(ctx, d.effect.Place.Number, d.effect.Withdraws, body, 0)
	return err
}
