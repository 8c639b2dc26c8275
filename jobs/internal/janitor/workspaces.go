// Package janitor keeps the data folder and the backends tidy: it explains each workspace, removes those that no job
// needs, lets caches and spare worktrees expire, and holds the folder under its cap.
//
// It removes only what can be made again, so no job's work is lost by it.
package janitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// Janitor tidies up after the jobs of one server.
type Janitor struct {
	Settings settings.Settings
	Store    *store.Store
	Blobs    blob.Store
	Router   *sandbox.Router
	// DataDir is what the disk cap measures. Scratch, within it, has a folder for each running job.
	DataDir, Scratch string
	Log              *slog.Logger
}

// Workspace is one that exists, with the reason that it does.
type Workspace struct {
	sandbox.Workspace
	// Reason is a sentence.
	Reason string
	// Record is the job that explains it, if one does: for a shared workspace, the holder.
	Record *job.Record
	Shared *store.Shared
	// Until is when it will be removed, if that is settled.
	Until time.Time

	keep keep
}

// keep orders workspaces by how readily they are removed.
type keep int

const (
	unneeded keep = iota
	// The disk cap may take these two, as a job's saved work can rebuild its workspace.
	ofEndedJob
	ofWaitingJob
	needed
)

func (w *Workspace) keepAs(rank keep, reason string) {
	w.keep = rank
	w.Reason = reason
}

// Workspaces returns what the backends hold, and the shared workspaces, each with the reason that it exists.
func (j *Janitor) Workspaces(ctx context.Context) ([]Workspace, error) {
	return j.workspaces(ctx, true)
}

// workspaces can leave out the records, which for thousands of waiting jobs take more memory than the rest of the server.
func (j *Janitor) workspaces(ctx context.Context, withRecords bool) ([]Workspace, error) {
	held, listErr := j.Router.List(ctx)
	all, err := j.explainAll(ctx, held, withRecords)
	return all, errors.Join(listErr, err)
}

// withoutLiveJobs is [Janitor.Workspaces] less those of live jobs, which may be thousands and are always kept.
func (j *Janitor) withoutLiveJobs(ctx context.Context) ([]Workspace, error) {
	held, listErr := j.Router.List(ctx)
	var rest []sandbox.Workspace
	for _, w := range held {
		if live, err := j.Store.HasLiveJob(ctx, w.ID); err != nil {
			return nil, err
		} else if !live {
			rest = append(rest, w)
		}
	}
	all, err := j.explainAll(ctx, rest, false)
	return all, errors.Join(listErr, err)
}

