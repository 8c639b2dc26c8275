package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// isLost reports whether an error means that a blob is gone or damaged, which no further attempt will change.
func isLost(err error) bool {
	fromAgent, ok := errors.AsType[*agent.Error](err)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrDamaged) || errors.Is(err, worktree.ErrBadPack) ||
		(ok && fromAgent.Cause == agent.CauseBadState)
}

// salvage is what a job can do about the blobs that it has lost.
type salvage struct {
	*run
	// lost names them, from is the step that makes the rest again, and changes put the record in line.
	lost    []string
	from    job.Step
	changes []func(*job.Record)
}

// salvageBlobs looks at every blob that the job still needs. It makes the lost ones again from what is left, or else
// sends the job back to the step that made them. It reports whether any was lost.
func (r *run) salvageBlobs(ctx context.Context) (bool, error) {
	s := &salvage{run: r, from: r.Job.Step}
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
	r.logf("%s", what)
	r.Log.Warn("a job has lost blobs, and goes on from what is left", "job", r.Job.ID, "lost", s.lost)
	err := r.update(ctx, func(record *job.Record) error {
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
	site, err := s.openSite(ctx, work.Target)
	if err != nil {
		return err
	}
	if err := blob.ReadJSON(ctx, s.Blobs, work.Policy, new(policy.Policy)); !isLost(err) {
		return err
	}
	if !site.git.Has(work.PolicyCommit) {
		if err := s.refetch(ctx, site, s.Thread.Targets[work.Target]); err != nil {
			return err
		}
	}
	if err := s.storePolicy(ctx, site, &work); err != nil {
		return err
	}
	s.confine(site.policy)
	s.note("the pinned policy", s.Job.Step, func(record *job.Record) { record.Job.Work[i].Policy = work.Policy })
	return nil
}

// packs makes the packs of the checkpoint and of the head again, from any copy of their commits.
func (s *salvage) packs(ctx context.Context, i int, work job.Work) error {
	site, err := s.site(ctx, begun(work))
	if err != nil {
		return err
	}
	checkpoint := *cmp.Or(work.Checkpoint, &job.Checkpoint{})
	lost := map[string]bool{}
	for _, key := range []string{checkpoint.Pack, work.Pack} {
		if key == "" {
			continue
		}
		err := s.importPack(ctx, site, key)
		if err != nil && !isLost(err) {
			return err
		}
		lost[key] = err != nil
		site.imported[key] = true // git has all of it that there is
	}
	if !lost[checkpoint.Pack] && !lost[work.Pack] {
		return nil
	}
	if err := s.gather(ctx, site, work, checkpoint); err != nil {
		return err
	}
	switch {
	case work.Pushed == "" || site.git.Has(work.Head):
	case site.git.Has(work.Pushed):
		work.Head = work.Pushed // GitHub's signed commit of the same tree
	default:
		work.LoseBranch()
		s.note("the pushed branch", job.Collect, func(record *job.Record) { record.Job.Work[i].LoseBranch() })
	}
	if lost[checkpoint.Pack] {
		found, err := s.checkpointPack(ctx, i, site, work)
		if err != nil || !found {
			return err
		}
	}
	if lost[work.Pack] {
		return s.headPack(ctx, i, site, work)
	}
	return nil
}

// begun returns some work as it was before the agent had changed anything.
func begun(work job.Work) job.Work {
	work.Checkpoint, work.Pack = nil, ""
	return work
}

// checkpointPack stores the checkpoint again if its files are to be found, and otherwise has them made again.
func (s *salvage) checkpointPack(ctx context.Context, i int, site *site, work job.Work) (found bool, _ error) {
	state, err := site.checkpoint(work)
	if err != nil {
		return false, err
	}
	if !site.git.Has(state.Commit) {
		// The collected commits will do, unless the agent has changed something since.
		head, err := site.git.At(work.Head)
		if err != nil || (head.Tree != state.Tree && work.Pushed == "") {
			head = s.inWorkspace(ctx, i)
		}
		if head.Tree == "" || (head.Tree != state.Tree && work.Pushed == "") {
			from := job.Agent
			if s.Job.Undo != nil {
				from = job.Prepare
			}
			s.note("the checkpoint", from, func(record *job.Record) { record.LoseCheckpoint(i) })
			return false, nil
		}
		head.Start = state.Start
		state = head
	}
	stored, err := s.packAndStore(ctx, i, begun(work), state)
	s.note("the checkpoint's pack", s.Job.Step, func(record *job.Record) { record.Job.Work[i].Checkpoint = stored.checkpoint })
	return true, err
}

// inWorkspace returns the state in which the agent left the job's ith work, or the zero one if that cannot be had.
func (s *salvage) inWorkspace(ctx context.Context, i int) worktree.Checkpoint {
	if s.Job.Attached || s.Job.Shared != "" {
		return worktree.Checkpoint{} // other jobs work there too
	}
	capture, err := s.rescue(ctx, i)
	if err != nil {
		s.logf("could not look for the work in its workspace: %v", err)
	}
	return capture.Checkpoint
}

func (s *salvage) rescue(ctx context.Context, i int) (worktree.Capture, error) {
	var sources []bench.Source
	for _, work := range s.Job.Work {
		site, err := s.site(ctx, begun(work))
		if err != nil {
			return worktree.Capture{}, err
		}
		at, err := site.git.At(work.Start)
		if err != nil {
			return worktree.Capture{}, err
		}
		sources = append(sources, bench.Source{Name: site.repo.String(), Repo: site.git, Policy: site.policy, At: at, Branch: s.branch(work)})
	}
	benches, err := s.factory(ctx)
	if err != nil {
		return worktree.Capture{}, err
	}
	return benches.Rescue(ctx, bench.Spec{Workspace: s.Job.Workspace, Source: sources[0], Others: sources[1:]}, i)
}

// headPack stores the commits to publish again if they are to be found, and otherwise has them collected again.
func (s *salvage) headPack(ctx context.Context, i int, site *site, work job.Work) error {
	const what = "the commits to publish"
	if !site.git.Has(work.Head) {
		s.note(what, job.Collect, func(record *job.Record) { record.Job.Work[i].Pack = "" })
		return nil
	}
	var pack bytes.Buffer
	if err := site.git.Pack(ctx, &pack, work.Head, work.Start); err != nil {
		return err
	}
	key := s.Job.Blob("packs/head-%s.pack", work.Head)
	s.note(what, s.Job.Step, func(record *job.Record) { record.Job.Work[i].Head, record.Job.Work[i].Pack = work.Head, key })
	return blob.Write(ctx, s.Blobs, key, pack.Bytes())
}

// gather brings in the copies of some work that the steps of the history and the pushed branch may have.
func (s *salvage) gather(ctx context.Context, site *site, work job.Work, checkpoint job.Checkpoint) error {
	history, err := s.Store.History(ctx, s.Thread.ID)
	if err != nil {
		return err
	}
	err = s.importSteps(ctx, site, history.Entries, span{target: work.Target, first: checkpoint, last: checkpoint})
	if err != nil && !errors.As(err, new(job.UndoError)) {
		return err
	}
	if !s.Job.PushBegun && work.Pushed == "" {
		return nil
	}
	return s.refetch(ctx, site, s.Thread.Targets[work.Target])
}

// results has a lost proof signed again, and checks that are lost before their proof run again.
func (s *salvage) results(ctx context.Context, i int, work job.Work) error {
	if work.Proof != "" {
		files, err := s.Blobs.List(ctx, work.Proof)
		if err != nil || len(files) > 0 {
			return err
		}
		s.note("the proof", job.Sign, func(record *job.Record) { record.Job.Work[i].Proof, record.Job.Work[i].ProofCommit = "", "" })
	}
	if work.Checked == nil {
		return nil
	}
	if err := blob.ReadJSON(ctx, s.Blobs, work.Checked.Evidence+".json", new(findings)); !isLost(err) {
		return err
	}
	from := job.Check
	if s.Job.NoAgent {
		from = job.Agent // where the catalog ran
	}
	s.note("the results of the checks", from, func(record *job.Record) { record.Job.Work[i].Checked = nil })
	return nil
}

func (s *salvage) conversation(ctx context.Context) error {
	if s.Thread.Conversation == "" || s.from != job.Agent {
		return nil
	}
	state, err := blob.Read(ctx, s.Blobs, s.Thread.Conversation)
	if err == nil {
		_, err = engine.TakenInputs(state)
	}
	if !isLost(err) {
		return err
	}
	s.note("the conversation", job.Agent, (*job.Record).LoseConversation)
	return nil
}

// images leaves out the agent's screenshots that are gone, and has those of the request fetched again if it can.
func (s *salvage) images(ctx context.Context) {
	gone := func(key string) bool { return key != "" && blob.Missing(ctx, s.Blobs, key) }
	if kept := slices.DeleteFunc(slices.Clone(s.Job.Observed.Screenshots), gone); len(kept) < len(s.Job.Observed.Screenshots) {
		s.note("screenshots", s.Job.Step, func(record *job.Record) {
			record.Job.Observed.Screenshots = kept
			record.NoteLoss(job.LostImages)
		})
	}
	images, lost := slices.Clone(s.Thread.Request.Images), false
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
	if fetched, err := s.fetchShown(ctx, images, func(job.Image) bool { return true }); err == nil {
		images = fetched
	}
	s.note("the request's images", job.Agent, func(record *job.Record) { copy(record.Thread.Request.Images, images) })
}
