package publish

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// repeatShare is how much of a change another must hold for it to be a repeat, since no model writes the same twice.
	repeatShare = 0.8
	// comparedPulls bounds the diffs that are fetched, and maxLines what is kept of each.
	comparedPulls = 20
	maxLines      = 5000
)

// refuseRepeat cancels an automation's job whose change is open in another pull request, or was turned down in one.
func (s Stage) refuseRepeat(ctx context.Context, r *stage.Run) error {
	work := r.Job.Work[0]
	if r.Job.Cause != job.ByAutomation || !work.Changed || r.Job.PushBegun {
		return nil
	}
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return err
	}
	files, err := repo.Git.Changes(ctx, work.Base, work.Head)
	if err != nil {
		return err
	}
	// The same fix with other tests is the same fix.
	var all, code []uint32
	for _, file := range files {
		var lines []uint32
		for _, hunk := range file.Hunks {
			lines = hashLines(hashLines(lines, file.Path, "-", hunk.Removed...), file.Path, "+", hunk.Added...)
		}
		if len(file.Hunks) == 0 { // a binary file, a rename or a mode
			lines = hashLines(lines, file.Path, "=", fmt.Sprint(file.New))
		}
		all = append(all, lines...)
		if !repo.Policy.IsTestFile(file.Path) {
			code = append(code, lines...)
		}
	}
	if len(code) == 0 {
		code = all
	}
	all, code = fingerprint(all), fingerprint(code)
	if err := refuseOthers(ctx, s.GitHub.For(repo.Repo), r.Thread.Origin.Number, code); err != nil {
		return err
	}
	// Two jobs may come here together, before either has a pull request.
	return r.Store.Do(ctx, func(tx *store.Tx) error {
		if _, err := tx.Standing(repo.Repo); err != nil {
			return err
		}
		earlier, err := tx.Proposed(repo.ID)
		if err != nil {
			return err
		}
		for _, other := range earlier {
			if other.Job == r.Job.ID || !repeats(code, other.Lines) {
				continue
			}
			if other.Pull == 0 {
				return &job.Stop{Reason: job.Repeated, Detail: "job " + other.Job}
			}
			return &job.Stop{Reason: job.Repeated, Detail: fmt.Sprint("#", other.Pull)}
		}
		return tx.Propose(r.Job.ID, all)
	})
}

// refuseOthers holds a change against the newest pull requests, whoever opened them, but for the one that it is for.
func refuseOthers(ctx context.Context, client *github.Repo, origin int, change []uint32) error {
	pulls, err := client.RecentPulls(ctx)
	if err != nil {
		return err
	}
	pulls = slices.DeleteFunc(pulls, func(pull github.Pull) bool { return pull.Merged || pull.Number == origin })
	var reading errgroup.Group
	reading.SetLimit(4)
	for _, pull := range pulls[:min(len(pulls), comparedPulls)] {
		reading.Go(func() error {
			files, err := client.PullFiles(ctx, pull.Number)
			if _, passes := github.Retry(err); passes {
				return err
			}
			var lines []uint32
			for _, file := range files {
				for line := range strings.Lines(file.Patch) {
					if sign := line[:1]; sign == "+" || sign == "-" {
						lines = hashLines(lines, file.Path, sign, line[1:])
					}
				}
			}
			if repeats(change, fingerprint(lines)) {
				return &job.Stop{Reason: job.Repeated, Detail: fmt.Sprint("#", pull.Number)}
			}
			return nil
		})
	}
	return reading.Wait()
}

// hashLines adds to some hashes those of lines that a file gains or loses, apart from spacing and mere punctuation.
func hashLines(hashes []uint32, file, sign string, lines ...string) []uint32 {
	for _, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
			hashes = append(hashes, crc32.ChecksumIEEE([]byte(file+"\x00"+sign+strings.Join(strings.Fields(line), ""))))
		}
	}
	return hashes
}

func fingerprint(lines []uint32) []uint32 {
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	return lines[:min(len(lines), maxLines)]
}

func repeats(change, earlier []uint32) bool {
	shared := 0
	for _, line := range change {
		if _, found := slices.BinarySearch(earlier, line); found {
			shared++
		}
	}
	return shared > 0 && float64(shared) >= repeatShare*float64(len(change))
}
