package inbox

import (
	"context"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// streakLooks is how many commits a failure of the default branch is followed back.
const streakLooks = 10

// ciFailed starts the repairs that a failure on the activity's commit calls for.
func (h *handler) ciFailed(ctx context.Context, now job.Standing) error {
	entries := now.Active(job.OnCIFailure)
	if h.Commit == now.Commit {
		for _, entry := range entries {
			if entry.WatchesMainline() {
				if err := h.noteSkip(ctx, entry, h.repairMainline(ctx, now, entry)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if len(slices.DeleteFunc(entries, job.Entry.WatchesMainline)) == 0 {
		return nil
	}
	number, err := h.repo.PullAt(ctx, h.Commit)
	if number == 0 {
		return err
	}
	place := job.Place{Repo: h.Place.Repo, Number: number, Pull: true}
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		return tx.Receive(job.Activity{Key: h.Key + " noticed", Kind: job.Noticed, Place: place})
	})
}

func (h *handler) repairMainline(ctx context.Context, now job.Standing, entry job.Entry) error {
	one := h.newRun(entry, now.Commit, now.Commit)
	if had, err := h.hasRun(ctx, one); had || err != nil {
		return err
	}
	failures, err := h.failuresOf(ctx, now.Commit, nil)
	failures = slices.DeleteFunc(failures, func(f failure) bool { return f.pullOnly })
	if len(failures) == 0 {
		if err == nil && h.askedByHand() {
			err = skipped("CI does not fail on " + now.Branch)
		}
		return err
	}
	var names []string
	for _, failure := range failures {
		names = append(names, failure.name)
	}
	if !h.askedByHand() {
		if err := h.checkNew(ctx, one, names); err != nil {
			return err
		}
	}
	// The names are another App's words, and reach the agent only as data.
	one.request = standingRequest(entry, "Mend the failure of CI on "+plaintext.ClipEnd(now.Branch, maxTitleBytes))
	one.inputs = append(one.inputs, redCI(failures)...)
	return h.automate(ctx, one)
}

// checkNew refuses a failure whose checks have been failing ever since a commit that has had its repair.
func (h *handler) checkNew(ctx context.Context, one run, names []string) error {
	again, streak := skipped("the same failure had already had its repair"), 0
	for range streakLooks {
		commit, err := h.repo.ShowCommit(ctx, one.by.Occasion)
		if len(commit.Parents) == 0 {
			return err
		}
		one.by.Occasion = commit.Parents[0]
		results, err := h.repo.CIResults(ctx, one.by.Occasion)
		results = slices.DeleteFunc(results, func(r github.CIResult) bool { return !slices.Contains(names, r.Name) })
		if err != nil || slices.ContainsFunc(results, func(r github.CIResult) bool { return r.Conclusion == github.Success }) {
			return err
		} else if !slices.ContainsFunc(results, github.CIResult.Failed) {
			continue // They did not run there.
		}
		streak++
		runs, err := h.Store.RunsFor(ctx, h.Place.Repo.ID, one.Name, one.by.Occasion)
		if err != nil {
			return err
		} else if slices.ContainsFunc(runs, func(run *job.Job) bool { return run.State != job.Failed }) {
			return again
		}
	}
	// So long a streak has had its repair, if this automation has made any.
	figures, err := h.Store.RunFigures(ctx, h.Place.Repo.ID, one.Name, one.Since)
	if streak > streakLooks/2 && figures.Runs > figures.Failed {
		return again
	}
	return err
}

func redCI(failures []failure) []job.Input {
	var reports []string
	for _, failure := range failures {
		if !failure.pullOnly {
			reports = append(reports, failure.report)
		}
	}
	if len(reports) == 0 {
		return nil
	}
	return []job.Input{{Kind: job.InputRedCI, Text: strings.Join(reports, "\n\n")}}
}
