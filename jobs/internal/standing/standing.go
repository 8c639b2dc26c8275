// Package standing keeps each repository's automations in step with its default branch and its organisation's, and
// keeps their clocks. The inbox starts their jobs.
//
// A schedule is one piece of mail that is held back until the next run. So it fires once however many servers there are,
// once after any downtime, and counts as work for a server that would otherwise sleep.
package standing

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// Change changes the state of one automation, if the repository still has it, and reports whether it has.
func Change(tx *store.Tx, repo job.Repo, name string, change func(*job.Entry) error) (bool, error) {
	standing, err := tx.Standing(repo)
	entry := standing.Entry(name)
	if entry == nil {
		return false, err
	}
	if err := change(entry); err != nil {
		return true, err
	}
	return true, save(tx, &standing)
}

// save gives each schedule its next run, unless it has one or is paused.
func save(tx *store.Tx, standing *job.Standing) (err error) {
	for i := range standing.Entries {
		entry := &standing.Entries[i]
		if entry.Cron == "" || entry.PausedBy != "" {
			entry.NextRun = time.Time{}
		} else if entry.NextRun.IsZero() {
			entry.NextRun, err = policy.NextRun(entry.Cron, time.Now())
			if err != nil {
				return err
			}
			if err := tx.Receive(standing.Tick(*entry)); err != nil {
				return err
			}
		}
	}
	return tx.SaveStanding(*standing)
}

// Fire sets a schedule's next run, and asks for the one that is due. That is left to other mail, so that the clock goes
// on whatever GitHub answers.
func Fire(tx *store.Tx, tick job.Activity) error {
	_, err := Change(tx, tick.Place.Repo, tick.Automation, func(entry *job.Entry) error {
		if !entry.NextRun.Equal(tick.Due) {
			return nil // paused or changed since
		}
		entry.NextRun = time.Time{}
		return tx.Receive(job.Activity{Key: tick.Key + " run", Kind: job.AutomationAsked, Place: tick.Place, Automation: entry.Name})
	})
	return err
}

// CountFailures pauses an automation whose last few jobs have all failed, and says so in an issue.
func CountFailures(tx *store.Tx, repo job.Repo, name string) error {
	_, err := Change(tx, repo, name, func(entry *job.Entry) error {
		runs, err := tx.LastEndedRuns(repo.ID, name, entry.Since, job.FailuresToPause)
		runs = slices.DeleteFunc(runs, func(run *job.Job) bool { return run.State != job.Failed })
		if len(runs) < job.FailuresToPause || entry.PausedBy != "" {
			return err
		}
		entry.PausedBy = entry.Requester()
		notice := job.Notice{Topic: job.AboutPaused, Subject: name, Stop: runs[0].Stop}
		for _, run := range runs {
			notice.Lines = append(notice.Lines, run.ID)
		}
		detail := fmt.Sprintf("%s of %s, after the jobs %s failed", name, repo, strings.Join(notice.Lines, ", "))
		if err := tx.AuditAction(entry.PausedBy, "automation paused", detail); err != nil {
			return err
		}
		return openIssue(tx, repo, "paused "+runs[0].ID, notice)
	})
	return err
}

func openIssue(tx *store.Tx, repo job.Repo, key string, notice job.Notice) error {
	place := job.Place{Repo: repo}
	return tx.Send(place, job.Effect{Key: key, Kind: job.OpenIssue, Place: place, Notice: &notice, Asked: time.Now()})
}

// define reads a repository's automations from the files that have been fetched for it and for its organisation.
func define(tx *store.Tx, standing *job.Standing, organisation job.Standing) error {
	own := policy.File{Name: standing.Own.Name, Content: standing.Own.Content}
	var shared policy.File
	if organisation.Shared.Name != "" && organisation.Repo.Serves(standing.Repo) {
		shared = policy.File{Repository: organisation.Repo.String(), Name: organisation.Shared.Name, Content: organisation.Shared.Content}
	}
	rules := policy.Standing(own, shared)
	for i := range rules.Automations {
		from := &rules.Automations[i].From
		from.Commit = organisation.Commit
		if from.Repository == "" {
			from.Repository = standing.Repo.String()
			from.Commit = standing.Commit
		}
	}
	standing.Define(rules.Automations, time.Now().UTC())
	standing.MaxOpen = rules.MaxOpenPullRequests

	// An organisation's mistakes are its own repository's to report, and not every other's.
	forOthers := policy.Standing(policy.File{Name: standing.Shared.Name, Content: standing.Shared.Content}, policy.File{})
	standing.Mistakes = nil
	var problems []string
	for _, mistake := range slices.Concat(rules.Refused, forOthers.Refused) {
		if mistake.File != shared.String() {
			standing.Mistakes = append(standing.Mistakes, mistake.Error())
			problems = append(problems, mistake.Problem)
		}
	}
	if err := report(tx, standing, problems); err != nil {
		return err
	}
	return save(tx, standing)
}

// report opens an issue for mistakes of which people have not been told. One that has only moved to another line is not new.
func report(tx *store.Tx, standing *job.Standing, problems []string) error {
	told := standing.Reported
	standing.Reported = nil
	isNews := false
	for _, problem := range problems {
		digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(problem)))
		standing.Reported = append(standing.Reported, digest)
		isNews = isNews || !slices.Contains(told, digest)
	}
	if !isNews {
		return nil
	}
	notice := job.Notice{Topic: job.AboutMistakes, Subject: standing.Commit, Lines: standing.Mistakes}
	return openIssue(tx, standing.Repo, fmt.Sprintf("mistakes %d %s", standing.Repo.ID, standing.Commit), notice)
}
