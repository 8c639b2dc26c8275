package outbox

import (
	"context"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

// ensureIssue opens an issue once, however often it is called with a key that was first used at about a time.
func (d *delivery) ensureIssue(ctx context.Context, key string, since time.Time, render func() (title, body string, err error)) (github.Issue, error) {
	issue, err := d.repo.FindIssue(ctx, key, since.Add(-clockSkew))
	if err != nil || issue.Number != 0 {
		return issue, err
	}
	title, body, err := render()
	if err != nil {
		return issue, err
	}
	return d.repo.OpenIssue(ctx, key, title, body)
}

func (d *delivery) openIssue(ctx context.Context) error {
	_, err := d.ensureIssue(ctx, d.effect.Key, d.effect.Asked, func() (string, string, error) { return message.NoticeIssue(*d.effect.Notice) })
	return err
}

// findPlace gives a job that began on no issue one in which to say what it must.
func (d *delivery) findPlace(ctx context.Context) error {
	if d.effect.Place.Number != 0 {
		return nil
	}
	issue := github.Issue{Number: d.Thread.Origin.Number}
	if issue.Number == 0 {
		var err error
		issue, err = d.ensureIssue(ctx, d.key("issue"), d.Job.Created, func() (string, string, error) { return message.StandingIssue(d.Thread) })
		if err != nil {
			return err
		}
	}
	d.effect.Place.Number = issue.Number
	return d.update(ctx, func(record *job.Record) { record.Adopt(issue.Number, issue.URL) })
}

// showInCheckRun is the status of a check that nobody asked for, until its proof takes the same place.
func (d *delivery) showInCheckRun(ctx context.Context) (err error) {
	spec := checkRun(d.Job.Automation.Commit)
	switch state := d.Job.State; {
	case state == job.Succeeded && d.Job.Work[0].Head == spec.HeadSHA:
		return nil
	case state.Live():
		spec.Conclusion = ""
	case state != job.Failed: // or it has found a newer head, and proved that
		spec.Conclusion = github.Cancelled
	}
	shown := "check run " + string(spec.Conclusion)
	if shown == d.Job.StatusShown {
		return nil
	}
	spec.Title, spec.Summary, err = message.Unproved(d.Record)
	if err != nil {
		return err
	}
	if _, err := d.repo.EnsureCheckRun(ctx, spec); err != nil {
		return err
	}
	return d.update(ctx, func(record *job.Record) { record.Job.StatusShown = shown })
}

func (d *delivery) postReproduction(ctx context.Context) error {
	about, _, err := d.proof(ctx, d.Job.Work[0])
	if err != nil {
		return err
	}
	body, err := about.Reproduced()
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureComment(ctx, d.effect.Place.Number, d.key("reproduction"), body)
	return err
}
