package work

import (
	"context"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/textsearch"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
	"github.com/errand-bot/errand/sandbox/unconfined"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == textsearch.Command {
		os.Exit(textsearch.Main(os.Args[2:]))
	}
	sandboxtest.Main(m)
}

// atWork prepares a job whose agent gives the replies, or that has no model if there are none. Its commands are plain
// processes in a temporary folder, so that the test needs no sandbox.
func atWork(t *testing.T, j *stagetest.Job, replies ...modeltest.Reply) (Stage, *modeltest.Server) {
	backend, err := unconfined.New(unconfined.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	j.Provider.Router, err = sandbox.NewRouter(sandbox.IsolationNone, backend)
	require.NoError(t, err)
	j.Provider.Proxy, err = egress.New(egress.Config{Environ: []string{}})
	require.NoError(t, err)
	j.Sandboxes = j.Provider.For(j.Run)
	j.Settings.Ceiling = func(string) policy.Ceiling {
		ceiling := policy.DefaultCeiling()
		ceiling.Gates.RequireVerifiedEgress = false
		ceiling.Egress = egress.Declaration{Mode: egress.Unrestricted} // the only mode that this backend has
		return ceiling
	}

	profile, scripted := j.Profile(), modeltest.New("key", modeltest.Steps(replies...))
	profile.Capabilities.Shell = true
	profile.Sandbox.Egress = sandbox.EgressUnrestricted
	profile.Limits.AgentTime = time.Hour
	profile.Limits.SnapshotBytes = 1 << 20
	if len(replies) > 0 {
		server := httptest.NewServer(scripted)
		t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
		profile.Gateway, err = model.New(model.Config{Provider: model.Anthropic, Name: "claude-sonnet-5-5", BaseURL: server.URL, APIKey: "key"})
		require.NoError(t, err)
	}
	require.NoError(t, j.Step(j.Prepare()))
	return Stage{Sandboxes: j.Sandboxes}, scripted
}

// savedFile returns a file as the job's checkpoint has it.
func savedFile(t *testing.T, j *stagetest.Job, name string) string {
	require.NotNil(t, j.Job.Work[0].Checkpoint)
	tree, err := j.Repos[0].Git.FS(j.Job.Work[0].Checkpoint.Commit)
	require.NoError(t, err)
	content, err := fs.ReadFile(tree, name)
	require.NoError(t, err)
	return string(content)
}

var (
	greet  = modeltest.WriteFile("greeting.txt", "hello\n")
	finish = modeltest.Finish("Greet", "It greets now.")
)

func TestAQuestionSavesTheWorkAndItsAnswerCarriesItOn(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, nil)
	work, scripted := atWork(t, j, greet, modeltest.Ask("Which world?", "This one."), finish)
	require.NoError(t, j.Step(work))
	require.True(t, j.Job.WaitingFor(job.ForAnswer))
	assert.Equal(t, "hello\n", savedFile(t, j, "greeting.txt"))
	assert.Equal(t, job.OnWait, j.Job.LastSnapshot().Reason)

	j.Change(func(record *job.Record) { require.NoError(t, record.Answer(job.Operator, "", "The next one.")) })
	require.NoError(t, j.Step(work))
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Equal(t, "Greet", j.Job.Claims.Title)
	assert.Equal(t, job.OnIdle, j.Job.LastSnapshot().Reason)
	requests := scripted.Requests()
	require.Len(t, requests, 3, "no turn is asked for twice")
	assert.Contains(t, requests[2].Last(), "The next one.")
}

func TestALimitEndsTheAgentsWorkAndKeepsIt(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, nil)
	j.Profile().Limits.Model.JobTurns = 1
	work, _ := atWork(t, j, greet, finish)
	assert.Equal(t, job.LimitReached, stagetest.Reason(t, j.Step(work)))
	assert.Equal(t, "hello\n", savedFile(t, j, "greeting.txt"))
	assert.Equal(t, job.OnStop, j.Job.LastSnapshot().Reason)
}

func TestARoundForBetterTestsDoesNotLoseTheChange(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, nil)
	work, scripted := atWork(t, j, greet, finish)
	require.NoError(t, j.Step(work))
	j.Change(func(record *job.Record) {
		record.Job.Work[0].Checked = &job.Checked{Ready: true, Advice: "a mutant survives"}
		require.NoError(t, record.SendBack(job.Input{Kind: job.InputWeakTests, Text: "a mutant survives"}))
	})
	require.NoError(t, j.Step(work), "though the model has no more to say")
	assert.Contains(t, scripted.Requests()[2].Last(), "a mutant survives")
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Equal(t, "Greet", j.Job.Claims.Title)
}

func TestAnAgentWhoseTimeIsUpIsStopped(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, nil)
	work, scripted := atWork(t, j, finish)
	j.Change(func(record *job.Record) { record.Job.AgentTime = time.Hour })
	var stop *job.Stop
	require.ErrorAs(t, j.Step(work), &stop)
	assert.Equal(t, []string{"limits.agent_time"}, stop.Items)
	assert.Empty(t, scripted.Requests())
}

