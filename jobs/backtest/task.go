package backtest

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// setTask has the agent try a commit, if that commit's tests can tell a solution from none. Checked is the job that
// checked the commit itself, and own is what came of that.
func (b *backtest) setTask(ctx context.Context, commit worktree.Commit, checked *job.Record, own Commit) (Commit, error) {
	if checked.Job.State != job.Succeeded {
		own.Skipped = "the commit itself could not be checked"
		return own, nil
	}
	r, err := b.Env.OpenAside(checked)
	if err != nil {
		return own, err
	}
	defer r.Close()
	r.UseProfile()
	r.Log = r.Redactor.Writer(b.log)
	exam, err := b.openExam(ctx, r)
	if err != nil {
		return own, err
	}
	unsolved, err := exam.Failures(ctx, commit.Parents[0])
	if err != nil || len(unsolved) == 0 {
		own.Skipped = "no test fails on the parent and passes with the commit's code"
		return own, err
	}

	kind := intake.InferChange(checked.Thread.Request.Title)
	if !kind.Changes() {
		kind = job.Fix
	}
	tried, err := b.runJob(ctx, kind, commit, job.Backtest{PolicyFiles: checked.Job.Backtest.PolicyFiles})
	if err != nil {
		return own, err
	}
	result, err := b.read(ctx, tried)
	if err != nil {
		return result, err
	}
	if tried.Job.State == job.Succeeded && tried.Job.Work[0].Changed {
		if unsolved, err = judge(ctx, r, exam, tried.Job.Work[0]); err != nil {
			return result, err
		}
	}
	if tried.Job.Stop == nil {
		result.Advice = nil // the recipe has just been seen to work, so what falls short is the agent's
	}
	used, err := b.Env.Store.Ledger(tried.Job).Usage(ctx)
	result.Attempt = attemptOf(unsolved, used)
	return result, err
}

func attemptOf(unsolved []string, used proof.Model) *Attempt {
	return &Attempt{
		Solved: len(unsolved) == 0, Failing: unsolved[:min(len(unsolved), maxTests)],
		Model: used.Name, Turns: used.Turns, CostUSD: used.SpendUSD, Unpriced: used.Unpriced || used.AtHighestPrice,
	}
}

func (b *backtest) openExam(ctx context.Context, r *stage.Run) (*checks.Exam, error) {
	work := r.Job.Work[0]
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return nil, err
	}
	workspaces, err := b.Sandboxes.For(r).Factory(ctx)
	if err != nil {
		return nil, err
	}
	return checks.NewExam(ctx, checks.Input{
		Repository: repo.String(), Repo: repo.Git, Policy: repo.Policy, Base: work.Base, Head: work.Head,
		Workspaces: workspaces, WorkspaceID: r.Job.Workspace + job.CheckSuffix, Scratch: evidence.Folder(r), Redactor: r.Redactor, Log: r.Log,
	})
}

// judge returns the tests that an agent's work does not pass.
func judge(ctx context.Context, r *stage.Run, exam *checks.Exam, work job.Work) ([]string, error) {
	if err := r.ImportPack(ctx, r.Repos[0], work.Pack); err != nil {
		return nil, err
	}
	return exam.Failures(ctx, work.Head)
}
