package poll

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// ciPatience is how long after a pull request's last change its CI is watched.
const ciPatience = 24 * time.Hour

// Survey reads the automations of every repository that has been pushed to. A server that gets webhooks learns in this
// way of the schedules in repositories where nothing else happens.
func Survey(ctx context.Context, app *github.App, service *jobs.Service) error {
	return eachRepository(ctx, app, service, func(github.RepoInfo, job.Standing) error { return nil })
}

// eachRepository surveys and visits those on which the App is installed. One that fails does not hold up the others.
func eachRepository(ctx context.Context, app *github.App, service *jobs.Service, visit func(github.RepoInfo, job.Standing) error) error {
	installations, err := app.Installations(ctx)
	if err != nil {
		return err
	}
	var failures []error
	listed, complete := map[int64]bool{}, true
	for _, installation := range installations {
		if installation.Suspended {
			complete = false
			continue
		}
		repositories, err := app.Repositories(ctx, installation.ID)
		failures = append(failures, err)
		// The organisation's own comes first, since the others inherit from it.
		if i := slices.IndexFunc(repositories, func(info github.RepoInfo) bool { return info.Repo().IsOrganisations() }); i > 0 {
			repositories[0], repositories[i] = repositories[i], repositories[0]
		}
		for _, info := range repositories {
			listed[info.ID] = true
			standing, err := service.Survey(ctx, info)
			if !errors.Is(err, github.ErrRateLimited) {
				err = errors.Join(err, visit(info, standing))
			}
			if errors.Is(err, github.ErrRateLimited) {
				failures = append(failures, err)
				break // the limit is the whole installation's
			} else if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", info.RepoRef, err))
			}
		}
	}
	if err := errors.Join(failures...); err != nil || !complete {
		return err
	}
	return service.Surveyed(ctx, listed)
}

// noticed is the hint for one state of an issue or a pull request.
func noticed(place job.Place, state ...any) job.Activity {
	key := fmt.Sprintf("%s %s %.16x", job.Noticed, place.Key(), sha256.Sum256([]byte(fmt.Sprintln(state...))))
	return job.Activity{Key: key, Kind: job.Noticed, Place: place, At: time.Now()}
}

// newIssues finds the issues that were opened, which no event tells of.
func (r round) newIssues(ctx context.Context, since time.Time) (found []job.Activity, _ error) {
	if len(r.standing.Active(job.OnIssue)) == 0 {
		return nil, nil
	}
	issues, err := r.client.IssuesSince(ctx, github.OnlyOpen, since)
	for _, issue := range issues {
		if !issue.IsPull && !issue.CreatedAt.Before(since.Truncate(time.Second)) {
			found = append(found, noticed(r.place(issue.Number, false)))
		}
	}
	return found, err
}

// labelled passes on a label that an automation waits for.
func (r round) labelled(event github.IssueEvent) []job.Activity {
	waits := func(entry job.Entry) bool { return len(entry.Labels) > 0 && entry.Wants(event.Label) }
	if event.Event != "labeled" || event.Issue.IsPull || job.IsOwnLabel(event.Label) || !slices.ContainsFunc(r.standing.Active(job.OnIssue), waits) {
		return nil
	}
	hint := noticed(r.place(event.Issue.Number, false), event.Label, event.CreatedAt.Unix())
	hint.Label = event.Label
	hint.Sender = event.Actor.Sender()
	return []job.Activity{hint}
}

// changedPulls passes on the pull requests that an automation may have to look at.
func (r round) changedPulls(pulls []github.Pull) (found []job.Activity) {
	if len(r.standing.Active(job.OnPullRequest, job.OnCIFailure)) == 0 {
		return nil
	}
	for _, pull := range pulls {
		found = append(found, noticed(r.place(pull.Number, true), pull.Head.SHA, pull.Base.Name, pull.Draft, pull.Labels, pull.UpdatedAt.Unix()))
	}
	return found
}

// redCI finds the failures that an automation repairs: on the default branch, and on the pull requests of its authors.
func (r round) redCI(ctx context.Context, since time.Time) (found []job.Activity, _ error) {
	entries := r.standing.Active(job.OnCIFailure)
	if slices.ContainsFunc(entries, job.Entry.WatchesMainline) {
		failed, err := r.failedChecks(ctx, r.standing.Commit)
		if err != nil {
			return nil, err
		} else if failed != "" {
			hint := noticed(r.place(0, false), r.standing.Commit, failed)
			hint.Kind = job.RepoChanged
			hint.Commit = r.standing.Commit
			found = append(found, hint)
		}
	}
	entries = slices.DeleteFunc(entries, job.Entry.WatchesMainline)
	if len(entries) == 0 || r.repo.PullsOff {
		return found, nil
	}
	pulls, err := r.client.PullsSince(ctx, github.OnlyOpen, since.Add(-ciPatience))
	for _, pull := range pulls {
		if slices.ContainsFunc(entries, func(entry job.Entry) bool { return entry.Lists(pull.Author.Login) }) {
			failed, err := r.failedChecks(ctx, pull.Head.SHA)
			if err != nil {
				return nil, err
			} else if failed != "" {
				found = append(found, noticed(r.place(pull.Number, true), pull.Head.SHA, failed))
			}
		}
	}
	return found, err
}

// failedChecks names a commit's failures in a way that changes with each new one.
func (r round) failedChecks(ctx context.Context, commit string) (failed string, _ error) {
	results, err := r.client.CIResults(ctx, commit)
	for _, result := range results {
		if result.Failed() {
			failed += fmt.Sprint(" ", result.ID)
		}
	}
	return failed, err
}
