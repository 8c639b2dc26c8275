// Package salvage lets a job go on after some of its blobs have been lost or damaged.
//
// Most can be made again from another copy: the mirror, the history's packs, the pushed branch or the workspace. For the
// rest the job goes back to the step that made them, and people are told of what could not be had as it was.
package salvage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/attachment"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/undo"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// salvage is what a job can do about the blobs that it has lost.
type salvage struct {
	run       *stage.Run
	sandboxes *provision.Sandboxes
	// lost names them, from is the step that makes the rest again, and changes put the record in line.
	lost    []string
	from    job.Step
	changes []func(*job.Record)
}

// Blobs looks at every blob that the job still needs. It makes the lost ones again from what is left, or else
// sends the job back to the step that made them. It reports whether any was lost.
func Blobs(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes) (bool, error) {
	s := &salvage{run: r, sandboxes: sandboxes, from: r.Job.Step}
	for _, part := range []func(context.Context, int, job.Work) error{s.policy, s.packs, s.results} {
		for i, work := range r.Job.Work {
			if err := part(ctx, i, work); err != nil {
				return false, err
			}
		}
	}
	if err := s.conversation(ctx); err != nil {
		return false, err
	}
	s.images(ctx)
	if s.lost == nil {
		return false, nil
	}
	what := "lost or damaged: " + strings.Join(s.lost, ", ")
	r.Logf("%s", what)
	r.Logger.Warn("a job has lost blobs, and goes on from what is left", "job", r.Job.ID, "lost", s.lost)
	err := r.Update(ctx, func(record *job.Record) error {
		for _, change := range s.changes {
			change(record)
		}
		return record.Recover(s.from, what)
	})
	return err == nil, err
}

func (s *salvage) note(what string, from job.Step, change func(*job.Record)) {
	s.lost = append(s.lost, what)
	s.changes = append(s.changes, change)
	if from.Before(s.from) {
		s.from = from
	}
}

// policy pins the policy again, to the same commit.
func (s *salvage) policy(ctx context.Context, i int, work job.Work) error {
	repo, err := s.run.OpenRepo(ctx, work.Target)
	if err != nil {
		return err
	}
	if err := blob.ReadJSON(ctx, s.run.Blobs, work.Policy, new(policy.Policy)); !failure.IsLost(err) {
		return err
	}
	if !repo.Git.Has(work.PolicyCommit) {
		if err := s.run.Refetch(ctx, repo, s.run.Thread.Targets[work.Target]); err != nil {
			return err
		}
	}
	if err := s.run.StorePolicy(ctx, repo, &work); err != nil {
		return err
	}
	s.run.Confine(repo.Policy)
	s.note("the pinned policy", s.run.Job.Step, func(record *job.Record) { record.Job.Work[i].Policy = work.Policy })
	return nil
}

// packs makes the packs of the checkpoint and of the head again, from any copy of their commits.
func (s *salvage) packs(ctx context.Context, i int, work job.Work) error {
	repo, err := s.run.RepoOf(ctx, begun(work))
	if err != nil {
		return err
	}
	checkpoint := *cmp.Or(work.Checkpoint, &job.Checkpoint{})
	lost := map[string]bool{}
	for _, key := range []string{checkpoint.Pack, work.Pack} {
		if key == "" {
			continue
		}
		err := s.run.ImportPack(ctx, repo, key)
		if err != nil && !failure.IsLost(err) {
			return err
		}
		lost[key] = err != nil
		repo.Imported[key] = true // git has all of it that there is
	}
	if !lost[checkpoint.Pack] && !lost[work.Pack] {
		return nil
	}
	if err := s.gather(ctx, repo, work, checkpoint); err != nil {
		return err
	}
	switch {
	case work.Pushed == "" || repo.Git.Has(work.Head):
	case repo.Git.Has(work.Pushed):
		work.Head = work.Pushed // GitHub's signed commit of the same tree
	default:
		work.LoseBranch()
		s.note("the pushed branch", job.Collect, func(record *job.Record) { record.Job.Work[i].LoseBranch() })
	}
	if lost[checkpoint.Pack] {
		found, err := s.checkpointPack(ctx, i, repo, work)
		if err != nil || !found {
			return err
		}
	}
	if lost[work.Pack] {
		return s.headPack(ctx, i, repo, work)
	}
	return nil
}

// begun returns some work as it was before the agent had changed anything.
func begun(work job.Work) job.Work {
	work.Checkpoint = nil
	work.Pack = ""
	return work
}

// checkpointPack stores the checkpoint again if its files are to be found, and otherwise has them made again.
func (s *salvage) checkpointPack(ctx context.Context, i int, repo *clone.Repo, work job.Work) (found bool, _ error) {
	state, err := repo.Checkpoint(work)
	if err != nil {
		return false, err
	}
	if !repo.Git.Has(state.Commit) {
		// The collected commits will do, unless the agent has changed something since.
		head, err := repo.Git.At(work.Head)
		if err != nil || (head.Tree != state.Tree && work.Pushed == "") {
			head = s.inWorkspace(ctx, i)
		}
		if head.Tree == "" || (head.Tree != state.Tree && work.Pushed == "") {
			from := job.Agent
			if !s.run.Job.Kind.HasAgent() {
				from = job.Prepare
			}
			s.note("the checkpoint", from, func(record *job.Record) { record.LoseCheckpoint(i) })
			return false, nil
		}
		head.Start = state.Start
		state = head
	}
	stored, err := s.run.PackAndStore(ctx, i, begun(work), state)
	s.note("the checkpoint's pack", s.run.Job.Step, func(record *job.Record) { record.Job.Work[i].Checkpoint = stored.Checkpoint })
	return true, err
}

