package inbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Expire handles a job's deadline lane. It first fetches the replies written before the deadline, whose events may
// be late or lost, so that the inbox takes them before it takes the deadline.
func (in *Inbox) Expire(ctx context.Context, jobID string) (time.Time, error) {
	record, err := in.Store.Job(ctx, jobID)
	if err != nil {
		return time.Time{}, err
	}
	wait := record.Job.Wait
	if wait == nil || wait.Deadline.IsZero() {
		return time.Time{}, nil
	}
	if time.Now().Before(wait.Deadline) {
		return wait.Deadline, nil
	}
	var activities []job.Activity
	for _, place := range record.Thread.Places() {
		replies, err := in.replies(ctx, place, wait)
		_, result := retry.Mail(err, 8)
		if later, ok := errors.AsType[*store.Later](result); ok {
			return later.At, nil
		} else if result != nil {
			return time.Time{}, result
		}
		if github.IsGone(err) {
			replies = []job.Activity{{Key: "gone " + wait.Key + " " + place.Key(), Kind: job.Closed, Place: place}}
		}
		activities = append(activities, slices.DeleteFunc(replies, func(a job.Activity) bool { return a.At.After(wait.Deadline) })...)
	}
	if wait.Unseen() {
		return in.putOff(ctx, jobID, activities)
	}
	places := record.Thread.Places()
	if len(places) == 0 { // so no reply can come first
		_, err := in.Store.Update(ctx, jobID, func(r *job.Record) error { return expire(r, wait.Key) })
		return time.Time{}, err
	}
	activities = append(activities, deadlineAt(places[0], wait.Key))
	return time.Time{}, in.Store.Do(ctx, func(tx *store.Tx) error { return tx.Receive(activities...) })
}

// putOff moves on the deadline of a question that is yet to be posted, and returns the new one.
func (in *Inbox) putOff(ctx context.Context, jobID string, activities []job.Activity) (time.Time, error) {
	var deadline time.Time
	_, err := in.Store.Update(ctx, jobID, func(r *job.Record) error {
		r.Activities = activities
		if wait := r.Job.Wait; wait != nil {
			if wait.Unseen() {
				wait.Deadline = r.Now.Add(wait.Timeout)
			}
			deadline = wait.Deadline
		}
		return nil
	})
	return deadline, err
}

func deadlineAt(place job.Place, wait string) job.Activity {
	return job.Activity{Key: "deadline " + wait + " " + place.Key(), Kind: job.DeadlinePassed, Place: place, Wait: wait}
}

// replies returns what people have written at a place during a wait.
func (in *Inbox) replies(ctx context.Context, place job.Place, wait *job.Wait) ([]job.Activity, error) {
	comments, err := in.GitHub.For(place.Repo).Comments(ctx, place.Number)
	var replies []job.Activity
	for _, comment := range comments {
		if !comment.Author.Bot && wait.Follows(comment.ID, comment.CreatedAt) {
			replies = append(replies, comment.Activity(place))
		}
	}
	return replies, err
}

// deadlinePassed resumes a job that is still in the same wait. The runner checks the requester's authority again.
// Each of the thread's places has a lane of its own, so the deadline queues behind the replies in each in turn.
func (h *handler) deadlinePassed(ctx context.Context) error {
	return h.commit(ctx, func(r *job.Record) error {
		if r.Job == nil || r.Job.Wait == nil || r.Job.Wait.Key != h.Wait {
			return nil
		}
		places := r.Thread.Places()
		if next := slices.IndexFunc(places, func(p job.Place) bool { return p.Key() == h.Place.Key() }) + 1; next < len(places) {
			r.Activities = append(r.Activities, deadlineAt(places[next], h.Wait))
			return nil
		}
		return expire(r, h.Wait)
	})
}

func expire(r *job.Record, wait string) error {
	switch {
	case r.Job.Wait == nil || r.Job.Wait.Key != wait:
		return nil
	case r.Job.WaitingFor(job.ForAnswer):
		return r.Assume("")
	}
	return r.Proceed("")
}

// waitResumed takes the next reply that came while the agent was reading one that answered nothing. It was passed
// over then, because the job was not waiting.
func (h *handler) waitResumed(ctx context.Context) error {
	record, err := h.thread(ctx)
	if record == nil || !record.Job.WaitingFor(job.ForAnswer) || record.Job.Wait.Key != h.Wait {
		return err
	}
	replies, err := h.replies(ctx, h.Place, record.Job.Wait)
	if err != nil {
		return err
	}
	// A command was obeyed when it came. The rest are handled here and now, ahead of a deadline that may be due.
	for _, reply := range replies {
		if err := h.learnName(ctx, reply.Text); err != nil {
			return err
		}
		if _, isCommand := intake.ParseCommand(reply.Text, h.name); isCommand {
			continue
		}
		h.Activity = reply
		if err := h.commented(ctx); err != nil {
			return err
		}
	}
	return nil
}
