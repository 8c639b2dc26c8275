package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

var greeting = stagetest.Files{"README.md": "hello, world\n"}

func stageFor(j *stagetest.Job) Stage { return Stage{Bases: upstream.Bases{Sandboxes: j.Sandboxes}} }

func TestTheCheckedHeadIsPushed(t *testing.T) {
	j := stagetest.Checked(t, greeting)
	require.NoError(t, j.Step(stageFor(j)))
	assert.Equal(t, job.CleanUp, j.Job.Step)
	assert.True(t, j.Job.PushBegun)
	assert.Equal(t, j.Job.Work[0].Head, j.Git("rev-parse", stagetest.Branch))
	assert.Equal(t, j.Job.Work[0].Head, j.Job.Work[0].Pushed)
}

func TestAStopThatCameFirstPushesNothing(t *testing.T) {
	j := stagetest.Checked(t, greeting)
	j.Change(func(record *job.Record) { require.NoError(t, record.Cancel(job.Stop{Reason: job.CancelAsked})) })
	require.ErrorIs(t, j.Step(stageFor(j)), job.ErrStopping)
	assert.Empty(t, j.Git("branch", "--list", stagetest.Branch))
}

func TestABranchThatHasMovedIsMergedAndNotOverwritten(t *testing.T) {
	j := stagetest.Checked(t, greeting)
	j.Git("switch", "--create", stagetest.Branch)
	theirs := j.Commit(stagetest.Files{"theirs.txt": "theirs\n"})
	j.Git("switch", "main")
	require.NoError(t, j.Step(stageFor(j)))
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, theirs, j.Job.Work[0].Merge)
	assert.False(t, j.Job.PushBegun)
	assert.Equal(t, theirs, j.Git("rev-parse", stagetest.Branch))
}

func TestWorkOnABaseThatWasForcePushedIsCollectedAgain(t *testing.T) {
	j := stagetest.New(t, job.Fix, nil)
	j.Commit(stagetest.Files{"purged.txt": "a mistake\n"})
	require.NoError(t, j.Step(j.Prepare()))
	j.Write(stagetest.Files{"README.md": "hello, world\n", "purged.txt": "a mistake\n"})
	j.Finished()
	require.NoError(t, j.Step(collect.Stage{}))
	j.ToPush()
	j.Git("reset", "--hard", "HEAD~")

	require.NoError(t, j.Step(stageFor(j)))
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Empty(t, j.Git("branch", "--list", stagetest.Branch))
	paths, err := j.Repos[0].Paths(t.Context(), j.Job.Work[0].Checkpoint.Commit)
	require.NoError(t, err)
	assert.Equal(t, []string{"README.md"}, paths)
}

func TestWhatNeedsApproval(t *testing.T) {
	security := func(j *stagetest.Job) { j.Thread.HadSecurityJob = true }
	private := func(j *stagetest.Job) { j.Repos[0].Private = true }
	auto := func(j *stagetest.Job) { j.Repos[0].Policy.Publish = policy.PublishAuto }
	always := func(j *stagetest.Job) { j.Settings.AlwaysApprove = true }
	rows := func(j *stagetest.Job) { j.Job.Work[0].WithRows = []string{"fixture.sql"} }
	tool := func(j *stagetest.Job) {
		j.Thread.UsedPrivateTool = true
		j.Job.Inputs = []job.Input{{Taken: true}}
	}
	approved := func(j *stagetest.Job) { j.Job.Grants = []job.Grant{{Kind: job.GrantPublish}} }
	checkOnly := func(j *stagetest.Job) { j.Job.Kind = job.CheckOnly }
	type given []func(*stagetest.Job)
	for name, c := range map[string]struct {
		given                given
		needed, confidential bool
	}{
		"a plain change":                  {},
		"security work in public":         {given{security}, true, true},
		"security work in private":        {given: given{security, private}},
		"security work that is waived":    {given: given{security, auto}},
		"the operator's wish, in private": {given: given{always, private}, needed: true},
		"a check alone":                   {given: given{always, checkOnly}},
		"rows, which nothing waives":      {given{rows, auto, private}, true, true},
		"a private tool, in public":       {given{tool, auto}, true, true},
		"a private tool, in private":      {given: given{tool, private}},
		"what has been approved":          {given: given{security, rows, approved}},
	} {
		t.Run(name, func(t *testing.T) {
			j := stagetest.Prepared(t, nil)
			for _, set := range c.given {
				set(j)
			}
			needed, confidential, err := needsApproval(t.Context(), j.Run)
			require.NoError(t, err)
			assert.Equal(t, c.needed, needed, "needed")
			assert.Equal(t, c.confidential, confidential, "confidential")
		})
	}
}

func TestAnUndoWhoseBranchHasMovedBeginsAgain(t *testing.T) {
	j := stagetest.Checked(t, greeting)
	j.Change(func(record *job.Record) { record.Job.Kind = job.Undoing })
	j.Git("branch", stagetest.Branch)
	require.NoError(t, j.Step(stageFor(j)))
	assert.Equal(t, job.Prepare, j.Job.Step)
}

func TestABaseThatIsForcePushedDuringThePushHasTheBranchReplaced(t *testing.T) {
	j := stagetest.Checked(t, greeting)
	require.NoError(t, j.Step(stageFor(j)))
	pushed := j.Job.Work[0].Pushed
	j.Git("commit", "--amend", "--message=Rewrite the history")
	result, err := afterPush(t.Context(), j.Run)
	require.NoError(t, err)
	require.NoError(t, j.Finish(t.Context(), result))
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Equal(t, pushed, j.Job.Work[0].RemoteHead)
	assert.Empty(t, j.Job.Work[0].Pushed)
}
