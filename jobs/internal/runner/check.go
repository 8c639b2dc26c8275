package runner

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// These follow the name of a job's workspace to make those of its checks and of a warm set-up that it makes.
const (
	checkWorkspace = "-check"
	setupWorkspace = "-setup"
)

// findings is what the checks found, as it is kept until the proof is signed. The logs are beside it.
type findings struct {
	Evidence proof.Evidence  `json:"evidence"`
	Measures []proof.Measure `json:"measures,omitempty"`
}

// check runs the checks on each head, and hands what fails back to the agent while repairs are left.
func (r *run) check(ctx context.Context) error {
	for i, work := range r.Job.Work {
		// With no change anywhere, the first repository's checks are the evidence for the agent's report.
		if wanted := work.Changed || (i == 0 && r.Job.Outcome != job.Changed); wanted && work.Checked == nil {
			// Without a result, the job is waiting for a host or has just been given one.
			if err := r.checkWork(ctx, i); err != nil || r.Job.Work[i].Checked == nil {
				return err
			}
		}
	}
	var repairs []string
	for _, work := range r.Job.Work {
		if work.Checked == nil || work.Pushed != "" {
			continue
		}
		if work.Changed && work.Checked.Repair != "" {
			repairs = append(repairs, r.Thread.Targets[work.Target].Repo.String()+"\n"+work.Checked.Repair)
		}
	}
	if len(repairs) > 0 && r.mayRepair() {
		return r.update(ctx, func(record *job.Record) error {
			return record.SendBack(job.Input{Kind: job.InputRepair, Text: strings.Join(repairs, "\n\n")})
		})
	}
	return r.advance(ctx, job.Push, func(record *job.Record) {
		if record.Job.Kind == job.CheckOnly {
			record.Job.Outcome = job.Reported
		}
	})
}

func (r *run) checkWork(ctx context.Context, index int) error {
	benches, err := r.factory(ctx)
	if err != nil {
		return err
	}
	scratch := r.checksFolder()
	defer os.RemoveAll(scratch)
	input := checks.Input{
		Benches: benches, Workspace: r.Job.Workspace + checkWorkspace, Cache: r.Blobs, Redactor: r.Redactor, Log: r.log,
		HunkBudget: r.Limits.RevertTime, Coverage: r.Job.Kind == job.Coverage, AllScanners: r.Job.Kind == job.Security, Scratch: scratch,
	}
	for i, work := range r.Job.Work {
		s, err := r.site(ctx, work)
		if err != nil {
			return err
		}
		if i == index {
			input.Repository, input.Repo, input.Policy = s.repo.String(), s.git, s.policy
			input.Base, input.Head = work.Base, work.Head
			continue
		}
		at, err := s.git.At(work.Head)
		if err != nil {
			return err
		}
		input.Others = append(input.Others, bench.Source{Name: s.repo.String(), Repo: s.git, Policy: s.policy, At: at, Base: work.Base})
	}
	result, err := checks.Run(ctx, input)
	if err != nil {
		return err
	}
	if waits, err := r.awaitSetupHosts(ctx, r.Job.Work[index], &result); waits {
		return err
	}
	checked, err := r.keep(ctx, r.Job.Work[index], result)
	if err != nil {
		return err
	}
	return r.update(ctx, func(record *job.Record) error {
		record.Job.Work[index].Checked, record.Job.Attempts = checked, 0
		record.Audit("", "checked", string(checked.Verdict)+": "+checked.Reason)
		return nil
	})
}

// checksFolder names a new folder for the logs of checks, until they are stored.
func (r *run) checksFolder() string { return filepath.Join(r.scratch, "checks-"+job.NewID()) }

// keep stores the result of checking some work's head.
func (r *run) keep(ctx context.Context, work job.Work, result checks.Result) (*job.Checked, error) {
	checked := &job.Checked{
		Verdict: result.Evidence.Verdict, Reason: r.publishable(result.Evidence.Headline()), Ready: result.Evidence.Ready,
		Repair:   result.Repair,
		Evidence: r.ownKey(r.Job.Blob("checks/%d-%s", work.Target, work.Head)),
	}
	r.logf("%s: %s", checked.Verdict, checked.Reason)
	if len(result.Blocked) > 0 {
		result.Evidence.NotProved = append(result.Evidence.NotProved, "The network policy blocked "+
			strings.Join(result.Blocked[:min(len(result.Blocked), 5)], ", ")+
			". If a command needs it, add it to that command's egress in .github/errand.yml.")
	}
	if err := blob.PutFolder(ctx, r.Blobs, checked.Evidence, result.Files); err != nil {
		return nil, err
	}
	return checked, blob.WriteJSON(ctx, r.Blobs, checked.Evidence+".json", findings{result.Evidence, r.measures(result)})
}

func (r *run) measures(result checks.Result) []proof.Measure {
	var measures []proof.Measure
	if r.Job.Kind == job.Coverage {
		measures = append(measures, proof.Measure{Name: "Coverage", Unit: "%", Before: result.Coverage.Before, After: result.Coverage.After})
	}
	count := func(n *int) *float64 {
		if n == nil {
			return nil
		}
		return new(float64(*n))
	}
	for _, scanner := range result.Scanners {
		measures = append(measures, proof.Measure{Name: "Findings of " + scanner.Command, Before: count(scanner.Before), After: count(scanner.After)})
	}
	if r.Job.Kind == job.Security && len(result.Scanners) == 0 {
		measures = append(measures, proof.Measure{Name: "Findings (no command reports SARIF)"})
	}
	return measures
}

// runCatalog is the whole work of a job whose agent is not allowed: the catalog's commands, in order.
func (r *run) runCatalog(ctx context.Context, shift *shift) error {
	if r.Job.Kind == job.Review {
		return &job.Stop{Reason: job.GateClosed, Items: []string{"allow_agent"}}
	}
	s, work := shift.sites[0], r.Job.Work[0]
	work.Head, work.Base = work.Start, work.Start
	scratch := r.checksFolder()
	defer os.RemoveAll(scratch)
	result, err := checks.RunInOrder(ctx, checks.Sequence{
		Bench: shift.bench, Repo: s.git, Commit: work.Head, Policy: s.policy, Redactor: r.Redactor, Scratch: scratch,
	})
	if err != nil {
		return err
	}
	if work.Checked, err = r.keep(ctx, work, result); err != nil {
		return err
	}
	return r.advance(ctx, job.Push, func(record *job.Record) {
		record.Job.Work, record.Job.Outcome, record.Job.NoAgent = []job.Work{work}, job.Reported, true
	})
}
