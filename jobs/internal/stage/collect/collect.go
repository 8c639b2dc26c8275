// Package collect is the stage that turns the agent's files into the commits to publish, and vets them.
//
// No commit gets past it with an unresolved conflict, a protected path, a secret, or more than the limits allow. It runs
// on the server and reads only git objects, so nothing that the agent wrote is executed.
package collect

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/commitmsg"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stray"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Stage collects the work.
type Stage struct{}

// Run turns the agent's work into the commits to publish. What may not leave the server, and what would be left
// out, goes back to the agent, all in one round.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	works := slices.Clone(r.Job.Work)
	var faults, strayFaults []job.Stop
	told := make([]job.Strays, len(works))
	for i := range works {
		work := &works[i]
		told[i] = work.Strays
		if work.Pushed != "" {
			continue
		}
		found, err := collectWork(ctx, r, work)
		if err != nil {
			return job.Result{}, err
		}
		strays, after := work.Strays.Tell()
		told[i] = after
		faults = append(faults, placed(r, *work, found)...)
		strayFaults = append(strayFaults, placed(r, *work, strays)...)
	}
	if len(faults) > 0 || (len(strayFaults) > 0 && r.MayRepair()) {
		return refuse(ctx, r, works, told, append(faults, strayFaults...))
	}
	for i := range works {
		work := &works[i]
		if work.Pushed != "" {
			continue
		}
		if work.Changed {
			if err := r.StoreHead(ctx, work); err != nil {
				return job.Result{}, err
			}
		}
		work.Changed = work.Changed || r.Unopened(*work)
	}
	outcome, err := outcomeOf(ctx, r, works)
	if err != nil {
		return job.Result{}, err
	}
	if works[0].Suggestions, err = suggestions(ctx, r, works); err != nil {
		return job.Result{}, err
	}
	return job.Done(func(record *job.Record) {
		if !slices.EqualFunc(record.Job.Work, works, func(a, b job.Work) bool { return a.Head == b.Head }) {
			record.Job.Unapprove()
		}
		record.Job.Work = works
		record.Job.Outcome = outcome
	}), nil
}

// outcomeOf says what the collected work comes to. With no change, the checks' report is the evidence for the agent's
// words, unless the pull request's head has been through them already.
func outcomeOf(ctx context.Context, r *stage.Run, works []job.Work) (job.Outcome, error) {
	if slices.ContainsFunc(works, func(w job.Work) bool { return w.Changed }) {
		return job.Changed, nil
	}
	if r.Job.Quiet() && r.Job.Kind.Changes() {
		return job.Unneeded, nil
	}
	if r.Job.Claims.Summary == "" || r.Job.Kind.Spec().Reproduces {
		return job.Reported, nil
	}
	history, err := r.Store.History(ctx, r.Thread.ID)
	if err != nil {
		return "", err
	}
	for _, work := range works {
		onPull := r.Thread.Origin.Pull || r.Thread.Targets[work.Target].PullRequest != nil
		if onPull && history.HasProof(work.Target, work.Head) {
			return job.Answered, nil
		}
	}
	return job.Reported, nil
}

// placed says which repository faults lie in, where the job has several.
func placed(r *stage.Run, work job.Work, faults []job.Stop) []job.Stop {
	if len(r.Job.Work) > 1 {
		for i, fault := range faults {
			faults[i].Detail = strings.TrimSuffix("in "+r.Thread.Targets[work.Target].Repo.String()+", "+fault.Detail, ", ")
		}
	}
	return faults
}

// refuse sends faults back. First it saves what the agent must know of the works when it goes on, even in a retry.
func refuse(ctx context.Context, r *stage.Run, works []job.Work, told []job.Strays, faults []job.Stop) (job.Result, error) {
	err := r.Save(ctx, func(record *job.Record) {
		for i, work := range works {
			record.Job.Work[i].Squash = work.Squash
			record.Job.Work[i].Merge = work.Merge
		}
	})
	if err != nil {
		return job.Result{}, err
	}
	return r.Repair(func(record *job.Record) {
		for i, strays := range told {
			record.Job.Work[i].Strays = strays
		}
	}, faults...)
}

