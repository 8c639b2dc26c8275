package collect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestCollectMakesOneCommitOfTheAgentsFiles(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	work := j.Job.Work[0]
	assert.Equal(t, job.Changed, j.Job.Outcome)
	head, err := j.Repos[0].Git.Commit(work.Head)
	require.NoError(t, err)
	assert.Equal(t, work.Checkpoint.Tree, head.Tree)
	assert.Contains(t, head.Message, "Errand-Job: "+j.Job.ID)
	assert.False(t, blob.Missing(t.Context(), j.Blobs, work.Pack))
}

func TestNoChangeIsAReport(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	assert.Equal(t, job.Reported, j.Job.Outcome)
	assert.Equal(t, job.Check, j.Job.Step)
}

func TestAFaultGoesBackToTheAgentUntilNoRoundIsLeft(t *testing.T) {
	for want, files := range map[job.Reason]stagetest.Files{
		job.ProtectedPath: {".github/CODEOWNERS": "* @nobody\n"},
		job.SecretFound:   {"notes.txt": stagetest.Secret + "\n"},
		job.ChangeRefused: {"a.txt": "a", "b.txt": "b", "c.txt": "c", "d.txt": "d"},
	} {
		t.Run(string(want), func(t *testing.T) {
			j := stagetest.Prepared(t, nil)
			j.Write(files)
			j.Finished()
			require.NoError(t, j.Step(collect.Stage{}))
			assert.Equal(t, job.Agent, j.Job.Step)
			require.Len(t, j.Job.Inputs, 1)
			assert.Equal(t, []job.Reason{want}, j.Job.Inputs[0].Reasons)
			assert.NotContains(t, j.Job.Inputs[0].Text, stagetest.Secret)

			j.Finished()
			assert.Equal(t, want, stagetest.Reason(t, j.Step(collect.Stage{})))
			assert.Empty(t, j.Job.Work[0].Head)
		})
	}
}

func TestLitterIsNamedOnceAndLeftOut(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Write(stagetest.Files{"greet.py": "print('hello')\n", "__pycache__/greet.cpython-312.pyc": "\x00"})
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	require.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, []job.Reason{job.Litter}, j.Job.Inputs[0].Reasons)

	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	paths, err := j.Repos[0].Paths(t.Context(), j.Job.Work[0].Head)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"README.md", "greet.py"}, paths)
}

func TestANewHeadWithdrawsAnApproval(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Change(func(record *job.Record) { record.Job.Grants = []job.Grant{{Kind: job.GrantPublish}} })
	j.Write(stagetest.Files{"README.md": "hello, world\n"})
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	assert.False(t, j.Job.Approved())
}
