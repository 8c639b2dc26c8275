package poll

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// The cursors that are not a repository's.
const (
	// firstPoll is when polling began. Nothing older is acted on.
	firstPoll = "first poll"
	// listed is when the repositories were last listed. One that is new has been installed since.
	listed = "repositories"
)

// processStart is where the first poll begins, so that it misses nothing done once the server says that it is serving.
var processStart = time.Now()

// Repositories polls every repository on which the App is installed. The requests are conditional, so one in which
// nothing happens costs no quota.
type Repositories struct {
	app  *github.App
	jobs *jobs.Service
	// first and listed are the cursors of the same names.
	first, listed time.Time
	// pushed is when each repository was last pushed to, as of the round before.
	pushed map[int64]time.Time
	// grouped is that time as of the last look for merge groups.
	grouped map[int64]time.Time
	// looked has the last issue of each repository that was seen still to exist.
	looked map[int64]int
}

// NewRepositories returns a poller that goes on from where the last one stopped.
func NewRepositories(app *github.App, service *jobs.Service) *Repositories {
	return &Repositories{
		app: app, jobs: service, pushed: map[int64]time.Time{}, grouped: map[int64]time.Time{}, looked: map[int64]int{},
	}
}

// Read makes one round. A repository that fails does not hold up the others.
func (p *Repositories) Read(ctx context.Context) (err error) {
	began := time.Now()
	// GitHub's times are whole seconds.
	if p.first, err = cursorOr(ctx, p.jobs, firstPoll, processStart.Truncate(time.Second)); err != nil {
		return err
	}
	if p.listed, err = cursorOr(ctx, p.jobs, listed, p.first); err != nil {
		return err
	}
	err = eachRepository(ctx, p.app, p.jobs, func(info github.RepoInfo, standing job.Standing) error { return p.readRepository(ctx, info, standing) })
	if err != nil {
		return err
	}
	return p.jobs.SetCursor(ctx, listed, began)
}

func (p *Repositories) readRepository(ctx context.Context, info github.RepoInfo, standing job.Standing) error {
	if info.Archived || info.IssuesOff && info.PullsOff {
		return nil // nobody can ask for anything there
	}
	if !info.PushedAt.Equal(p.pushed[info.ID]) {
		p.pushed[info.ID] = info.SettledPush()
		p.jobs.Pushed(info.Repo(), info.DefaultBranch)
	}
	round := round{jobs: p.jobs, repo: info.Repo(), standing: standing, client: p.app.Repo(info.RepoRef), looked: p.looked}
	err := follow(ctx, p.jobs, fmt.Sprintf("repository %d", info.ID), p.listed, func(since time.Time) ([]job.Activity, error) {
		if since.Before(p.first) {
			since = p.first
		}
		return round.read(ctx, since)
	})
	if err != nil {
		return err
	}
	return p.readMergeGroups(ctx, info)
}

// round is one reading of one repository.
type round struct {
	jobs     *jobs.Service
	repo     job.Repo
	standing job.Standing
	client   *github.Repo
	looked   map[int64]int
}

func (r round) place(number int, pull bool) job.Place {
	return job.Place{Repo: r.repo, Number: number, Pull: pull}
}

// read returns what the feeds have. With an error for which [github.MayLag] holds, that is what the others have.
func (r round) read(ctx context.Context, since time.Time) (all []job.Activity, doubt error) {
	for _, feed := range []func(context.Context, time.Time) ([]job.Activity, error){r.events, r.comments, r.pulls, r.vanished, r.newIssues, r.redCI} {
		found, err := feed(ctx, since)
		// GitHub denies the feed of a feature that is switched off, and the others must still be heard.
		if github.MayLag(err) {
			doubt = err
		} else if err != nil && !github.IsGone(err) {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b job.Activity) int { return a.At.Compare(b.At) })
	return all, doubt
}

var eventKinds = map[string]job.ActivityKind{
	"labeled": job.Labelled, "unlabeled": job.Unlabelled, "closed": job.Closed, "reopened": job.PullChanged,
}

