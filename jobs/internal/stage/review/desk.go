package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// desk is the reviewer's workspace. Its files are saved with each turn until the review ends, so that a restart finds
// the tests that the conversation speaks of. They never become part of the job's work.
type desk struct {
	run *stage.Run
	// sources and files are in the order of the job's work.
	sources []workspace.Source
	files   []job.Checkpoint
	session *session.Session
}

// layOut gives each repository its head's files as one commit on the base, since the head's own messages are the
// author's words.
func layOut(ctx context.Context, r *stage.Run) (*desk, error) {
	d := &desk{run: r}
	for _, work := range r.Job.Work {
		source, err := sourceOf(ctx, r, work)
		if err != nil {
			return nil, err
		}
		commit, err := source.Repo.CommitTree(ctx, source.At.Tree, []string{work.Base}, "The change under review", worktree.Signature{})
		if err != nil {
			return nil, err
		}
		if source.At, err = source.Repo.At(commit); err != nil {
			return nil, err
		}
		if source.Policy.Mended.By == policy.ByNothing {
			source.Policy = source.Policy.Bare()
		}
		d.sources = append(d.sources, source)
		d.files = append(d.files, job.Checkpoint{GitState: source.At})
	}
	return d, nil
}

// sourceOf returns some work's repository at its head.
func sourceOf(ctx context.Context, r *stage.Run, work job.Work) (workspace.Source, error) {
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return workspace.Source{}, err
	}
	at, err := repo.Git.At(work.Head)
	return workspace.Source{Name: repo.String(), Repo: repo.Git, Policy: repo.Policy, At: at, Base: work.Base}, err
}

func (d *desk) trees() (trees []string) {
	for _, source := range d.sources {
		trees = append(trees, source.At.Tree)
	}
	return trees
}

// open opens the workspace, with the files as the reviewer last left them.
func (d *desk) open(ctx context.Context, sandboxes *provision.Sandboxes) (err error) {
	sources := slices.Clone(d.sources)
	for i, saved := range d.run.Job.Critique.Files {
		if saved.Pack == "" || saved.Start != sources[i].At.Start {
			continue
		}
		if err := d.run.ImportPack(ctx, d.run.Repos[d.run.Job.Work[i].Target], saved.Pack); err != nil {
			return fmt.Errorf("bring back the reviewer's files: %w", err)
		}
		sources[i].At = saved.GitState
		d.files[i] = saved
	}
	d.session, err = session.OpenForReview(ctx, d.run, sandboxes, sources)
	return err
}

// save stores a turn, with the files and with what the reviewer has used.
func (d *desk) save(ctx context.Context, state []byte, filesMayHaveChanged bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), session.SaveTime)
	defer cancel()
	earlier := slices.Clone(d.files)
	if filesMayHaveChanged {
		if err := d.capture(ctx); err != nil {
			return err
		}
	}
	spent, err := d.run.Store.Ledger(d.run.Job).JobUsage(ctx)
	if err != nil {
		return err
	}
	err = d.session.SaveTurn(ctx, job.Reviewer, state, func(record *job.Record) {
		critique := record.Job.Critique
		critique.Files = d.files
		critique.Used = minus(spent, critique.Before)
		critique.TimeUsed = record.Job.AgentTime - critique.TimeBefore
	})
	if err == nil {
		dropPacks(ctx, d.run, earlier, d.files)
	}
	return err
}

func (d *desk) capture(ctx context.Context) error {
	d.files = slices.Clone(d.files) // the job's record has the last
	for i, checkout := range d.session.Workspace.Checkouts() {
		now, err := checkout.Capture(ctx, d.files[i].GitState)
		if err != nil {
			// They may be too large for now. The reviewer can still say what it found.
			d.run.Logf("could not save the reviewer's files: %v", err)
			continue
		}
		if !now.Changed {
			continue
		}
		d.files[i] = job.Checkpoint{GitState: now.Checkpoint}
		if now.Pack != nil {
			d.files[i].Pack = d.run.Job.Blob("packs/review-%s.pack", job.NewID())
			if err := blob.Write(ctx, d.run.Blobs, d.files[i].Pack, now.Pack); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropPacks deletes those of some saved files that are not among the ones to keep.
func dropPacks(ctx context.Context, r *stage.Run, files, keep []job.Checkpoint) {
	for _, saved := range files {
		if saved.Pack != "" && !slices.Contains(keep, saved) {
			r.DeleteBlob(ctx, saved.Pack)
		}
	}
}
