package check_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stage/check"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

type noSandboxes struct{}

func (noSandboxes) Factory(context.Context) (*workspace.Factory, error) { return nil, nil }

func (noSandboxes) Side() *sideline.Line { return nil }

func (noSandboxes) HostWait(_ context.Context, _ *clone.Repo, hosts []string, _ string) job.Wait {
	return job.Wait{For: job.ForHost, Hosts: hosts}
}

func TestWhatTheChecksFindMovesTheJob(t *testing.T) {
	failing := checks.Result{Repair: "TestGreet fails"}
	weak := checks.Result{Advice: "a mutant survives"}
	blocked := checks.Result{
		Repair: "set-up fails", Blocked: []string{"packages.example.invalid"},
		Evidence: proof.Evidence{Runs: []proof.Run{{Name: "setup", Way: proof.OnHead, Status: proof.Fail}}},
	}
	for name, c := range map[string]struct {
		found  checks.Result
		before func(*job.Job)
		step   job.Step
		waits  bool
	}{
		"a pass goes on":                            {step: job.Reviewing},
		"a failure goes back":                       {found: failing, step: job.Agent},
		"a failure with no round left goes on":      {found: failing, before: func(j *job.Job) { j.Repairs = 1 }, step: job.Reviewing},
		"weak tests go back":                        {found: weak, step: job.Agent},
		"weak tests go back only once":              {found: weak, before: func(j *job.Job) { j.ToldOfWeakTests = true }, step: job.Reviewing},
		"a blocked host waits":                      {found: blocked, step: job.Check, waits: true},
		"a host that was forgone is not for repair": {found: blocked, before: func(j *job.Job) { j.SkippedHosts = blocked.Blocked }, step: job.Reviewing},
	} {
		t.Run(name, func(t *testing.T) {
			j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
			if c.before != nil {
				j.Change(func(record *job.Record) { c.before(record.Job) })
			}
			work := j.Job.Work[0]
			require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(_ context.Context, in checks.Input) (checks.Result, error) {
				assert.Equal(t, []string{work.Base, work.Head}, []string{in.Base, in.Head})
				assert.NotEqual(t, j.Job.Workspace, in.WorkspaceID, "the checks never run where the agent worked")
				return c.found, nil
			}}))
			assert.Equal(t, c.step, j.Job.Step)
			assert.Equal(t, c.found.Advice != "", j.Job.ToldOfWeakTests)
			assert.Equal(t, c.waits, j.Job.WaitingFor(job.ForHost))
			assert.Equal(t, c.waits, j.Job.Work[0].Checked == nil)
		})
	}
}

func TestAHeadThatHasItsVerdictIsNotCheckedAgain(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	j.Change(func(record *job.Record) { record.Job.Work[0].Checked = &job.Checked{Verdict: proof.Unverified} })
	require.NoError(t, j.Step(&check.Stage{}))
	assert.Equal(t, job.Reviewing, j.Job.Step)
}

func TestEachRepositoryIsCheckedBesideTheOthers(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	_, other := w.AddRepo("gadgets", true)
	j := stagetest.OnGitHub(w, job.Fix, place)
	j.Change(func(record *job.Record) { record.Thread.AddTarget(other) })
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(stagetest.Files{"README.md": "hello, world\n"})
	var checked []string
	require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(_ context.Context, in checks.Input) (checks.Result, error) {
		require.Len(t, in.Others, 1)
		checked = append(checked, in.Repository+" beside "+in.Others[0].Name)
		return checks.Result{}, nil
	}}))
	assert.Equal(t, []string{"acme/widgets beside acme/gadgets"}, checked, "the other has no change")
}

func TestChecksThatCouldNotRunGiveNoVerdict(t *testing.T) {
	j, broken := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"}), errors.New("the sandbox broke")
	require.ErrorIs(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(context.Context, checks.Input) (checks.Result, error) {
		return checks.Result{}, broken
	}}), broken)
	assert.Nil(t, j.Job.Work[0].Checked)
}

