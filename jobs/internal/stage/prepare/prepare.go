// Package prepare is the first stage of every job. It pins each repository's policy to one commit of the default
// branch, checks the requester's access, and settles the profile, the base and the branch. It reads what people have written
// since the agent last looked. It starts no command.
package prepare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/attachment"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/templates/markdown"
)

// Stage prepares a job.
type Stage struct {
	// Sandboxes are told of the profile and the policy that are settled here.
	Sandboxes interface {
		Route()
		Reset()
		Backend() sandbox.Backend
	}
	Graphs *codegraph.Indexer
}

// Run pins each repository's policy, and settles which commit the work starts from and which branch it goes to.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	awaitRivals := lookForRivals(ctx, r)
	defer awaitRivals()
	targets := slices.Clone(r.Thread.Targets)
	var works []job.Work
	for _, i := range concerned(r) {
		work := job.Work{Target: i}
		if kept := slices.IndexFunc(r.Job.Work, func(w job.Work) bool { return w.Target == i && w.Checkpoint != nil }); kept >= 0 && r.Job.Kind.HasAgent() {
			work = r.Job.Work[kept]
		}
		if err := prepareTarget(ctx, r, &targets[i], &work); err != nil {
			return job.Result{}, err
		}
		works = append(works, work)
	}
	if slices.ContainsFunc(targets, func(t job.Target) bool { return t.Repo.Private != targets[0].Repo.Private }) {
		return job.Result{}, &job.Stop{Reason: job.MixedVisibility}
	}
	if err := s.settleProfile(ctx, r, targets, works); err != nil {
		return job.Result{}, err
	}
	adoptSnapshot, err := startFromSnapshot(ctx, r, works)
	if err != nil {
		return job.Result{}, err
	}
	adoptTest, err := startFromReproduction(ctx, r, works[0])
	if err != nil {
		return job.Result{}, err
	}
	images, err := attachment.Fetch(ctx, r, r.Thread.Request.Images, func(job.Image) bool { return true })
	if err != nil {
		return job.Result{}, err
	}
	diff, err := diffForReview(ctx, r, works[0])
	if err != nil {
		return job.Result{}, err
	}
	unread, err := catchUp(ctx, r)
	if err != nil {
		return job.Result{}, err
	}
	rivals := awaitRivals()
	if rivals.err != nil {
		r.Logf("could not look for pull requests that address the issue: %v", rivals.err)
	}

	s.Sandboxes.Reset() // the gates may have changed

	// The index would compete with the agent's start, so it waits for the first command to end.
	if index := sync.OnceFunc(func() { s.indexMainlines(r, works) }); r.Job.Kind.HasAgent() {
		r.AfterStart = index
	} else {
		index()
	}
	attach := !r.Repos[works[0].Target].Policy.Gates.AllowCreate
	needsPlan := requiresPlan(r, targets, works)
	return job.Done(func(record *job.Record) {
		record.Job.Work = works
		record.Job.Attached = attach
		adoptSnapshot(record)
		adoptTest(record)
		if needsPlan {
			record.Job.PlanFirst()
		}
		copy(record.Thread.Request.Images, images) // an instruction may have added more since
		if len(record.Thread.Changes) > 0 && !slices.ContainsFunc(targets, func(t job.Target) bool { return t.Head != "" }) {
			record.Thread.Changes = nil // they describe pull requests that are closed
		}
		for _, work := range works {
			now, prepared := &record.Thread.Targets[work.Target], targets[work.Target]
			if prepared.Closed == now.Closed {
				prepared.Handled = now.Handled // the inbox may have added to it meanwhile
			}
			*now = prepared
		}
		if record.Job.Kind.HasAgent() {
			unread.tell(record, rivals.announce(record)...)
		}
		if diff != "" {
			record.Job.Tell(job.Input{Kind: job.InputDiff, Text: diff})
		}
	}), nil
}

// concerned returns the targets that the job works on: all of them, or the one whose pull request it reads.
func concerned(r *stage.Run) []int {
	if !r.Job.Kind.Changes() {
		return []int{max(r.Thread.TargetAt(r.Job.Place), 0)}
	}
	all := make([]int, len(r.Thread.Targets))
	for i := range all {
		all[i] = i
	}
	return all
}

