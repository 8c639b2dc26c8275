// Package repair mends a detected recipe that fails on the base. What a repository's own file says is never touched.
//
// It tries what costs least first: the detected recipe in place of an earlier repair, then the one that the manifests
// give without the CI workflow, then an install that runs no package's scripts, and then a model's.
// Each must work on the base in a fresh sandbox before it is pinned.
// If none does, the job goes on with no set-up, and its checks say why they could not run.
//
// The model has a sandbox and a conversation of its own, and is told nothing of the request.
package repair

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Mender mends the recipes of one run. Each method reports whether it pinned another policy, after which the step
// begins again.
type Mender struct{ Sandboxes *provision.Sandboxes }

// mending is the work on one repository's recipe.
type mending struct {
	*stage.Run
	sandboxes *provision.Sandboxes
	index     int
	repo      *clone.Repo
	base      string
	// detected is the policy as the repository gives it.
	detected *policy.Policy
}

// begin returns nil for a recipe that the job has mended already.
func (mender Mender) begin(ctx context.Context, r *stage.Run, i int) (_ *mending, err error) {
	m, work := &mending{Run: r, sandboxes: mender.Sandboxes, index: i}, r.Job.Work[i]
	if m.repo, err = r.RepoOf(ctx, work); err != nil {
		return nil, err
	}
	if had := m.repo.Policy.Mended; had.By != "" && !had.Earlier {
		return nil, nil
	}
	m.base = work.Base
	if r.Job.Step.Before(job.Check) {
		if m.base, err = m.repo.Git.MergeBase(ctx, work.BaseTip, work.Start); err != nil {
			return nil, err
		}
	}
	m.detected, err = r.LoadPolicy(ctx, m.repo, work)
	return m, err
}

// AfterStart is for the error with which the agent's sandbox failed to start.
func (mender Mender) AfterStart(ctx context.Context, r *stage.Run, cause error) (bool, error) {
	missing, lacksTool := errors.AsType[*workspace.MissingToolError](cause)
	if !lacksTool && !errors.As(cause, new(*workspace.SetupError)) {
		return false, nil
	}
	forCommand := lacksTool && strings.HasPrefix(missing.For, "the command ")
	for i, work := range r.Job.Work {
		rules := r.Repos[work.Target].Policy
		ownCommands := slices.ContainsFunc(rules.Commands, func(c policy.Command) bool { return !c.Detected })
		if !rules.SetupIsDetected() || forCommand && ownCommands {
			continue
		}
		m, err := mender.begin(ctx, r, i)
		if err != nil {
			return false, err
		} else if m == nil {
			continue
		}
		// It may be another repository's recipe that fails, or only the work that was done since the base.
		failed, err := m.try(ctx, m.repo.Policy, checks.TryStart)
		if err != nil {
			return false, err
		} else if !failed.Starts {
			return m.mend(ctx, failed)
		}
	}
	return false, nil
}

// AfterChecks is for what the checks of the job's ith work showed. It calls no model.
func (mender Mender) AfterChecks(ctx context.Context, r *stage.Run, i int, found proof.Evidence) (bool, error) {
	fault := faultOnBase(found)
	if fault == "" {
		return false, nil
	}
	m, err := mender.begin(ctx, r, i)
	if m == nil || err != nil {
		return false, err
	}
	works, _, err := m.tryOthers(ctx, &checks.Trial{Fault: fault, Starts: !strings.HasPrefix(fault, "setup: ")})
	if works == nil || err != nil {
		return false, err
	}
	return m.pin(ctx, works)
}

// faultOnBase says how the recipe failed on the base, if that left a change unverified.
func faultOnBase(found proof.Evidence) string {
	if found.Verdict != proof.Unverified {
		return ""
	}
	for _, run := range found.Runs {
		if run.Way != proof.OnBase || !run.Required || run.Rerun || run.Counts != nil && run.Counts.Passed > 0 {
			continue
		}
		if run.Status != proof.Pass {
			return strings.TrimSuffix(run.Name+": "+string(run.Status)+", "+run.Detail, ", ")
		} else if run.Counts != nil {
			return run.Name + ": no test passed"
		}
	}
	return ""
}