func TestTheChecksRunAgainUnderARecipeThatWasMended(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	require.NoError(t, j.Step(&check.Stage{
		Sandboxes: noSandboxes{},
		Checks: func(_ context.Context, in checks.Input) (checks.Result, error) {
			return checks.Result{Evidence: proof.Evidence{Reason: string(in.Policy.Mended.By)}}, nil
		},
		Mend: func(ctx context.Context, r *stage.Run, index int, found proof.Evidence) (bool, error) {
			if found.Reason != "" {
				return false, nil
			}
			return true, r.ReplacePolicy(ctx, index, &policy.Policy{Mended: policy.Mending{By: policy.ByManifests}})
		},
	}))
	assert.Equal(t, "manifests", j.Job.Work[0].Checked.Reason)
}

func TestABacktestsAgentIsNotShownWhatChecksWithANetworkPrint(t *testing.T) {
	for egress, shown := range map[string]bool{"closed": true, "[go]": false} {
		j := stagetest.Prepared(t, stagetest.Files{".github/errand.yml": "setup: {run: [make], egress: " + egress + "}"})
		j.Collect(stagetest.Files{"README.md": "hello, world\n"}).Change(func(record *job.Record) { record.Job.Backtest = &job.Backtest{} })
		require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(context.Context, checks.Input) (checks.Result, error) {
			return checks.Result{Repair: "the later release"}, nil
		}}))
		require.Equal(t, job.Agent, j.Job.Step)
		assert.Equal(t, shown, strings.Contains(j.Job.Inputs[len(j.Job.Inputs)-1].Text, "the later release"))
	}
}

func TestABacktestKeepsTheVerdictInFullApart(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	j.Change(func(record *job.Record) { record.Job.Backtest = &job.Backtest{AlsoInFull: true} })
	require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(_ context.Context, in checks.Input) (checks.Result, error) {
		return checks.Result{Evidence: proof.Evidence{Verdict: map[bool]proof.Verdict{false: proof.Proven, true: proof.Checked}[in.InFull]}}, nil
	}}))
	assert.Equal(t, proof.Proven, j.Job.Work[0].Checked.Verdict)
	assert.Equal(t, proof.Checked, j.Job.Backtest.InFull.Verdict)
}

func TestChecksThatStopEarlyLeaveNoVerdict(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(_ context.Context, in checks.Input) (checks.Result, error) {
		assert.True(t, in.MayStopEarly)
		return checks.Result{Repair: "TestGreet fails", StoppedEarly: true}, nil
	}}))
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Nil(t, j.Job.Work[0].Checked)
	assert.Contains(t, j.Job.Inputs[len(j.Job.Inputs)-1].Text, "TestGreet fails")
}

func TestProgressForgivesInterruptions(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	j.Change(func(record *job.Record) { record.Job.Attempts = 9 })
	require.Error(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Checks: func(ctx context.Context, in checks.Input) (checks.Result, error) {
		in.OnProgress(ctx)
		return checks.Result{}, context.Canceled
	}}))
	assert.Equal(t, 1, j.Job.Attempts)
}

func TestAReproductionIsGivenTheVersionsThatItsRequestNames(t *testing.T) {
	j := stagetest.New(t, job.Reproduce, nil)
	require.NoError(t, j.Step(j.Prepare()))
	j.Change(func(record *job.Record) { record.Thread.Request.Instruction = "It worked in v1.2." })
	j.Collect(stagetest.Files{"a_test.go": "package a\n"})
	var versions []string
	require.NoError(t, j.Step(&check.Stage{Sandboxes: noSandboxes{}, Reproduce: func(_ context.Context, _ checks.Input, earlier checks.Earlier) (checks.Result, error) {
		versions = earlier.Versions
		return checks.Result{}, nil
	}}))
	assert.Equal(t, []string{"v1.2"}, versions)
	assert.Equal(t, job.Tried, j.Job.Outcome)
	assert.False(t, j.Job.Work[0].Changed, "its test is shown, and never pushed")
}