func prepareTarget(ctx context.Context, r *stage.Run, target *job.Target, work *job.Work) error {
	repo, err := r.OpenRepo(ctx, work.Target)
	if err != nil {
		return err
	}
	if err := repo.Refresh(ctx); err != nil {
		return err
	}
	target.Repo = repo.Repo
	if err := r.Authorise(ctx, repo); err != nil {
		return err
	}
	// Each exchange with GitHub is several round trips, so the branches are listed while the mainline is fetched.
	branches := sync.OnceValues(func() (worktree.Branches, error) { return repo.Branches(ctx) })
	if r.Job.Kind.Changes() {
		var listing sync.WaitGroup
		listing.Go(func() { _, _ = branches() })
		defer listing.Wait()
	}
	if err := pinPolicy(ctx, r, repo, work); err != nil {
		return err
	}
	if past := r.Job.Backtest; past != nil && !r.Job.Kind.Changes() {
		return startAtCommit(ctx, repo, work, past.Commit)
	} else if !r.Job.Kind.Changes() {
		return startReading(ctx, r, repo, *target, work)
	}
	taken, err := branches()
	if err != nil {
		return err
	}
	if work.Checkpoint != nil { // a retry goes on from where it was
		*target, err = upstream.Realign(ctx, r, repo, *target, *work, taken)
		return err
	}

	if err := settleBase(ctx, r, repo, target); err != nil {
		return err
	}
	work.BaseTip = work.PolicyCommit
	if target.Base != repo.Mainline {
		if work.BaseTip, err = repo.FetchBranch(ctx, target.Base); err != nil {
			return err
		}
	}
	if target.Branch, err = upstream.NameBranch(r, *target, taken); err != nil {
		return err
	}
	if taken.Has(target.Branch) {
		if work.RemoteHead, err = repo.FetchIfThere(ctx, target.Branch); err != nil {
			return err
		}
	}
	work.Start = cmp.Or(work.RemoteHead, work.BaseTip)
	if r.Job.Cause == job.ByConflict && r.Thread.TargetAt(r.Job.Place) == work.Target {
		work.Merge = work.BaseTip
	}
	return nil
}

// pinPolicy reads the policy at the default branch as it is now, and at the organisation's.
func pinPolicy(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work) error {
	var fetching errgroup.Group
	fetching.Go(func() (err error) {
		work.PolicyCommit, err = repo.FetchBranch(ctx, repo.Mainline)
		return err
	})
	var err error
	work.Organisation, err = r.FindOrganisation(ctx, repo.Repo)
	if err := cmp.Or(fetching.Wait(), err); err != nil {
		return err
	}
	if err := r.StorePolicy(ctx, repo, work); err != nil {
		return err
	}
	// The job may have been queued for long.
	if by := r.Job.Automation; r.Job.Cause == job.ByAutomation && !slices.ContainsFunc(repo.Policy.Automations, func(a job.Automation) bool { return a.Name == by.Name }) {
		return &job.Stop{Reason: job.AutomationGone, Items: []string{by.Name}}
	}
	return nil
}

// startAtPull points a job at a pull request's head, which GitHub shows even for a fork.
func startAtPull(ctx context.Context, repo *clone.Repo, work *job.Work, number int) error {
	pull, err := repo.Forge.Pull(ctx, number)
	if err != nil {
		return err
	}
	if work.BaseTip, err = repo.FetchBranch(ctx, pull.Base.Name); err != nil {
		return err
	}
	work.PullBase = pull.Base.Name
	ref := worktree.PullRef(pull.Number)
	if !pull.Fork {
		ref = worktree.BranchRef(pull.Head.Name) // the pull ref can lag behind it
	}
	if work.Start, err = repo.Fetch(ctx, ref); errors.Is(err, worktree.ErrNoSuchRef) {
		return &job.Stop{Reason: job.NoBranch, Items: []string{pull.Head.Name}}
	} else if err != nil {
		return err
	}
	work.Head = work.Start
	work.Fork = pull.Fork
	work.Checkpoint = nil
	work.Checked = nil
	work.Base, err = repo.Git.MergeBase(ctx, work.BaseTip, work.Head)
	return err
}