func (r round) events(ctx context.Context, since time.Time) ([]job.Activity, error) {
	events, err := r.client.IssueEventsSince(ctx, since)
	var found []job.Activity
	for _, event := range slices.Backward(events) {
		found = append(found, r.labelled(event)...)
		kind, ok := eventKinds[event.Event]
		if _, asks := job.ParseLabel(event.Label); ok && (asks || event.Label == "") {
			found = append(found, job.Activity{
				Kind: kind, Place: r.place(event.Issue.Number, event.Issue.IsPull), Sender: event.Actor.Sender(),
				At: event.CreatedAt, Label: event.Label,
			}.Keyed())
		}
	}
	return found, err
}

func (r round) comments(ctx context.Context, since time.Time) ([]job.Activity, error) {
	comments, err := r.client.CommentsSince(ctx, since)
	slices.SortFunc(comments, func(a, b github.Comment) int { return int(a.ID - b.ID) })
	var found []job.Activity
	for _, comment := range comments {
		// The feed also has old comments that were edited, and an edit starts nothing.
		if !comment.Author.Bot && !comment.CreatedAt.Before(since) {
			found = append(found, comment.Activity(r.place(comment.Issue, strings.Contains(comment.URL, fmt.Sprintf("/pull/%d#", comment.Issue)))))
		}
	}
	return found, err
}

// looksPerRound keeps the requests of a round few, however many jobs wait. Their issues take turns.
const looksPerRound = 10

// vanished finds the issues that were deleted or transferred under a live job, which no feed tells of.
func (r round) vanished(ctx context.Context, _ time.Time) ([]job.Activity, error) {
	numbers, err := r.jobs.LiveIssues(ctx, r.repo.ID, r.looked[r.repo.ID], looksPerRound+1)
	if err != nil {
		return nil, err
	}
	var found []job.Activity
	next := 0
	if len(numbers) > looksPerRound {
		numbers, next = numbers[:looksPerRound], numbers[looksPerRound-1]
	}
	for _, number := range numbers {
		if _, err := r.client.Issue(ctx, number); github.IsGone(err) {
			found = append(found, job.Activity{Kind: job.Closed, Place: r.place(number, false), At: time.Now()}.Keyed())
		} else if err != nil {
			return nil, err
		}
	}
	r.looked[r.repo.ID] = next
	return found, nil
}

// pulls reads the reviews of pull requests that have changed, and the state of Errand's own.
func (r round) pulls(ctx context.Context, since time.Time) ([]job.Activity, error) {
	if r.repo.PullsOff {
		return nil, nil
	}
	own, err := r.jobs.OpenPulls(ctx, r.repo.ID)
	if err != nil {
		return nil, err
	}
	updated, err := r.client.PullsSince(ctx, github.OnlyOpen, since)
	if err != nil {
		return nil, err
	}
	found := r.changedPulls(updated)
	reviewed := slices.Clone(own)
	for _, pull := range updated {
		if !slices.Contains(own, pull.Number) {
			reviewed = append(reviewed, pull.Number)
		}
	}
	for _, number := range reviewed {
		reviews, err := r.client.Reviews(ctx, number)
		if err != nil && !github.IsSurelyGone(err) {
			return nil, err
		}
		for _, review := range reviews {
			if !review.Author.Bot && !review.SubmittedAt.Before(since) {
				found = append(found, job.Activity{
					Kind: job.ReviewWritten, Place: r.place(number, true), Sender: review.Author.Sender(), At: review.SubmittedAt,
					ID: review.ID, Text: review.Body, ChangesRequested: review.State == github.ReviewChangesRequested,
				}.Keyed())
			}
		}
	}
	for _, number := range own {
		state, err := r.pullState(ctx, number)
		if err != nil {
			return nil, err
		}
		place := r.place(number, true)
		found = append(found, job.Activity{
			Key: fmt.Sprintf("state %s %x", place.Key(), sha256.Sum256([]byte(state))), Kind: job.PullChanged,
			Place: place, At: time.Now(),
		})
	}
	return found, nil
}

// pullState sums up all that Errand acts on, so that each new state is looked at once.
func (r round) pullState(ctx context.Context, number int) (string, error) {
	pull, err := r.client.Pull(ctx, number)
	if github.IsGone(err) {
		return "gone", nil
	} else if err != nil {
		return "", err
	}
	state := fmt.Sprint(pull.Open, pull.Head.SHA, pull.Base.Name, pull.Base.SHA, pull.Mergeable == github.MergeConflict)
	failed, err := r.failedChecks(ctx, pull.Head.SHA)
	return state + failed, err
}