// inWorkspace returns the state in which the agent left the job's ith work, or the zero one if that cannot be had.
func (s *salvage) inWorkspace(ctx context.Context, i int) worktree.Checkpoint {
	if s.run.Job.Attached || s.run.Job.Shared != "" {
		return worktree.Checkpoint{} // other jobs work there too
	}
	capture, err := s.rescue(ctx, i)
	if err != nil {
		s.run.Logf("could not look for the work in its workspace: %v", err)
	}
	return capture.Checkpoint
}

func (s *salvage) rescue(ctx context.Context, i int) (worktree.Capture, error) {
	var sources []workspace.Source
	for _, work := range s.run.Job.Work {
		repo, err := s.run.RepoOf(ctx, begun(work))
		if err != nil {
			return worktree.Capture{}, err
		}
		at, err := repo.Git.At(work.Start)
		if err != nil {
			return worktree.Capture{}, err
		}
		sources = append(sources, workspace.Source{Name: repo.String(), Repo: repo.Git, Policy: repo.Policy, At: at, Branch: s.run.BranchOf(work)})
	}
	workspaces, err := s.sandboxes.Factory(ctx)
	if err != nil {
		return worktree.Capture{}, err
	}
	return workspaces.Rescue(ctx, workspace.Spec{Workspace: s.run.Job.Workspace, Source: sources[0], Others: sources[1:]}, i)
}

// headPack stores the commits to publish again if they are to be found, and otherwise has them collected again.
func (s *salvage) headPack(ctx context.Context, i int, repo *clone.Repo, work job.Work) error {
	const what = "the commits to publish"
	if !repo.Git.Has(work.Head) {
		s.note(what, job.Collect, func(record *job.Record) { record.Job.Work[i].Pack = "" })
		return nil
	}
	s.note(what, s.run.Job.Step, func(record *job.Record) {
		record.Job.Work[i].Head = work.Head
		record.Job.Work[i].Pack = work.Pack
	})
	return s.run.StoreHead(ctx, &work)
}

// gather brings in the copies of some work that the steps of the history and the pushed branch may have.
func (s *salvage) gather(ctx context.Context, repo *clone.Repo, work job.Work, checkpoint job.Checkpoint) error {
	history, err := s.run.Store.History(ctx, s.run.Thread.ID)
	if err != nil {
		return err
	}
	err = undo.ImportSteps(ctx, s.run, repo, history.Entries, undo.Span{Target: work.Target, First: checkpoint, Last: checkpoint})
	if err != nil && !errors.As(err, new(job.UndoError)) {
		return err
	}
	if !s.run.Job.PushBegun && work.Pushed == "" {
		return nil
	}
	return s.run.Refetch(ctx, repo, s.run.Thread.Targets[work.Target])
}

// results has a lost proof signed again, and checks that are lost before their proof run again.
func (s *salvage) results(ctx context.Context, i int, work job.Work) error {
	if work.Proof != "" {
		files, err := s.run.Blobs.List(ctx, work.Proof)
		if err != nil || len(files) > 0 {
			return err
		}
		s.note("the proof", job.Sign, func(record *job.Record) {
			record.Job.Work[i].Proof = ""
			record.Job.Work[i].ProofCommit = ""
		})
	}
	if work.Checked == nil {
		return nil
	}
	if _, err := evidence.Read(ctx, s.run.Blobs, work.Checked); !failure.IsLost(err) {
		return err
	}
	from := job.Check
	if s.run.Job.NoAgent {
		from = job.Agent // where the catalog ran
	}
	s.note("the results of the checks", from, func(record *job.Record) { record.Job.Work[i].Checked = nil })
	return nil
}

func (s *salvage) conversation(ctx context.Context) error {
	if s.run.Thread.Conversation == "" || s.from != job.Agent {
		return nil
	}
	state, err := s.run.ReadConversation(ctx, job.Author)
	if err == nil {
		_, err = engine.TakenInputs(state)
	}
	if !failure.IsLost(err) {
		return err
	}
	s.note("the conversation", job.Agent, (*job.Record).LoseConversation)
	return nil
}

// images leaves out the agent's screenshots that are gone, and has those of the request fetched again if it can.
func (s *salvage) images(ctx context.Context) {
	gone := func(key string) bool { return key != "" && blob.Missing(ctx, s.run.Blobs, key) }
	if kept := slices.DeleteFunc(slices.Clone(s.run.Job.Observed.Screenshots), gone); len(kept) < len(s.run.Job.Observed.Screenshots) {
		s.note("screenshots", s.run.Job.Step, func(record *job.Record) {
			record.Job.Observed.Screenshots = kept
			record.NoteLoss(job.LostImages)
		})
	}
	images, lost := slices.Clone(s.run.Thread.Request.Images), false
	for i := range images {
		if s.from == job.Agent && gone(images[i].Blob) {
			images[i].Blob = ""
			lost = true
		}
	}
	if !lost {
		return
	}
	// Without their blobs they count as unseen, which the agent is told and the proof says.
	if fetched, err := attachment.Fetch(ctx, s.run, images, func(job.Image) bool { return true }); err == nil {
		images = fetched
	}
	s.note("the request's images", job.Agent, func(record *job.Record) { copy(record.Thread.Request.Images, images) })
}