// startAtCommit points a backtest's check at a child of the default branch.
func startAtCommit(ctx context.Context, repo *clone.Repo, work *job.Work, commit string) error {
	work.PullBase = repo.Mainline
	work.BaseTip = work.PolicyCommit
	work.Base = work.PolicyCommit
	work.Start = commit
	work.Head = commit
	return repo.Forge.Fetching(ctx, func(remote worktree.Remote) error { return repo.Git.Mirror().FetchCommit(ctx, remote, commit) })
}

// settleBase chooses the branch that the pull request targets. One that is open keeps its own.
func settleBase(ctx context.Context, r *stage.Run, repo *clone.Repo, target *job.Target) error {
	if target.PullRequest != nil {
		pull, err := repo.Forge.Pull(ctx, target.PullRequest.Number)
		if err != nil && !github.IsSurelyGone(err) {
			return err
		}
		if pull.Open {
			target.Base = pull.Base.Name
			target.PullRequest.Closed = false
			return nil
		}
		if place, _ := target.Place(); place.Key() == r.Job.Place.Key() {
			return &job.Stop{Reason: job.PullClosed}
		}
		*target = job.Target{Repo: target.Repo, Closed: target.Closed + 1}
	}
	target.Base = cmp.Or(repo.Policy.Base, repo.Mainline)
	if r.Job.Backtest != nil {
		target.Base = repo.Mainline // there is no other
	}
	if origin := r.Thread.Origin; origin.Pull && origin.Repo.ID == repo.ID {
		// Errand pushes only to branches of its own, so a change to a person's pull request is proposed to their branch.
		pull, err := repo.Forge.Pull(ctx, origin.Number)
		if err != nil {
			return err
		}
		target.Base = pull.Head.Name
	}
	return nil
}

// settleProfile chooses the job's profile, now that the repositories' files and visibility are known.
func (s Stage) settleProfile(ctx context.Context, r *stage.Run, targets []job.Target, works []job.Work) error {
	var repos []job.Repo
	for _, target := range targets {
		repos = append(repos, target.Repo)
	}
	inFile := r.Repos[works[0].Target].Policy.Profile
	name, err := r.Settings.ChooseProfile(repos, r.Thread.Profile, inFile)
	if err != nil {
		return failure.OfProfile(err)
	}
	if wanted := cmp.Or(r.Thread.Profile, inFile, name); wanted != name {
		r.Logf("the profile is %s, not %s, because the repository is public", name, wanted)
	}
	err = r.Save(ctx, func(record *job.Record) { record.Job.Profile = name })
	r.UseProfile()
	s.Sandboxes.Route()
	for _, work := range works {
		r.Confine(r.Repos[work.Target].Policy)
	}
	return err
}

// maxDiffBytes is how much of a diff the agent is given to review.
const maxDiffBytes = 150_000

func diffForReview(ctx context.Context, r *stage.Run, work job.Work) (string, error) {
	if !r.Job.Kind.Spec().ReadsDiff {
		return "", nil
	}
	patch, err := r.Repos[work.Target].Git.Patch(ctx, work.Base, work.Head)
	return fmt.Sprintf("git diff %s %s\n\n%s", work.Base, work.Head, markdown.Clip(maxDiffBytes, patch)), err
}

// indexMainlines has the default branches that were just fetched indexed in the background.
func (s Stage) indexMainlines(r *stage.Run, works []job.Work) {
	gates := r.Repos[works[0].Target].Policy.Gates
	// The index of one backtest's commit would show an earlier one's agent the future.
	if !gates.AllowCreate || !gates.AllowAgent || r.Job.Backtest != nil {
		return
	}
	for _, work := range works {
		repo := r.Repos[work.Target]
		mainline := &codegraph.Mainline{
			Key: repo.Key(), Name: repo.String(), Mirror: repo.Git.Mirror(), Commit: work.PolicyCommit,
			Backend: s.Sandboxes.Backend(), Limits: r.Limits.Sandbox,
		}
		s.Graphs.Schedule(mainline.Key, func(context.Context) (*codegraph.Mainline, error) { return mainline, nil })
	}
}
