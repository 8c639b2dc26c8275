package prepare_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestPreparePinsThePolicyAndStartsAtTheBase(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	tip, work, target := j.Git("rev-parse", "main"), j.Job.Work[0], j.Thread.Targets[0]
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, job.DefaultProfile, j.Job.Profile)
	assert.Equal(t, []string{tip, tip, tip}, []string{work.PolicyCommit, work.BaseTip, work.Start})
	assert.Equal(t, "main", target.Base)
	assert.Equal(t, stagetest.Branch, target.Branch)
	assert.False(t, blob.Missing(t.Context(), j.Blobs, work.Policy))
}

func TestPrepareLeavesABranchThatIsTaken(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Git("branch", stagetest.Branch)
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, stagetest.Branch+"-2", j.Thread.Targets[0].Branch)
}

func TestThePolicyIsTheDefaultBranchsWhateverTheBase(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Git("branch", "release")
	main := j.Commit(stagetest.Files{".github/errand.yml": "base: release\n"})
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, main, j.Job.Work[0].PolicyCommit)
	assert.Equal(t, j.Git("rev-parse", "release"), j.Job.Work[0].Start)
}

func TestPrepareStops(t *testing.T) {
	for name, c := range map[string]struct {
		policy, branch string
		want           job.Reason
	}{
		"at a broken policy":          {policy: "no_such_key: 1\n", want: job.BadPolicy},
		"at a base that is not there": {policy: "base: gone\n", want: job.NoBranch},
		"at an unknown profile":       {policy: "profile: other\n", want: job.NoProfile},
		"at a branch called errand":   {branch: "errand", want: job.BranchBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": c.policy})
			if c.branch != "" {
				j.Git("branch", c.branch)
			}
			assert.Equal(t, c.want, stagetest.Reason(t, j.Step(j.Prepare())))
			assert.Equal(t, job.Prepare, j.Job.Step)
		})
	}
}