func (j *Janitor) explainAll(ctx context.Context, held []sandbox.Workspace, withRecords bool) ([]Workspace, error) {
	// These are read second, so that a workspace that was made after a reset is never taken for an old one.
	shared, err := j.Store.SharedWorkspaces(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range shared {
		if !slices.ContainsFunc(held, func(w sandbox.Workspace) bool { return w.ID == s.ID() }) {
			held = append(held, sandbox.Workspace{ID: s.ID()})
		}
	}
	var all []Workspace
	for _, one := range held {
		w := Workspace{Workspace: one}
		if i := slices.IndexFunc(shared, func(s store.Shared) bool { return s.ID() == w.ID }); i >= 0 {
			j.explainShared(&w, &shared[i])
		} else if err := j.explainWorkspace(ctx, &w); err != nil {
			return nil, err
		}
		if !withRecords {
			w.Record = nil
		}
		if w.Running && w.keep != needed {
			w.keepAs(needed, "A sandbox is running in it.")
			w.Until = time.Time{}
		}
		// Of a shared workspace that is no longer offered, nothing may be left but its name.
		if w.keep != unneeded || !w.LastUsed.IsZero() || w.Shared == nil {
			all = append(all, w)
		}
	}
	slices.SortStableFunc(all, func(a, b Workspace) int { return cmp.Or(cmp.Compare(b.keep, a.keep), b.LastUsed.Compare(a.LastUsed)) })
	return all, nil
}

func (j *Janitor) explainShared(w *Workspace, shared *store.Shared) {
	w.Shared = shared
	w.Record = shared.Holder
	w.keepAs(needed, fmt.Sprintf("%s share it under the profile %s, until it is reset.", sharers(shared.Owner), shared.Profile))
	switch profile := j.Settings.Profiles[shared.Profile]; {
	case shared.Holder != nil:
		w.Reason += " A job holds it."
	case profile == nil || len(profile.Workspace.SharedWith) == 0:
		w.keepAs(ofEndedJob, fmt.Sprintf("The profile %s shared it, and no longer does.", shared.Profile))
		w.Until = w.LastUsed.Add(j.Settings.Limits.KeepWorkspaces)
		if time.Now().After(w.Until) {
			w.keep = unneeded
		}
	case w.LastUsed.IsZero():
		w.Reason += " It has no files here yet."
	}
	if len(shared.Queue) > 0 {
		w.Reason += fmt.Sprintf(" Jobs in its queue: %d.", len(shared.Queue))
	}
}

func sharers(owner string) string {
	if owner == "" {
		return "Local jobs"
	}
	return "Jobs in " + owner
}

func (j *Janitor) explainWorkspace(ctx context.Context, w *Workspace) (err error) {
	if w.ID == j.Settings.Attach {
		w.keepAs(needed, "The operator named it in sandbox.workspace.")
		return nil
	}
	if w.Running && strings.HasPrefix(w.ID, codegraph.WorkspacePrefix) {
		w.keepAs(needed, "A default branch is being indexed in it, for the code graph.")
		return nil
	}
	if w.Running && strings.HasPrefix(w.ID, workspace.SparePrefix) {
		w.keepAs(needed, "A spare worktree is being made in it.")
		return nil
	}
	w.Reason = "Nothing needs it, and the next tidying removes it."
	id, purpose := w.ID, "Its job is at work."
	for _, suffix := range append([]string{job.CheckSuffix}, job.SideSuffixes...) {
		if rest, ok := strings.CutSuffix(id, suffix); ok {
			id, purpose = rest, "Its job's checks run in it."
		}
	}
	if rest, ok := strings.CutSuffix(id, job.SetupSuffix); ok {
		id, purpose = rest, "Its job is trying its tools and its set-up in it."
	}
	if w.Record, err = j.Store.UsingWorkspace(ctx, id); errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	one := w.Record.Job
	switch until := one.Since.Add(j.Settings.Limits.KeepWorkspaces); {
	case one.State == job.Running:
		w.keepAs(needed, purpose)
	case one.State == job.Queued:
		w.keepAs(needed, "Its job is queued, and goes on in it.")
	case one.State == job.Waiting:
		w.keepAs(ofWaitingJob, "Its job is waiting for "+awaited[one.Wait.For]+", and goes on in it.")
	case id != w.ID || time.Now().After(until) || one.WorkRemoved:
	case one.State != job.Succeeded:
		w.keepAs(ofEndedJob, "Its job stopped short, and a retry would go on in it.")
		w.Until = until
	case one.Observed.Cleanup.Workspaces > 0:
		w.keepAs(ofEndedJob, "Its job is done, but delete_after_run is off or it could not be removed.")
		w.Until = until
	}
	return nil
}

var awaited = map[job.WaitFor]string{
	job.ForAnswer: "an answer", job.ForBudget: "more budget", job.ForHost: "a host", job.ForApproval: "approval", job.ForPlan: "a word on its plan",
}

// Sweep removes the workspaces and scratch repositories that no job explains, and caches and spares that have grown old.
func (j *Janitor) Sweep(ctx context.Context) error {
	all, err := j.withoutLiveJobs(ctx)
	failures := []error{err}
	for _, w := range all {
		if w.keep == unneeded {
			j.Log.Info("removing a workspace that no job needs", "workspace", w.ID)
			if strings.HasPrefix(w.ID, workspace.SparePrefix) {
				failures = append(failures, os.RemoveAll(filepath.Join(j.Scratch, w.ID)))
			}
			failures = append(failures, j.Router.Remove(ctx, w.ID))
		}
	}
	scratches, _ := os.ReadDir(j.Scratch)
	for _, scratch := range scratches {
		if strings.HasPrefix(scratch.Name(), workspace.SparePrefix) {
			continue // It may be in use, and goes with its workspace.
		}
		record, err := j.Store.Job(ctx, scratch.Name())
		if errors.Is(err, store.ErrNotFound) || (err == nil && !record.Live()) {
			failures = append(failures, os.RemoveAll(filepath.Join(j.Scratch, scratch.Name())))
		}
	}
	return errors.Join(append(failures, j.expireCaches(ctx), j.discardSpares(ctx, isSpent))...)
}
