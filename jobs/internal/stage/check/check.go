// Package check is the stage that runs the checks on each head, in sandboxes that the agent has never entered. Each
// result is kept as it comes, so a restart repeats only the runs that were under way.
package check

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/sideline"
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
		Side() *sideline.Line
		HostWait(ctx context.Context, repo *clone.Repo, hosts []string, why string) job.Wait
	}
	// Checks is [checks.Run].
	Checks func(context.Context, checks.Input) (checks.Result, error)
	// Reproduce is [checks.Reproduce], which takes its place for a test with no fix.
	Reproduce func(context.Context, checks.Input, checks.Earlier) (checks.Result, error)
	// Mend, if it is set, may pin another recipe for some work whose own failed on the base, and reports whether it did.
	Mend func(ctx context.Context, r *stage.Run, index int, found proof.Evidence) (bool, error)

	// ahead is what [Stage.Meanwhile] has set off.
	ahead atomic.Pointer[checks.Ahead]
}

// Run runs the checks on each head, and hands what fails back to the agent while repairs are left. What passes
// only because the tests ask too little goes back once.
func (s *Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	for i, work := range r.Job.Work {
		// With no change anywhere, the first repository's checks are the evidence for the agent's report.
		if wanted := work.Changed || (i == 0 && r.Job.Outcome != job.Changed); wanted && work.Checked == nil {
			if result, err := s.checkWork(ctx, r, i); err != nil || !result.IsZero() {
				return result, err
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

// input has all that a check of some work needs but its commits.
func (s *Stage) input(ctx context.Context, r *stage.Run, work job.Work) (checks.Input, error) {
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return checks.Input{}, err
	}
	workspaces, err := s.Sandboxes.Factory(ctx)
	kind := r.Job.Kind.Spec()
	return checks.Input{
		Repository: repo.String(), Repo: repo.Git, Policy: repo.Policy, Scratch: evidence.Folder(r), Redactor: r.Redactor, Log: r.Log,
		Workspaces: workspaces, WorkspaceID: r.Job.Workspace + job.CheckSuffix, Side: s.Sandboxes.Side(), Cache: r.Blobs, Job: r.Job.ID,
		BaseIsCold: !r.Job.Kind.HasAgent(), ProbeLimit: r.Limits.RevertTime, Coverage: kind.MeasuresCoverage, AllScanners: kind.RunsScanners,
	}, err
}

// checkWork checks one head and saves the verdict. It returns a result if the job must first wait for a host, or go back at once.
func (s *Stage) checkWork(ctx context.Context, r *stage.Run, index int) (job.Result, error) {
	own := r.Job.Work[index]
	input, err := s.input(ctx, r, own)
	if err != nil {
		return job.Result{}, err
	}
	defer os.RemoveAll(input.Scratch)
	defer input.Side.Stop()
	input.Base = own.Base
	input.Head = own.Head
	input.Ahead = s.ahead.Load()
	input.MayStopEarly = r.MayRepair() && own.Changed && len(r.Job.Work) == 1
	input.OnProgress = func(ctx context.Context) { noteProgress(ctx, r) }
	for _, work := range slices.Delete(slices.Clone(r.Job.Work), index, index+1) {
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return job.Result{}, err
		}
		at, err := repo.Git.At(work.Head)
		if err != nil {
			return job.Result{}, err
		}
		input.Others = append(input.Others, workspace.Source{Name: repo.String(), Repo: repo.Git, Policy: repo.Policy, At: at, Base: work.Base})
	}
	result, err := s.run(ctx, r, input)
	if err != nil {
		return job.Result{}, err
	}
	if r.Job.Backtest != nil && result.Repair != "" && hasNetwork(input.Policy) {
		result.Repair = withheld
	}
	if result.StoppedEarly {
		r.Logf("the checks were stopped, since one is certain to fail")
		return job.Repair(job.Input{Kind: job.InputRepair, Text: input.Repository + "\n" + result.Repair}, nil), nil
	}
	if s.Mend != nil {
		if mended, err := s.Mend(ctx, r, index, result.Evidence); err != nil {
			return job.Result{}, err
		} else if mended {
			s.ahead.Store(nil)
			return s.checkWork(ctx, r, index)
		}
	}
	if wait := s.setupHostWait(ctx, r, r.Job.Work[index], &result); wait != nil {
		return job.Await(*wait), nil
	}
	checked, err := evidence.Store(ctx, r, r.Job.Work[index], result)
	if err != nil {
		return job.Result{}, err
	}
	if err := s.checkInFull(ctx, r, input); err != nil {
		return job.Result{}, err
	}
	return job.Result{}, r.Save(ctx, func(record *job.Record) {
		record.Job.Work[index].Checked = checked
		record.Job.Attempts = 0
		record.Audit("", "checked", string(checked.Verdict)+": "+checked.Reason)
	})
}

func (s *Stage) run(ctx context.Context, r *stage.Run, input checks.Input) (checks.Result, error) {
	if !r.Job.Kind.Spec().Reproduces {
		return s.Checks(ctx, input)
	}
	return s.Reproduce(ctx, input, checks.Earlier{Versions: intake.Versions(r.Thread), Limit: r.Settings.Ceiling(input.Repository).CommandTimeout})
}

// checkInFull gives a backtest that asks for it the verdict with nothing narrowed. What ran in full already is reused.
func (s *Stage) checkInFull(ctx context.Context, r *stage.Run, input checks.Input) error {
	if r.Job.Backtest == nil || !r.Job.Backtest.AlsoInFull {
		return nil
	}
	r.Logf("checking once more, with every test in every run")
	if err := os.RemoveAll(input.Scratch); err != nil {
		return err
	}
	input.InFull = true
	input.Ahead = nil
	input.BaseIsCold = false
	result, err := s.Checks(ctx, input)
	if err != nil {
		return err
	}
	e := result.Evidence
	return r.Save(ctx, func(record *job.Record) {
		record.Job.Backtest.InFull = &job.SecondVerdict{Verdict: e.Verdict, Ready: e.Ready, Reason: e.Reason, Concerns: e.Concerns}
	})
}

// noteProgress keeps a job that gets further each time from being given up for how often it was interrupted.
func noteProgress(ctx context.Context, r *stage.Run) {
	if r.Job.Attempts <= 1 {
		return
	}
	if err := r.Save(ctx, func(record *job.Record) { record.Job.Attempts = 1 }); err != nil {
		r.Logf("could not note the checks' progress: %v", err)
	}
}

// withheld is all that a backtest's agent hears from checks in which its code could have fetched a later release.
const withheld = "The checks fail with your change. Their output is not shown in this job: run the commands yourself to see it."

func hasNetwork(rules *policy.Policy) bool {
	return slices.ContainsFunc(slices.Concat(rules.Setup, rules.Commands), func(c policy.Command) bool { return !c.Egress.IsClosed() })
}

// setupHostWait returns what the job must wait for if the head's set-up failed in the checks for want of a host, which is no fault
// for the agent to repair. Once a person has chosen to do without, the result stands.
func (s *Stage) setupHostWait(ctx context.Context, r *stage.Run, work job.Work, result *checks.Result) *job.Wait {
	setupFailed := slices.ContainsFunc(result.Evidence.Runs, func(run proof.Run) bool {
		return run.Name == "setup" && run.Way == proof.OnHead && run.Status == proof.Fail
	})
	if !setupFailed || len(result.Blocked) == 0 || r.Job.OnlyInCheckRun() {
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
