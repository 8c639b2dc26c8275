// Package backtest puts a repository's own history through Errand, to show whether Errand can prove work there.
//
// Each commit becomes an ordinary local job, on a stand-in for the clone that shows the commit's parent as the default
// branch and has nothing later (see [worktree.Past]). So the recipe, the sandboxes, the caches and the verdict are the
// real ones, and the clone is only read.
//
// With an agent, a second job is given the commit's description at that parent. The commit's own tests then judge what
// it made, and so also the verdict that Errand gave it.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Options say what to try.
type Options struct {
	// Name is the repository's, and GitDir its git folder.
	Name, GitDir string
	// Commits are names that git knows. With none, the Last commits that change both code and tests are taken.
	Commits []string
	Last    int
	// Agent has the agent of the Profile, which may be empty, try each commit.
	Agent   bool
	Profile string
	// AlsoInFull checks each commit a second time, with nothing narrowed.
	AlsoInFull bool
	// Progress is told of each commit and each sandbox, and with Verbose of all that the commands print.
	Progress io.Writer
	Verbose  bool
}

// Runner is what a backtest needs of an installation.
type Runner struct {
	Env       stage.Env
	Sandboxes provision.Provider
	// Dir is the folder for the stand-ins.
	Dir string
	// Work runs a local job until it waits or ends, and cancels it if the context ends first.
	Work func(ctx context.Context, id string, log io.Writer) (*job.Record, error)
	// Explain says why a job stopped.
	Explain func(context.Context, *job.Record) (string, error)
}

// backtest is one call of Run.
type backtest struct {
	Runner
	Options
	past *worktree.Past
	// complete is false for a partial clone.
	complete bool
	// policyFiles are those of the clone's HEAD.
	policyFiles map[string]string
	log         io.Writer
}

// Run tries the commits. If it is cut short, it returns what it has found so far together with the error.
func (r Runner) Run(ctx context.Context, options Options) (_ *Report, err error) {
	b := &backtest{Runner: r, Options: options, log: options.Progress}
	if !options.Verbose {
		b.log = &headlines{to: options.Progress}
	}
	// The folder names the mirror and the caches. Those that an agent is given must never have seen a later commit.
	dir := filepath.Join(r.Dir, job.Repo{Folder: options.GitDir}.Key())
	if options.Agent {
		dir += "-agent"
	}
	turn, err := b.awaitTurn(ctx, dir+".lock")
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	if b.past, err = worktree.OpenPast(ctx, options.GitDir, dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.past.Close()) }()

	chosen, err := b.choose(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	tried, err := b.tryAll(ctx, chosen)
	slices.SortFunc(tried, func(x, y Commit) int { return slices.Index(chosen, x.Commit) - slices.Index(chosen, y.Commit) })
	return newReport(options, tried, time.Since(began)), err
}

// awaitTurn waits for any other backtest that uses the same stand-in.
func (b *backtest) awaitTurn(ctx context.Context, path string) (*os.File, error) {
	for waited := false; ; waited = true {
		if held, err := lock.Take(path); !errors.Is(err, lock.ErrHeld) {
			return held, err
		}
		if !waited {
			b.say("Waiting for another backtest of this repository to end.")
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (b *backtest) say(format string, args ...any) { fmt.Fprintf(b.Progress, format+"\n", args...) }

// tryAll goes forward in time, so that each commit finds the downloads and the build caches of those before it.
func (b *backtest) tryAll(ctx context.Context, commits []string) (tried []Commit, err error) {
	if len(commits) == 0 {
		return nil, nil
	}
	if b.complete, err = b.past.Complete(ctx, commits); err != nil {
		return nil, err
	} else if !b.complete {
		b.say("Note: this clone lacks some files of its history, so each commit is tried with no history and no tags.")
	}
	if commits, err = b.past.OldestFirst(ctx, commits); err != nil {
		return nil, err
	}
	for i, id := range commits {
		commit, err := b.past.Commit(id)
		if err != nil {
			return tried, err
		}
		subject, _ := describe(commit)
		b.say("[%d/%d] %.10s %.100s", i+1, len(commits), id, subject)
		began := time.Now()
		result, err := b.try(ctx, commit)
		if ctx.Err() != nil {
			return tried, fmt.Errorf("the backtest was stopped after %d of %d commits", i, len(commits))
		} else if err != nil {
			return tried, fmt.Errorf("try %.10s: %w", id, err)
		}
		result.Commit = id
		result.Subject = subject
		result.Seconds = seconds(time.Since(began))
		b.say("      %s, in %.0fs", result.Outcome(), result.Seconds)
		tried = append(tried, result)
	}
	return tried, nil
}

func (b *backtest) try(ctx context.Context, commit worktree.Commit) (_ Commit, err error) {
	if b.complete {
		err = b.past.Show(ctx, commit.Parents[0])
	} else {
		err = b.past.ShowAlone(commit.Parents[0])
	}
	if err != nil {
		return Commit{}, err
	}
	files, err := b.policyFor(ctx, commit)
	if err != nil {
		return Commit{}, err
	}
	checked, err := b.runJob(ctx, job.CheckOnly, commit, job.Backtest{Commit: commit.ID, AnyCaches: !b.Agent, PolicyFiles: files, AlsoInFull: b.AlsoInFull})
	if err != nil {
		return Commit{}, err
	}
	result, err := b.read(ctx, checked)
	if err != nil || !b.Agent {
		return result, err
	}
	return b.setTask(ctx, commit, checked, result)
}

// runJob takes a new job to its end, with nobody to ask.
func (b *backtest) runJob(ctx context.Context, kind job.Kind, commit worktree.Commit, mark job.Backtest) (*job.Record, error) {
	place := job.Place{Repo: job.Repo{Name: b.Name, Folder: b.past.Folder()}}
	title, body := describe(commit)
	record := job.NewThread(place, time.Now().UTC())
	record.Thread.Profile = b.Profile
	record.Thread.Request = job.Request{Title: title, Requester: job.Operator, Issue: job.Remark{Author: job.Operator, Trusted: true, Text: body}}
	order := job.Order{Kind: kind, Cause: job.ByPerson, Requester: job.Operator, Place: place}
	if kind.HasAgent() {
		order.Inputs = []job.Input{{Kind: job.InputRequest}}
	}
	if err := record.Start(order); err != nil {
		return nil, err
	}
	record.Job.Backtest = &mark
	if err := b.Env.Store.Do(ctx, func(tx *store.Tx) error { return tx.Save(record) }); err != nil {
		return nil, err
	}
	for id := record.Job.ID; ; {
		record, err := b.Work(ctx, id, b.log)
		if err != nil || record.Job.Wait == nil {
			return record, err
		}
		if _, err := b.Env.Store.Update(context.WithoutCancel(ctx), id, endWait); err != nil {
			return nil, err
		}
	}
}

// endWait goes on with the agent's assumption, or without a host. Any other wait ends the job.
func endWait(record *job.Record) error {
	switch wait := record.Job.Wait; {
	case wait == nil:
		return nil
	case wait.For == job.ForAnswer:
		return record.Assume(job.Operator)
	case wait.For == job.ForBudget:
		limit := fmt.Sprintf("$%.2f for the %s", wait.LimitUSD, wait.Limit)
		return record.End(job.Stop{Reason: job.LimitReached, Detail: limit, Items: []string{"limits." + wait.Limit + "_usd"}})
	case wait.InChecks || wait.Why != "":
		return record.Proceed(job.Operator)
	default:
		return record.End(job.Stop{Reason: job.SetupFailed, Detail: "a host was blocked", Items: wait.Hosts})
	}
}
