package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// checkProfile refuses a profile that a job on the repositories cannot ask for. No name is no choice.
func (s *Service) checkProfile(repos []job.Repo, name string) error {
	if name == "" {
		return nil
	}
	if err := s.config.Settings.CheckProfile(repos, name); err != nil {
		return refuse(Invalid, "nothing was queued, because %v", err)
	}
	return nil
}

// ChooseProfile has the next jobs on an ended job's thread, a retry among them, run under a profile. No name is no change.
func (d *Door) ChooseProfile(ctx context.Context, id, name string) error {
	if name == "" {
		return nil
	}
	return d.change(ctx, Retry, id, "", func(record *job.Record) error {
		if record.Live() {
			return refuse(Conflict, "job %s keeps its profile until it ends: cancel it first", id)
		}
		if err := d.service.checkProfile(record.Thread.Repos(), name); err != nil {
			return err
		}
		record.Thread.Profile = name
		return nil
	})
}
