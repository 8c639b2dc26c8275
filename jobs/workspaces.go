package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// Workspaces is a listing of workspaces. Its JSON is a promise.
type Workspaces struct {
	Workspaces []Workspace `json:"workspaces"`
	// Disk is set for the operator.
	Disk *DiskUse `json:"disk,omitempty"`
}

// Workspace is one that exists, with the reason that it does.
type Workspace struct {
	Name    string `json:"name"`
	Shared  bool   `json:"shared"`
	Running bool   `json:"running"`
	Reason  string `json:"reason"`
	// Job is the one that it belongs to, or that holds it.
	Job *Summary `json:"job,omitempty"`
	// Queue has the ids of the jobs that wait for a shared one.
	Queue []string `json:"queue,omitempty"`
	// Bytes is zero for one that is not on this machine.
	Bytes    int64     `json:"bytes,omitempty"`
	LastUsed time.Time `json:"last_used,omitzero"`
	// Until is when it will be removed, if that is settled.
	Until time.Time `json:"until,omitzero"`
}

// DiskUse is what the data folder takes, in bytes, and its cap.
type DiskUse struct {
	Total      int64 `json:"total"`
	Workspaces int64 `json:"workspaces"`
	Caches     int64 `json:"caches"`
	Cap        int64 `json:"cap"`
}

// Workspaces lists the workspaces: for the operator all, and for a user those of the jobs that they may see.
func (c *Client) Workspaces(ctx context.Context) (Workspaces, error) {
	s, listing := c.service, Workspaces{Workspaces: []Workspace{}}
	if s.config.Router == nil {
		return listing, nil
	}
	all, err := s.janitor.Workspaces(ctx)
	if err != nil {
		return listing, err
	}
	disk, err := s.janitor.MeasureDisk(ctx)
	if err != nil {
		return listing, err
	}
	if c.May(ctx, command.ToManageWorkspaces) == nil {
		listing.Disk = &DiskUse{Total: disk.Total, Caches: disk.Caches, Cap: s.config.Settings.Limits.TotalDisk}
		for _, bytes := range disk.Workspaces {
			listing.Disk.Workspaces += bytes
		}
	}
	for _, w := range all {
		one := Workspace{
			Name: w.ID, Running: w.Running, Reason: w.Reason, Bytes: disk.Workspaces[w.ID], LastUsed: w.LastUsed, Until: w.Until,
		}
		var repos []job.Repo
		if w.Record != nil {
			one.Job = new(s.Summarise(w.Record))
			repos = w.Record.Thread.Repos()
		}
		if w.Shared != nil {
			one.Name = w.Shared.Name
			one.Shared = true
			one.Queue = w.Shared.Queue
		}
		if err := c.May(ctx, command.ToSee, repos...); err == nil {
			listing.Workspaces = append(listing.Workspaces, one)
		} else if !command.Refused(err, command.Forbidden) {
			return listing, err
		}
	}
	return listing, nil
}

// stopTimeout is how long a stop waits for the holder to save its work.
const stopTimeout = 30 * time.Second

// Stopped says what stopping a shared workspace came to.
type Stopped struct {
	// Job was working in it, and has been cancelled with its work kept.
	Job string
	// Pending is set if that job had not ended yet.
	Pending bool
}

// StopWorkspace ends all that runs in a shared workspace. With reset it also discards the files, and the next job
// starts in an empty one.
func (c *Client) StopWorkspace(ctx context.Context, name string, reset bool) (stopped Stopped, err error) {
	if err := c.May(ctx, command.ToManageWorkspaces); err != nil {
		return stopped, err
	}
	s, action := c.service, "workspace stopped"
	if reset {
		action = "workspace reset"
	}
	var was store.Shared
	err = s.store.Do(ctx, func(tx *store.Tx) (err error) {
		if was, err = tx.FreeShared(name, reset); err == nil && was.Holder != nil {
			err = c.cancelHolder(tx, was.Holder.Job.ID)
		}
		if err != nil {
			return err
		}
		return tx.AuditAction(c.caller.Login(), action, name)
	})
	if errors.Is(err, store.ErrNotFound) {
		return stopped, command.Refuse(command.NotFound, "there is no shared workspace %q: `errand workspaces list` shows them, "+
			"and `errand jobs cancel` stops a job that has its own", name)
	} else if err != nil {
		return stopped, err
	}
	if was.Holder != nil {
		stopped = Stopped{Job: was.Holder.Job.ID, Pending: !s.awaitEnd(ctx, was.Holder.Job.ID)}
	}
	if reset {
		// What is still in use, or on another server, is left to the tidying.
		if err := s.config.Router.Remove(ctx, was.ID()); !sandbox.IsCode(err, sandbox.CodeBusy) {
			return stopped, err
		}
	}
	return stopped, nil
}

func (c *Client) cancelHolder(tx *store.Tx, id string) error {
	record, err := tx.Job(id)
	if err != nil {
		return err
	}
	if err := c.service.cancel(record, job.Stop{Reason: job.WorkspaceStopped, By: c.caller.Login()}); err != nil {
		return command.ExplainState(err, command.ToCancel, record.Job)
	}
	return tx.Save(record)
}

// awaitEnd reports whether a job ended in time.
func (s *Service) awaitEnd(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for {
		if record, err := s.store.Job(ctx, id); err != nil || !record.Live() {
			return err == nil
		}
		time.Sleep(stopPoll)
	}
}
