package inbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// mergeLooks is how often to ask while GitHub is still working out whether a pull request merges.
	mergeLooks = 6
	// pusherLooks is how often to ask again while GitHub does not list a push.
	pusherLooks = 2
	// headLooks is how often to ask again while GitHub shows the head from before a push that it has told of.
	headLooks = 5
)

// repoChanged passes a hint about a commit or a branch on to the pull requests that it concerns.
func (h *handler) repoChanged(ctx context.Context) error {
	records, err := h.Store.WithOpenPulls(ctx, h.Place.Repo.ID)
	if err != nil {
		return err
	}
	var looks []job.Activity
	for _, record := range records {
		for _, target := range record.Thread.Targets {
			place, ok := target.Place()
			if ok && target.Repo.ID == h.Place.Repo.ID && (target.Head == h.Commit || target.Base == h.Branch) {
				looks = append(looks, job.Activity{Key: h.Key + " " + place.Key(), Kind: job.PullChanged, Place: place})
			}
		}
	}
	return h.Store.Do(ctx, func(tx *store.Tx) error { return tx.Receive(looks...) })
}

// pullChanged looks at one of Errand's pull requests, and starts what its state calls for.
func (h *handler) pullChanged(ctx context.Context) error {
	record, err := h.thread(ctx)
	if record == nil || record.Thread.TargetAt(h.Place) < 0 {
		return err
	}
	target := record.Thread.Targets[record.Thread.TargetAt(h.Place)]
	pull, err := h.repo.Pull(ctx, h.Place.Number)
	if github.IsSurelyGone(err) || (err == nil && !pull.Open) {
		if err := h.noteEnding(ctx); err != nil {
			return err
		}
		return h.commit(ctx, h.close)
	} else if err != nil {
		return err
	}
	var failures []failure
	if pull.Head.SHA == target.Head && record.Job.State == job.Succeeded {
		// CI usually tests a merge with the branch's tip, so a failure on either commit is not this change's.
		failures, err = h.failuresOf(ctx, pull.Head.SHA, target.Handled, target.MergeBase, pull.Base.SHA)
		if err != nil {
			return err
		}
	}
	var pushed push
	if pull.Head.SHA != target.Head && !slices.Contains(target.Handled, "check "+pull.Head.SHA) {
		pushed, err = h.whoPushed(ctx, pull)
		if err != nil {
			return err
		}
	}
	return h.commit(ctx, func(r *job.Record) error {
		i := r.Thread.TargetAt(h.Place)
		if i < 0 {
			return nil
		}
		now := &r.Thread.Targets[i]
		now.PullRequest.Closed = false
		if !r.Live() {
			now.Base = pull.Base.Name
		}
		h.leaveToPeople(r, now, failures)
		switch {
		case h.headLags(now, pull.Head.SHA):
			h.lookAgain(r)
		case pull.Head.SHA != now.Head:
			return h.pushedTo(r, now, pull.Head.SHA, pushed)
		case r.Live():
			// The pull request is looked at again when the job ends.
		case r.Job.ID != record.Job.ID || record.Live():
			h.lookAgain(r) // what was read is out of date
		case r.Job.State != job.Succeeded, r.Thread.Shelved != nil:
			// After a failure or a cancellation, the next move is a person's.
		case pull.Mergeable == github.MergeConflict && now.Once("conflict "+pull.Head.SHA):
			return h.repair(r, job.ByConflict, nil)
		case slices.ContainsFunc(failures, func(f failure) bool { return !f.pullOnly }):
			return h.repairCI(r, now, failures)
		case pull.Mergeable == github.MergeUnknown:
			h.lookAgain(r)
		}
		return nil
	})
}

// headLags reports whether a head that was read may be older than the one that the activity tells of.
func (h *handler) headLags(target *job.Target, read string) bool {
	if h.Commit == "" || h.Commit == read || h.Tries >= headLooks {
		return false
	}
	seen := func(commit string) bool { return slices.Contains(target.Handled, "push "+commit) }
	return (read == target.Head || seen(read)) && (h.Commit == target.Head || !seen(h.Commit))
}

func (h *handler) lookAgain(r *job.Record) {
	if h.Tries < mergeLooks {
		r.Activities = append(r.Activities, job.Activity{
			Key: h.Key + "+", Kind: job.PullChanged, Place: h.Place, Sender: h.Sender, Commit: h.Commit,
			Tries: h.Tries + 1, Due: time.Now().Add(retry.Pause(h.Tries + 1)),
		})
	}
}

// push is who moved a branch. It is zero when GitHub does not say.
type push struct {
	by       string
	canWrite bool
}

func (h *handler) whoPushed(ctx context.Context, pull github.Pull) (push, error) {
	sender := h.Sender
	if h.Commit != pull.Head.SHA {
		user, err := h.repo.Pusher(ctx, pull.Head.Name, pull.Head.SHA)
		if _, passes := github.Retry(err); passes {
			return push{}, err
		}
		sender = user.Sender()
	}
	if sender.Bot {
		return push{by: sender.Login}, nil
	}
	can, err := h.canWrite(ctx, sender.Login)
	return push{sender.Login, can}, err
}

// pushedTo says that the proof does not cover a head that someone else pushed, and has a maintainer's push checked.
// Where GitHub never says who pushed, the check runs on the authority of the last requester; it calls no model and
// changes no branch.
func (h *handler) pushedTo(r *job.Record, target *job.Target, head string, pushed push) error {
	if target.Once("push " + head) {
		r.Effects = append(r.Effects, job.Effect{
			Key: fmt.Sprintf("stale %s %s", h.Place.Key(), head), Kind: job.MarkStale, Place: h.Place, JobID: r.Job.ID, Commit: head,
		})
	}
	switch {
	case r.Live(), slices.Contains(target.Handled, "check "+head):
		return nil
	case pushed.by == "" && h.Tries < pusherLooks:
		h.lookAgain(r)
		return nil
	}
	target.Once("check " + head)
	if pushed.by != "" && !pushed.canWrite {
		return nil
	}
	if pushed.by == "" {
		return r.Start(r.Job.FollowOnOrder(job.CheckOnly, job.ByPush, h.Place))
	}
	return r.Start(job.Order{Kind: job.CheckOnly, Cause: job.ByPush, Requester: pushed.by, Place: h.Place})
}

// repair starts an automatic round for the last requester, or says that there have been enough of them.
func (h *handler) repair(r *job.Record, cause job.Cause, inputs []job.Input) error {
	if r.Thread.AutoRounds >= h.AutomaticRounds {
		notice := job.Notice{Topic: job.AboutRoundsSpent, To: r.Job.Requester, Subject: string(cause)}
		r.Effects = append(r.Effects, notice.Effect(fmt.Sprintf("rounds %s %s", r.Job.ID, cause), h.Place))
		return nil
	}
	order := r.Job.FollowOnOrder(r.Thread.Kind, cause, h.Place)
	order.Inputs = inputs
	return r.Start(order)
}

// hasClosedPull reports whether a stopped job's work may have nowhere to go, so that a new request must start afresh.
func hasClosedPull(thread *job.Thread) bool {
	return slices.ContainsFunc(thread.Targets, func(t job.Target) bool { return t.PullRequest != nil && t.PullRequest.Closed })
}
