package backtest

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/templates/markdown"
)

// The most that is quoted of one commit.
const (
	maxFailures  = 4
	maxTailBytes = 4 << 10
	maxTailLines = 25
	maxTests     = 10
)

// read describes a job that has ended.
func (b *backtest) read(ctx context.Context, record *job.Record) (Commit, error) {
	result := Commit{Job: record.Job.ID, Verdict: proof.Unverified}
	rules := &policy.Policy{}
	var work job.Work
	if len(record.Job.Work) > 0 {
		work = record.Job.Work[0]
		if err := blob.ReadJSON(ctx, b.Env.Blobs, work.Policy, rules); err != nil {
			return result, err
		}
		result.Recipe = recipeOf(rules)
	}
	if stop := record.Job.Stop; stop != nil {
		explanation, err := b.Explain(ctx, record)
		result.Reason = "the job stopped: " + plaintext.ClipEnd(plaintext.OneLine(stop.Error()), 400)
		result.Advice = []string{markdown.Display(explanation)}
		return result, err
	}
	found, err := evidence.Read(ctx, b.Env.Blobs, work.Checked)
	if err != nil {
		return result, err
	}
	e := found.Evidence
	result.Verdict = work.Checked.Verdict
	result.Ready = work.Checked.Ready
	result.Reason = work.Checked.Reason
	result.InFull = record.Job.Backtest.InFull
	result.Runs = len(e.Runs)
	result.Recipe.Toolchains = e.Toolchains
	result.Concerns = e.Concerns
	result.NotProved = e.NotProved
	for _, test := range e.Tests {
		if test.Role == proof.Proves && len(result.Proving) < maxTests {
			result.Proving = append(result.Proving, cmp.Or(test.Name, test.Command))
		}
	}
	result.Advice = advise(e, rules, record.Job.Observed.Egress)
	result.Failures, err = b.failures(ctx, work.Checked, e.Runs)
	return result, err
}

func recipeOf(rules *policy.Policy) (recipe Recipe) {
	step := func(c policy.Command) Step {
		if c.Use != "" {
			c.Run = []string{c.Use}
		}
		origin := rules.File
		if c.Detected {
			origin = cmp.Or(c.From, "detected")
		}
		return Step{Name: c.Name, Run: c.Run, Dir: c.Dir, Env: c.Env, Origin: origin}
	}
	for _, c := range rules.Setup {
		recipe.Setup = append(recipe.Setup, step(c))
	}
	for _, s := range rules.Services {
		recipe.Services = append(recipe.Services, Step{Name: s.Name, Run: s.Call(), Env: s.Env, Origin: cmp.Or(s.From, rules.File)})
	}
	for _, c := range rules.Commands {
		if c.Check {
			recipe.Commands = append(recipe.Commands, step(c))
		}
	}
	return recipe
}

// failures quotes each command that did not pass on the head, or else on the base.
func (b *backtest) failures(ctx context.Context, checked *job.Checked, runs []proof.Run) (failures []Failure, _ error) {
	for _, way := range []proof.Way{proof.OnHead, proof.OnBase} {
		for _, run := range runs {
			quoted := slices.ContainsFunc(failures, func(f Failure) bool { return f.Command == run.Name })
			if run.Way != way || run.Rerun || run.Status == proof.Pass || quoted || len(failures) == maxFailures {
				continue
			}
			tail, err := b.tail(ctx, checked.Evidence+"/"+run.Log)
			if err != nil {
				return nil, err
			}
			failures = append(failures, Failure{Command: run.Name, Way: way, Args: run.Args, Status: run.Status, Detail: run.Detail, Tail: tail})
		}
	}
	return failures, nil
}

func (b *backtest) tail(ctx context.Context, key string) (string, error) {
	log, err := b.Env.Blobs.Open(ctx, key)
	if err != nil {
		return "", err
	}
	defer log.Close()
	end := capped.Tail{Max: maxTailBytes}
	_, err = io.Copy(&end, log)
	lines := strings.Split(strings.TrimSpace(plaintext.Printable(end.String())), "\n")
	return strings.Join(lines[max(0, len(lines)-maxTailLines):], "\n"), err
}
