package review

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// logsOf is the prefix of the logs of the reviewer's tests. They outlast the evidence of any one head.
func logsOf(r *stage.Run) string { return r.Job.Blob("checks/review") }

// tryTests brings what is known of each test up to the present head, and saves each result as it comes.
func (s Stage) tryTests(ctx context.Context, r *stage.Run) error {
	for i := range r.Job.Work {
		if err := s.tryTestsOf(ctx, r, i); err != nil {
			return err
		}
	}
	return nil
}

func (s Stage) tryTestsOf(ctx context.Context, r *stage.Run, work int) error {
	own, err := sourceOf(ctx, r, r.Job.Work[work])
	if err != nil {
		return err
	}
	scratch := evidence.Folder(r)
	defer os.RemoveAll(scratch)
	bench := &bench{Stage: s, run: r, work: work, scratch: scratch, name: "review-" + job.NewID()[:6]}
	for i := range r.Job.Critique.Findings {
		finding := r.Job.Critique.Findings[i]
		if finding.Work != work || finding.Observed == nil || finding.Observed.Source == "" || finding.TriedOn == own.At.Tree {
			continue
		}
		test, err := bench.try(ctx, finding)
		if err != nil {
			return err
		}
		r.Logf("the reviewer's test %s %s", test.Path, test.Account())
		err = r.Save(ctx, func(record *job.Record) {
			record.Job.Attempts = 0
			// Findings that name one file share its results. The first has the runs.
			for later := i; later < len(record.Job.Critique.Findings); later++ {
				if f := &record.Job.Critique.Findings[later]; f.Work == work && f.Observed != nil && f.Observed.Path == test.Path {
					f.Observed = new(test)
					f.TriedOn = own.At.Tree
					if later > i {
						f.Observed.Runs = nil
					}
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// bench runs tests on the present head of one piece of work.
type bench struct {
	Stage
	run     *stage.Run
	work    int
	scratch string
	// name sets its logs apart from those of other heads.
	name       string
	challenger *checks.Challenger
}

// try returns a finding's test as it is known after this head. One that could not be run has not passed.
func (b *bench) try(ctx context.Context, finding job.Finding) (proof.ReviewerTest, error) {
	test := *finding.Observed
	isFirst := finding.TriedOn == ""
	if !isFirst && !test.Failed() {
		test.Head = ""
		return test, nil
	}
	test.Head = proof.NotRun
	earlier := len(test.Runs)
	if err := b.challenge(ctx, &test, isFirst); err != nil && ctx.Err() != nil {
		return test, err
	} else if err != nil {
		b.run.Logf("could not run the reviewer's test %s: %v", test.Path, err)
		test.Detail = "a sandbox for it failed, as the job's log shows"
	}
	test.Detail = b.run.Publishable(test.Detail)
	test.Failure = b.run.Publishable(test.Failure)
	for i := earlier; i < len(test.Runs); i++ {
		run := &test.Runs[i]
		run.Detail = b.run.Publishable(run.Detail)
		open := b.challenger.Logs()[run.Log]
		run.Log = path.Join(proof.LogsDir, b.name, strings.TrimPrefix(run.Log, proof.LogsDir+"/"))
		if err := blob.PutFrom(ctx, b.run.Blobs, logsOf(b.run)+"/"+run.Log, open); err != nil {
			return test, err
		}
	}
	return test, nil
}

func (b *bench) challenge(ctx context.Context, test *proof.ReviewerTest, isFirst bool) error {
	if keepsFailing(b.run) {
		return errors.New("the step was interrupted too often")
	}
	if b.challenger == nil {
		in, err := b.input(ctx)
		if err != nil {
			return err
		}
		b.challenger = checks.NewChallenger(in)
	}
	if isFirst {
		return b.challenger.Try(ctx, test)
	}
	return b.challenger.TryAgain(ctx, test)
}

func (b *bench) input(ctx context.Context) (checks.Input, error) {
	r := b.run
	var sources []workspace.Source
	for _, work := range r.Job.Work {
		source, err := sourceOf(ctx, r, work)
		if err != nil {
			return checks.Input{}, err
		}
		sources = append(sources, source)
	}
	own := sources[b.work]
	workspaces, err := b.Sandboxes.Factory(ctx)
	return checks.Input{
		Repository: own.Name, Repo: own.Repo, Policy: own.Policy, Base: own.Base, Head: own.At.Commit, Others: slices.Delete(sources, b.work, b.work+1),
		Workspaces: workspaces, WorkspaceID: r.Job.Workspace + job.CheckSuffix, Scratch: b.scratch, Redactor: r.Redactor, Log: r.Log,
	}, err
}