// collectWork gives some work its head, and returns the faults that keep that from being published.
func collectWork(ctx context.Context, r *stage.Run, work *job.Work) ([]job.Stop, error) {
	repo, err := r.RepoOf(ctx, *work)
	if err != nil {
		return nil, err
	}
	checkpoint, err := repo.Checkpoint(*work)
	if err == nil && r.Job.Kind.HasAgent() { // what an undo brings back was there before
		checkpoint, err = sweep(ctx, repo, work, checkpoint)
	}
	if err != nil {
		return nil, err
	}
	faults, err := finalize(ctx, r, repo, work, checkpoint)
	if err != nil || (len(faults) == 0 && len(work.WithRows) == 0) || checkpoint.Head == checkpoint.Start || work.Squash {
		return faults, err
	}
	// What the agent committed and then took back, or has yet to take back, is left behind with its history.
	work.Squash = true
	return finalize(ctx, r, repo, work, checkpoint)
}

// finalize makes the commit to publish from a checkpoint, and returns its faults.
func finalize(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work, c worktree.Checkpoint) (_ []job.Stop, err error) {
	last := *work
	work.Head, work.Changed, err = repo.Git.Finalize(ctx, c, worktree.Publication{
		By: headSignature(ctx, r, repo, *work, c.Tree), Message: r.CommitMessage(*work), Squash: work.Squash,
		Trailer: r.CommitTrailers(ctx, repo, *work, c.Commit),
		Filter:  func(message string) string { return commitmsg.Clean(r.Publishable(message)) },
	})
	if err != nil {
		return nil, err
	}
	// All that was made from the last head goes.
	work.Pack = ""
	work.Signed = ""
	work.Checked = nil
	work.WithRows = nil
	work.Base, err = repo.Git.MergeBase(ctx, work.BaseTip, work.Head)
	if err != nil {
		return nil, err
	}
	work.Generated, err = repo.Git.Generated(ctx, work.Base, work.Head)
	if err != nil {
		return nil, err
	}
	if r.Job.OnlyAdvised() && isAsChecked(repo, last, *work) {
		work.Checked = last.Checked
	}
	return head{run: r, repo: repo, work: work}.vet(ctx)
}

// isAsChecked reports whether a new head has the files and the base of the one that was checked.
func isAsChecked(repo *clone.Repo, last, now job.Work) bool {
	if last.Checked == nil || last.Base != now.Base {
		return false
	}
	before, err := repo.Git.Tree(last.Head)
	after, _ := repo.Git.Tree(now.Head)
	return err == nil && before == after
}

// headSignature is the signature for some work's next head. While the files are those of its last, it keeps that date,
// so that a round which changed nothing gives the same commit, and set-up need not run for it again.
func headSignature(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work, tree string) worktree.Signature {
	by := r.Signature(ctx)
	if !work.Changed {
		return by
	}
	if last, err := repo.Git.Commit(work.Head); err == nil && last.Tree == tree {
		by.When = last.Author.When
	}
	return by
}

// sweep returns some work's checkpoint without its litter, which it notes in the work.
func sweep(ctx context.Context, repo *clone.Repo, work *job.Work, at worktree.Checkpoint) (worktree.Checkpoint, error) {
	piles, err := repo.Litter(ctx, *work, work.Strays.Wanted)
	if err != nil {
		return at, err
	}
	var files []string
	work.Strays.Litter = nil
	for _, pile := range piles {
		work.Strays.Litter = append(work.Strays.Litter, pile.Name)
		files = append(files, pile.Files...)
	}
	if len(files) == 0 {
		return at, nil
	}
	committed, err := repo.Git.Differences(ctx, at.Start, at.Head)
	if err != nil {
		return at, err
	}
	isLitter := stray.Among(files)
	work.Squash = work.Squash || slices.ContainsFunc(committed, func(d worktree.Change) bool { return isLitter(d.Path) })
	return repo.Git.Without(ctx, at, files)
}
