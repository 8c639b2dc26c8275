package stage_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/egress"
)

var greeting = stagetest.Files{"README.md": "hello, world\n"}

// elsewhere opens the job as a server would that has never fetched its repository.
func elsewhere(t *testing.T, j *stagetest.Job) *stage.Run {
	env := j.Env
	env.Mirrors = t.TempDir()
	r, err := env.OpenAside(j.Record)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

func TestAnotherServerHasAllTheWork(t *testing.T) {
	j := stagetest.Collected(t, greeting)
	work := j.Job.Work[0]
	repo, err := elsewhere(t, j).RepoOf(t.Context(), work)
	require.NoError(t, err)
	assert.NotNil(t, repo.Policy)
	for _, commit := range []string{work.Start, work.Checkpoint.Commit, work.Head} {
		assert.True(t, repo.Git.Has(commit))
	}
}

func TestWorkOnACommitThatNobodyHasStops(t *testing.T) {
	j := stagetest.Collected(t, greeting)
	j.Git("commit", "--amend", "--message=Rewrite the history")
	j.Git("reflog", "expire", "--expire=now", "--all")
	j.Git("gc", "--prune=now")
	_, err := elsewhere(t, j).RepoOf(t.Context(), j.Job.Work[0])
	assert.ErrorIs(t, err, stage.ErrHistoryGone)
}

func TestACheckpointThatIsReplacedIsDeletedAndItsStepStays(t *testing.T) {
	j, ctx := stagetest.Prepared(t, nil), t.Context()
	j.Write(greeting)
	pack := j.Job.Work[0].Checkpoint.Pack
	require.NoError(t, j.Replace(ctx, func(record *job.Record) error { record.Job.Work[0].Checkpoint = nil; return nil }))
	assert.True(t, blob.Missing(ctx, j.Blobs, pack))
	history, err := j.Store.History(ctx, j.Thread.ID)
	require.NoError(t, err)
	step := history.Entries[0].Changes[0]
	assert.Equal(t, []string{"README.md"}, step.Files)
	assert.False(t, blob.Missing(ctx, j.Blobs, step.After.Pack))
}

func TestALaterRunKeepsRowsAndSecretsOutOfItsLog(t *testing.T) {
	const row = "someone@example.invalid"
	j, ctx := stagetest.New(t, job.Fix, nil), t.Context()
	j.Rows.AddRows("SELECT email FROM users", &database.Result{Columns: []string{"email"}, Rows: [][]*string{{new(row)}}})
	require.NoError(t, blob.WriteJSON(ctx, j.Blobs, stage.RowsKey(j.Thread.ID), &j.Rows))
	j.Change(func(record *job.Record) { record.Thread.Queried = true })

	var progress strings.Builder
	env := j.Env
	env.Scratch = t.TempDir()
	later, err := env.Open(ctx, j.Record, &progress)
	require.NoError(t, err)
	later.Logf("found %s with %s", row, stagetest.Secret)
	shown := later.Publishable("found " + row + " with " + stagetest.Secret + " in " + j.Job.Workspace)
	later.Close()
	for _, text := range []string{progress.String(), shown} {
		assert.Contains(t, text, "found")
		assert.NotContains(t, text, row)
		assert.NotContains(t, text, stagetest.Secret)
	}
	assert.Contains(t, shown, "in [sandbox]")
	_, err = os.Stat(later.Scratch)
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAFaultSpendsARepairRoundOrEndsTheJob(t *testing.T) {
	j, fault := stagetest.Collected(t, greeting), job.Stop{Reason: job.ChangeRefused, Detail: "it holds " + stagetest.Secret}
	result, err := j.Repair(nil, fault)
	require.NoError(t, err)
	require.NoError(t, j.Finish(t.Context(), result))
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.NotContains(t, j.Job.Inputs[0].Text, stagetest.Secret)
	_, err = j.Repair(nil, fault)
	assert.Equal(t, job.ChangeRefused, stagetest.Reason(t, err))
}

func TestTheRequestersAccessIsThatOfNow(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenPull(w.Maintainer, "theirs", "")
	j := stagetest.OnGitHub(w, job.Review, place)
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, "pull-1", j.BranchOf(j.Job.Work[0]))
	repo, err := elsewhere(t, j).RepoOf(t.Context(), j.Job.Work[0])
	require.NoError(t, err)
	require.NoError(t, j.Authorise(t.Context(), repo))
	w.Hosted.SetRole(w.Maintainer, githubtest.RoleRead)
	assert.Equal(t, job.NoAuthority, stagetest.Reason(t, j.Authorise(t.Context(), repo)))
}

func TestALaterRoundDoesNotRepeatASubject(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	work := j.Job.Work[0]
	work.RemoteHead = work.Start
	long := strings.Repeat("word ", 15) + "end."
	for _, c := range []struct {
		title, round, want string
		cause              job.Cause
	}{
		{"fix(sum)!: add", "Cover sum.sh, e.g. with zero. It had no test.", "fix(sum): cover sum.sh, e.g. with zero\n\nIt had no test.", job.ByPerson},
		{"fix(sum): add", "test(sum): cover zero", "test(sum): cover zero", job.ByPerson},
		{"net/http: add", "README says how.", "net/http: README says how", job.ByPerson},
		{"[AB-1] Add", long, "[AB-1] Make the requested changes\n\n" + long, job.ByPerson},
		{"Add", "- one\n- two", "Make the requested changes\n\n- one\n- two", job.ByPerson},
		{"fix: add", "", "fix: repair the failing checks\n\nIt adds.", job.ByCI},
	} {
		j.Thread.Changes = []job.Claims{{Title: c.title}}
		j.Job.Cause = c.cause
		j.Job.Claims = job.Claims{Title: c.title, Summary: "It adds.", Round: c.round}
		assert.Equal(t, c.want, j.CommitMessage(work))
	}
	j.Job.Claims.Title = "fix: carry"
	assert.Equal(t, "fix: carry\n\nIt adds.", j.CommitMessage(work))
}

func TestACommitSaysWhatItsJobDid(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	work := j.Job.Work[0]
	assert.Equal(t, "Merge branch 'main'", j.CommitMessage(work))
	j.Finished()
	assert.Equal(t, "Greet\n\nIt greets now.", j.CommitMessage(work))
	j.Job.Claims.Round = "It is polite too."
	assert.Equal(t, "Greet\n\nIt is polite too.", j.CommitMessage(work))
	j.Job.Kind = job.Undoing
	j.Job.Undo.What = "everything"
	assert.Equal(t, "Undo everything\n\nAsked for by (operator).", j.CommitMessage(work))
	j.Thread.Changes = []job.Claims{{Title: "feat(cli): greet"}}
	assert.Regexp(t, "^revert: undo everything\n", j.CommitMessage(work))
}

func TestASignOffFollowsTheFileTheAgentOrTheHistory(t *testing.T) {
	const signed = "Work\n\nSigned-off-by: A maintainer <maintainer@example.invalid>"
	j := stagetest.Prepared(t, nil)
	repo, ctx, work := j.Repos[0], t.Context(), j.Job.Work[0]
	tree, err := repo.Git.Tree(work.Start)
	require.NoError(t, err)
	commit := func(author, message string, parents ...string) string {
		id, err := repo.Git.CommitTree(ctx, tree, parents, message, worktree.Signature{Name: author})
		require.NoError(t, err)
		return id
	}
	signs := func(start, head string) bool {
		return strings.HasSuffix(j.CommitTrailers(ctx, repo, job.Work{Start: start}, head), "\nSigned-off-by: Errand <errand@errand.invalid>")
	}
	assert.Equal(t, "Errand-Job: "+j.Job.ID, j.CommitTrailers(ctx, repo, work, work.Start))
	byAgent := commit("Errand", "More", commit("Errand", signed, work.Start))
	assert.True(t, signs(work.Start, byAgent))
	byBots := commit("updates[bot]", signed, commit("updates[bot]", signed, work.Start))
	assert.False(t, signs(byBots, byBots))
	merged := commit("maintainer", "Merge", work.Start, commit("maintainer", signed, commit("maintainer", signed, work.Start)))
	assert.True(t, signs(merged, merged))
	repo.Policy.SignOff = new(false)
	assert.False(t, signs(work.Start, byAgent))
	repo.Policy.SignOff = new(true)
	assert.True(t, signs(work.Start, work.Start))
}

func TestAPinnedPolicyIsHeldToTheProfileAsItIsNow(t *testing.T) {
	j := stagetest.Prepared(t, nil)
	assert.False(t, j.HasModel())
	j.Profile().Egress = &egress.Declaration{}
	repo, err := elsewhere(t, j).RepoOf(t.Context(), j.Job.Work[0])
	require.NoError(t, err)
	assert.True(t, repo.Policy.Agent.EgressFixed)
	assert.True(t, repo.Policy.Agent.Egress.IsClosed())
	assert.False(t, repo.Policy.Agent.Shell)
}

func TestAConversationIsReadOnceItHasBegun(t *testing.T) {
	j, ctx := stagetest.New(t, job.Fix, nil), t.Context()
	state, err := j.ReadConversation(ctx, job.Author)
	require.NoError(t, err)
	assert.Nil(t, state)
	j.Change(func(record *job.Record) { record.SetConversation(job.Author, j.Job.Blob("lost")) })
	_, err = j.ReadConversation(ctx, job.Author)
	assert.ErrorIs(t, err, os.ErrNotExist, "one that is lost is not taken for a new one")
}
