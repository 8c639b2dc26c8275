package stage

import (
	"context"
	"errors"
	"io/fs"

	"github.com/errand-bot/errand/jobs/ci"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// LoadPolicy reads the policy of the commits to which some work is pinned, and detects what that leaves out.
func (r *Run) LoadPolicy(ctx context.Context, repo *clone.Repo, pinned job.Work) (*policy.Policy, error) {
	return r.loadPolicy(ctx, repo, pinned, nil)
}

// LoadWithoutWorkflows is [Run.LoadPolicy] as if the repository had no CI.
func (r *Run) LoadWithoutWorkflows(ctx context.Context, repo *clone.Repo, pinned job.Work) (*policy.Policy, error) {
	// A file displaces the folder, and is then removed.
	return r.loadPolicy(ctx, repo, pinned, []worktree.Edit{{Path: ci.WorkflowFolder}, {Path: ci.WorkflowFolder, Remove: true}})
}

func (r *Run) loadPolicy(ctx context.Context, repo *clone.Repo, pinned job.Work, edits []worktree.Edit) (_ *policy.Policy, err error) {
	commit := pinned.PolicyCommit
	if past := r.Job.Backtest; past != nil && len(past.PolicyFiles) > 0 {
		for _, name := range policy.FileNames() {
			content, exists := past.PolicyFiles[name]
			edits = append(edits, worktree.Edit{Path: name, Content: []byte(content), Remove: !exists})
		}
	}
	if len(edits) > 0 {
		if commit, err = repo.Git.CommitEdits(ctx, commit, edits, "The files to read a policy from", worktree.Signature{}); err != nil {
			return nil, err
		}
	}
	tree, err := repo.Git.ListedFS(ctx, commit)
	if err != nil {
		return nil, err
	}
	var rules *policy.Policy
	ceiling := r.Settings.Ceiling(repo.String())
	shared, err := r.sharedFile(ctx, pinned, ceiling)
	if err == nil {
		rules, err = policy.Load(tree, shared, ceiling, known.ForPolicy())
	}
	if _, broken := errors.AsType[*policy.Error](err); broken {
		return nil, &job.Stop{Reason: job.BadPolicy, Detail: err.Error()}
	}
	return rules, err
}

// keptRepair is a repair that has passed its replay. It is kept as it was proposed, so that each job holds it to the
// operator's ceiling as that is then.
type keptRepair struct {
	Version int `json:"version"`
	// Of is the digest of the detected recipe. Once another is detected, the repair no longer applies.
	Of       string `json:"of"`
	Failure  string `json:"failure"`
	Proposal string `json:"proposal"`
}

const keptRepairVersion = 1

func repairKey(repo *clone.Repo) string { return "recipes/" + repo.Key() + ".json" }

// KeepRepair has the repository's later jobs start from a repair of its detected recipe.
func (r *Run) KeepRepair(ctx context.Context, repo *clone.Repo, detected *policy.Policy, failure, proposal string) error {
	return blob.WriteJSON(ctx, r.Blobs, repairKey(repo), keptRepair{keptRepairVersion, detected.RecipeDigest(), failure, proposal})
}

// DropRepair forgets the repository's repair.
func (r *Run) DropRepair(ctx context.Context, repo *clone.Repo) { r.DeleteBlob(ctx, repairKey(repo)) }

// withKeptRepair returns the policy with the repository's repair in it, if there is one that still applies.
func (r *Run) withKeptRepair(ctx context.Context, repo *clone.Repo, detected *policy.Policy) *policy.Policy {
	if !detected.SetupIsDetected() {
		return detected
	}
	var kept keptRepair
	err := blob.ReadJSON(ctx, r.Blobs, repairKey(repo), &kept)
	if err == nil && kept.Version == keptRepairVersion && kept.Of == detected.RecipeDigest() {
		var repaired *policy.Policy
		if repaired, err = detected.Repaired(kept.Proposal, r.Settings.Ceiling(repo.String()), known.ForPolicy()); err == nil {
			repaired.Mended = policy.Mending{By: policy.ByModel, Failure: kept.Failure, Earlier: true}
			return repaired
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Logf("the recipe that was repaired earlier cannot be used: %v", err)
	}
	return detected
}

// ReplacePolicy pins another recipe for the job's ith work. All that was checked under the last one is checked again.
func (r *Run) ReplacePolicy(ctx context.Context, i int, rules *policy.Policy) error {
	work := r.Job.Work[i]
	key := r.Job.Blob("policy-%d-%s-%s.json", work.Target, work.PolicyCommit, job.NewID())
	if err := blob.WriteJSON(ctx, r.Blobs, key, rules); err != nil {
		return err
	}
	err := r.Save(ctx, func(record *job.Record) {
		record.Job.Work[i].Policy = key
		record.Job.Work[i].Checked = nil
		record.Job.Attempts = 0
		record.Audit("", "recipe", rules.Mended.Sentence())
	})
	if err == nil {
		r.Repos[work.Target].Policy = nil // so that it is read back, and confined
	}
	return err
}
