package collect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/database"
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

func TestAVerdictOutlastsAdviceThatChangedNoFile(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	advise := func(record *job.Record) {
		record.Job.Work[0].Checked = &job.Checked{Ready: true, Advice: "a mutant survives"}
		require.NoError(t, record.SendBack(job.Input{Kind: job.InputWeakTests}))
	}
	j.Change(advise)
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	assert.NotNil(t, j.Job.Work[0].Checked)

	j.Change(advise)
	assert.Nil(t, j.Collect(stagetest.Files{"README.md": "hello\n"}).Job.Work[0].Checked)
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

func TestAMergeThatIsNotFinishedGoesBack(t *testing.T) {
	const markers = "<<<<<<< ours\nhello\n=======\ngoodbye\n>>>>>>> theirs\n"
	j := stagetest.Prepared(t, nil)
	j.Write(stagetest.Files{"README.md": markers})
	j.Change(func(record *job.Record) {
		work := &record.Job.Work[0]
		work.Merged = work.BaseTip
		work.Conflicts = []string{"README.md"}
	})
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	assert.Equal(t, "conflict: README.md", j.Job.Inputs[0].Text)

	j.Collect(stagetest.Files{"README.md": "hello and goodbye\n"})
}

func TestAMergeThatWasAbandonedIsBegunAgain(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	j.Commit(stagetest.Files{"theirs.txt": "theirs\n"})
	theirs, err := j.Repos[0].FetchBranch(t.Context(), "main")
	require.NoError(t, err)
	j.Change(func(record *job.Record) { record.Job.Work[0].Merged = theirs })
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, theirs, j.Job.Work[0].Merge)
}

func TestFilesWithRowsOfADatabaseAreNamedAndNotRefused(t *testing.T) {
	const row = "someone@example.invalid"
	j := stagetest.Prepared(t, nil)
	j.Rows.AddRows("SELECT email FROM users", &database.Result{Columns: []string{"email"}, Rows: [][]*string{{new(row)}}})
	j.Change(func(record *job.Record) { record.Thread.Queried = true })
	j.Collect(stagetest.Files{"fixture.sql": row + "\n", "README.md": "hello, world\n"})
	assert.Equal(t, []string{"fixture.sql"}, j.Job.Work[0].WithRows)
}

func TestARoundThatChangesNothingGivesTheSameHead(t *testing.T) {
	j := stagetest.Collected(t, stagetest.Files{"README.md": "hello, world\n"})
	head := j.Job.Work[0].Head
	require.NoError(t, j.Finish(t.Context(), job.Back(job.Collect, func(record *job.Record) {
		record.Job.Grants = []job.Grant{{Kind: job.GrantPublish}}
	})))
	require.NoError(t, j.Step(collect.Stage{}))
	assert.Equal(t, head, j.Job.Work[0].Head)
	assert.True(t, j.Job.Approved())
}