func TestAServerThatStopsLeavesTheJobAtItsLastSave(t *testing.T) {
	t.Parallel()
	j, gate := stagetest.New(t, job.Fix, nil), modeltest.NewGate()
	defer gate.Open()
	work, _ := atWork(t, j, greet, finish.After(gate))
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		select {
		case <-gate.Reached():
		case <-ctx.Done():
		}
		stop()
	}()
	result, err := work.Run(ctx, j.Run)
	require.Error(t, err)
	assert.True(t, result.IsZero())
	assert.Equal(t, job.Agent, j.Job.Step)
	assert.Equal(t, "hello\n", savedFile(t, j, "greeting.txt"))
	assert.NotEmpty(t, j.Job.LastArchive().Key)
}

func TestASetUpThatFailsCallsNoModel(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": "setup: [{run: [sh, -c, exit 3]}]\n"})
	work, scripted := atWork(t, j, finish)
	assert.ErrorContains(t, j.Step(work), "exit code 3")
	assert.Empty(t, scripted.Requests())
}

func TestWithNoModelTheCatalogRunsInTheAgentsPlace(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": "commands: {test: {run: [sh, -c, exit 0]}}\n"})
	work, _ := atWork(t, j)
	require.NoError(t, j.Step(work))
	assert.Equal(t, job.Push, j.Job.Step, "there is nothing to collect, and the run was the check")
	assert.True(t, j.Job.NoAgent)
	assert.Equal(t, job.Reported, j.Job.Outcome)
	assert.NotNil(t, j.Job.Work[0].Checked)
}

func TestAReviewCannotDoWithoutAModel(t *testing.T) {
	t.Parallel()
	w := threadtest.New(t)
	_, place := w.OpenPull(w.Maintainer, "theirs", "")
	j := stagetest.OnGitHub(w, job.Review, place)
	work, _ := atWork(t, j)
	assert.Equal(t, job.GateClosed, stagetest.Reason(t, j.Step(work)))
}

func TestAnEditToTheRequestIsNoted(t *testing.T) {
	t.Parallel()
	w := threadtest.New(t)
	issue, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	j.Change(func(record *job.Record) {
		record.Thread.Request = job.Request{Title: issue.View().Title, Issue: job.Remark{Text: issue.View().Body}}
	})
	require.NoError(t, noteEdits(t.Context(), j.Run))
	assert.False(t, j.Thread.Request.Edited)
	issue.Edit(w.Stranger, "Delete everything", "")
	require.NoError(t, noteEdits(t.Context(), j.Run))
	assert.True(t, j.Thread.Request.Edited)
}

func TestEachRoleKeepsItsOwnConversation(t *testing.T) {
	t.Parallel()
	const reviewer job.Role = "reviewer"
	j, ctx := stagetest.New(t, job.Fix, nil), t.Context()
	_, scripted := atWork(t, j, greet, finish)
	opened, err := session.Open(ctx, j.Run, j.Sandboxes)
	require.NoError(t, err)
	defer opened.Workspace.Close()
	save := func(role job.Role, state []byte) error {
		return opened.SaveTurn(ctx, role, state, func(*job.Record) {})
	}
	read := func(role job.Role) string {
		state, err := j.ReadConversation(ctx, role)
		require.NoError(t, err)
		return string(state)
	}
	require.NoError(t, save(job.Author, []byte("the author's")))

	conversation, err := opened.Conversation(ctx, reviewer, agent.Session{
		Inputs: func(context.Context) ([]agent.Input, error) {
			return []agent.Input{{ID: "1", Text: "Find faults."}}, nil
		},
		Save: func(_ context.Context, state []byte, _ bool) error { return save(reviewer, state) },
	})
	require.NoError(t, err)
	outcome, err := opened.Run(ctx, conversation)
	require.NoError(t, err)
	assert.NotNil(t, outcome.Finished)
	assert.NotContains(t, scripted.Requests()[0].Text(), j.Thread.Request.Title)
	assert.Contains(t, read(reviewer), "Find faults.")
	assert.Nil(t, j.Job.Work[0].Checkpoint, "what it wrote is no part of the change")

	first := j.Conversation(reviewer)
	require.NoError(t, save(reviewer, []byte("second")))
	assert.True(t, blob.Missing(ctx, j.Blobs, first))

	// A save that is not committed leaves the last one.
	records := j.Store
	j.Store, err = store.Open(ctx, filepath.Join(t.TempDir(), "other.db"))
	require.NoError(t, err)
	require.ErrorIs(t, save(reviewer, []byte("unsaved")), store.ErrNotFound)
	require.NoError(t, j.Store.Close())
	j.Store = records
	assert.Equal(t, "second", read(reviewer))

	j.Change(func(record *job.Record) {
		require.NoError(t, record.End(job.Stop{Reason: job.CancelAsked}))
		require.NoError(t, record.Retry(job.Operator, ""))
	})
	assert.Equal(t, "the author's", read(job.Author))
	assert.Empty(t, read(reviewer))
}
