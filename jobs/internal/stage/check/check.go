// Package check is the stage that runs the checks on each head, in sandboxes that the agent has never entered. Each
// verdict is saved as it is reached, so a restart repeats only the checks that were under way.
package check

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Stage checks the collected commits.
type Stage struct {
	Sandboxes interface {
		Factory(context.Context) (*workspace.Factory, error)
		HostWait(ctx context.Context, repo *clone.Repo, hosts []string, why string) job.Wait
	}
	// Checks is [checks.Run].
	Checks func(context.Context, checks.Input) (checks.Result, error)
	// Mend, if it is set, may pin another recipe for some work whose own failed on the base, and reports whether it did.
	Mend func(ctx context.Context, r *stage.Run, index int, found proof.Evidence) (bool, error)
}

// Run runs the checks on each head, and hands what fails back to the agent while repairs are left. What passes
// only because the tests ask too little goes back once.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	for i, work := range r.Job.Work {
		// With no change anywhere, the first repository's checks are the evidence for the agent's report.
		if wanted := work.Changed || (i == 0 && r.Job.Outcome != job.Changed); wanted && work.Checked == nil {
			if wait, err := s.checkWork(ctx, r, i); err != nil {
				return job.Result{}, err
			} else if wait != nil {
				return job.Await(*wait), nil
			}
		}
	}
	var repairs, advice []string
	for _, work := range r.Job.Work {
		if work.Checked == nil || work.Pushed != "" {
			continue
		}
		if work.Changed && work.Checked.Repair != "" {
			repairs = append(repairs, r.Thread.Targets[work.Target].Repo.String()+"\n"+work.Checked.Repair)
		}
		if work.Changed && work.Checked.Advice != "" {
			advice = append(advice, r.Thread.Targets[work.Target].Repo.String()+"\n"+work.Checked.Advice)
		}
	}
	if len(repairs) > 0 && r.MayRepair() {
		return job.Repair(job.Input{Kind: job.InputRepair, Text: strings.Join(repairs, "\n\n")}, nil), nil
	}
	// Some mutants change nothing that a test could see, so what is left after one round is shown and not asked for again.
	// This spends no repair round, and needs one: the new tests may well fail.
	if len(advice) > 0 && r.MayRepair() && !r.Job.ToldOfWeakTests {
		return job.Back(job.Agent, func(record *job.Record) {
			record.Job.Tell(job.Input{Kind: job.InputWeakTests, Text: strings.Join(advice, "\n\n")})
			record.Job.ToldOfWeakTests = true
		}), nil
	}
	return job.Done(nil), nil
}

// checkWork checks one head and saves the result, unless the job must first wait for a host.
func (s Stage) checkWork(ctx context.Context, r *stage.Run, index int) (*job.Wait, error) {
	workspaces, err := s.Sandboxes.Factory(ctx)
	if err != nil {
		return nil, err
	}
	scratch := evidence.Folder(r)
	defer os.RemoveAll(scratch)
	input := checks.Input{
		Workspaces: workspaces, WorkspaceID: r.Job.Workspace + job.CheckSuffix, Cache: r.Blobs, Redactor: r.Redactor, Log: r.Log,
		BaseIsCold: !r.Job.Kind.HasAgent(),
		ProbeLimit: r.Limits.RevertTime, Coverage: r.Job.Kind.Spec().MeasuresCoverage, AllScanners: r.Job.Kind.Spec().RunsScanners, Scratch: scratch,
	}
	for i, work := range r.Job.Work {
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return nil, err
		}
		if i == index {
			input.Repository = repo.String()
			input.Repo = repo.Git
			input.Policy = repo.Policy
			input.Base = work.Base
			input.Head = work.Head
			continue
		}
		at, err := repo.Git.At(work.Head)
		if err != nil {
			return nil, err
		}
		input.Others = append(input.Others, workspace.Source{Name: repo.String(), Repo: repo.Git, Policy: repo.Policy, At: at, Base: work.Base})
	}
	result, err := s.Checks(ctx, input)
	if err != nil {
		return nil, err
	}
	if s.Mend != nil {
		if mended, err := s.Mend(ctx, r, index, result.Evidence); err != nil {
			return nil, err
		} else if mended {
			return s.checkWork(ctx, r, index)
		}
	}
	if wait := s.setupHostWait(ctx, r, r.Job.Work[index], &result); wait != nil {
		return wait, nil
	}
	if r.Job.Backtest != nil && result.Repair != "" && hasNetwork(input.Policy) {
		result.Repair = withheld
	}
	checked, err := evidence.Store(ctx, r, r.Job.Work[index], result)
	if err != nil {
		return nil, err
	}
	return nil, r.Save(ctx, func(record *job.Record) {
		record.Job.Work[index].Checked = checked
		record.Job.Attempts = 0
		record.Audit("", "checked", string(checked.Verdict)+": "+checked.Reason)
	})
}

// withheld is all that a backtest's agent hears from checks in which its code could have fetched a later release.
const withheld = "The checks fail with your change. Their output is not shown in this job: run the commands yourself to see it."

func hasNetwork(rules *policy.Policy) bool {
	return slices.ContainsFunc(slices.Concat(rules.Setup, rules.Commands), func(c policy.Command) bool { return !c.Egress.IsClosed() })
}

// setupHostWait returns what the job must wait for if the head's set-up failed in the checks for want of a host, which is no fault
// for the agent to repair. Once a person has chosen to do without, the result stands.
func (s Stage) setupHostWait(ctx context.Context, r *stage.Run, work job.Work, result *checks.Result) *job.Wait {
	setupFailed := slices.ContainsFunc(result.Evidence.Runs, func(run proof.Run) bool {
		return run.Name == "setup" && run.Way == proof.OnHead && run.Status == proof.Fail
	})
	// A check that follows a push has no comment in which to wait.
	if !setupFailed || len(result.Blocked) == 0 || r.Job.Cause == job.ByPush {
		return nil
	}
	if len(r.Job.SkippedHosts) > 0 {
		result.Repair = ""
		return nil
	}
	wait := s.Sandboxes.HostWait(ctx, r.Repos[work.Target], result.Blocked, "")
	wait.InChecks = true
	return &wait
}