func (m *mending) mend(ctx context.Context, failed checks.Trial) (bool, error) {
	works, starts, err := m.tryOthers(ctx, &failed)
	switch {
	case err != nil:
		return false, err
	case works != nil:
		return m.pin(ctx, works)
	}
	// Where a person can allow the host, or no agent is to follow, the job waits or stops as with any other set-up.
	hosts := m.sandboxes.HostWait(ctx, m.repo, failed.Blocked, "")
	if starts == nil && len(hosts.Barred) < len(hosts.Hosts) || !m.repo.Policy.Gates.AllowAgent || !m.HasModel() {
		return m.pin(ctx, starts)
	}
	repaired, why, err := m.repair(ctx, failed)
	switch {
	case err != nil:
		return false, err
	case repaired != nil:
		return m.pin(ctx, repaired)
	case starts != nil || len(failed.Blocked) > 0:
		return m.pin(ctx, starts)
	}
	return m.pin(ctx, m.marked(m.detected, policy.ByNothing, failed.Fault, why))
}

// tryOthers tries the recipes that need no model. It returns the first whose tests run, or else one that at least
// starts. Where an earlier repair had taken the detected recipe's place, failed becomes that recipe's own trial.
func (m *mending) tryOthers(ctx context.Context, failed *checks.Trial) (works, starts *policy.Policy, err error) {
	if m.repo.Policy.Mended.Earlier {
		m.Logf("the recipe that was repaired earlier fails on the base: trying the detected one")
		if *failed, err = m.try(ctx, m.detected, checks.TryTests); err != nil {
			return nil, nil, err
		} else if failed.Fault == "" {
			m.DropRepair(ctx, m.repo)
			return m.detected, nil, nil
		} else if failed.Starts {
			starts = m.detected
		}
	}
	plain, err := m.LoadWithoutWorkflows(ctx, m.repo, m.Job.Work[m.index])
	if err != nil {
		return nil, starts, err
	}
	if len(plain.Commands) > 0 && plain.RecipeDigest() != m.detected.RecipeDigest() {
		m.Logf("the recipe from the CI workflow fails on the base (%s): trying the manifests'", failed.Fault)
		// All but the recipe stays as it was, the paths that the workflows protect too.
		other := m.marked(m.detected, policy.ByManifests, failed.Fault, "")
		other.Toolchains = plain.Toolchains
		other.Setup = plain.Setup
		other.Services = plain.Services
		other.Commands = plain.Commands
		switch trial, err := m.try(ctx, other, checks.TryTests); {
		case err != nil:
			return nil, nil, err
		case trial.Fault == "":
			return other, nil, nil
		case trial.Starts:
			starts = other
		}
	}
	// A host that was refused is for a person to allow.
	if failed.Starts || starts != nil || len(failed.Blocked) > 0 {
		return nil, starts, nil
	}
	works, err = m.tryWithoutScripts(ctx, failed.Fault)
	return works, nil, err
}

func (m *mending) tryWithoutScripts(ctx context.Context, fault string) (*policy.Policy, error) {
	spare := m.marked(m.detected, policy.ByNoScripts, fault, "")
	spare.Setup = known.WithoutScripts(spare.Setup)
	if spare.Setup == nil || !m.detected.SetupIsDetected() {
		return nil, nil
	}
	m.Logf("the recipe fails on the base (%s): trying it without the packages' install scripts", fault)
	if trial, err := m.try(ctx, spare, checks.TryTests); err != nil || trial.Fault != "" {
		return nil, err
	}
	return spare, nil
}

func (m *mending) marked(rules *policy.Policy, by policy.Mender, failure, detail string) *policy.Policy {
	marked := *rules
	marked.Mended = policy.Mending{By: by, Failure: m.Publishable(failure), Detail: m.Publishable(detail)}
	return &marked
}

func (m *mending) try(ctx context.Context, rules *policy.Policy, trial func(context.Context, checks.Input) (checks.Trial, error)) (checks.Trial, error) {
	workspaces, err := m.sandboxes.Factory(ctx)
	if err != nil {
		return checks.Trial{}, err
	}
	scratch := evidence.Folder(m.Run)
	defer os.RemoveAll(scratch)
	return trial(ctx, checks.Input{
		Repository: m.repo.String(), Repo: m.repo.Git, Base: m.base, Policy: rules,
		Workspaces: workspaces, WorkspaceID: m.Job.Workspace + job.CheckSuffix, Scratch: scratch, Redactor: m.Redactor, Log: m.Log,
	})
}

// pin makes a policy the job's, unless it is nil.
func (m *mending) pin(ctx context.Context, rules *policy.Policy) (bool, error) {
	if rules == nil {
		return false, nil
	}
	if sentence := rules.Mended.Sentence(); sentence != "" {
		m.Logf("%s", sentence)
	}
	// What the failed set-up left in the agent's workspace must not pass for the new one's.
	if !m.Job.AgentRan() && !m.Job.Attached {
		if err := m.sandboxes.Backend().Remove(ctx, m.Job.Workspace); err != nil {
			return false, err
		}
	}
	return true, m.ReplacePolicy(ctx, m.index, rules)
}
