package demo

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

// openDashboard prints and opens a link to the page of the demo's job.
func (d Demo) openDashboard(ctx context.Context, w *world) error {
	var started jobs.Page
	var err error
	// The job is stored before its status comment is posted.
	if waitErr := w.github.Wait(ctx, func() bool {
		started, err = w.server.Jobs.As(command.Operator()).List(ctx, jobs.Filter{Limit: 1})
		return err != nil || len(started.Records) > 0
	}); waitErr != nil {
		return waitErr
	} else if err != nil {
		return err
	}
	link, err := app.SignInLink(ctx, w.server.Jobs, w.server.URL(), "/jobs/"+started.Records[0].Job.ID)
	if err != nil {
		return err
	}
	d.show("The dashboard", link)
	d.Browse(link)
	return nil
}

// playOnTheWeb tells the story while the dashboard is open, and keeps that open afterwards. There, a job that stops
// is no failure of the demo's: it may have been cancelled, and can be retried.
func (d Demo) playOnTheWeb(ctx context.Context, w *world, issue *githubtest.Issue, dir string) error {
	err := d.openDashboard(ctx, w)
	if err == nil {
		err = d.play(ctx, w, issue, dir)
	}
	switch {
	case ctx.Err() != nil:
		return nil //nolint:nilerr // Ctrl-C is how this demo ends
	case err != nil && !d.AnswerOnTheWeb:
		return err
	case err != nil:
		d.show("The job stopped", err.Error())
	}
	fmt.Fprintf(d.Out, "\nThe dashboard stays at %s until you press Ctrl-C.\n", w.server.URL())
	<-ctx.Done()
	return nil
}
