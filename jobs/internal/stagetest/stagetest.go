// Package stagetest sets a job up for the test of a stage: a real store, blobs and git repository in a temporary
// folder, with no sandbox. The repository is a local one, or lies on the stand-in for GitHub.
package stagetest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/stage/collect"
	"github.com/errand-bot/errand/jobs/internal/stage/prepare"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// Files are contents by their paths.
type Files map[string]string

// Job is a job that a test takes through its steps.
type Job struct {
	*stage.Run
	Env       stage.Env
	Provider  provision.Provider
	Sandboxes *provision.Sandboxes
	Backend   *Backend
	// Folder is the local repository, whose default branch is main.
	Folder string

	t     *testing.T
	files Files
}

// New returns a queued job in a repository that has a README and the files. It has one repair round.
func New(t *testing.T, kind job.Kind, files Files) *Job {
	j := &Job{t: t, Folder: t.TempDir(), Backend: &Backend{}, files: Files{"README.md": "hello\n"}}
	maps.Copy(j.files, files)
	j.Git("init", "--initial-branch=main")
	j.Commit(j.files)

	j.start(kind, job.Place{Repo: job.Repo{Name: "project", Folder: j.Folder}}, job.Operator, forge.Forges{})
	return j
}

// OnGitHub returns a queued job of the maintainer's, at a place in the world's repository.
func OnGitHub(w *threadtest.World, kind job.Kind, place job.Place) *Job {
	j := &Job{t: w.T, Backend: &Backend{}, files: Files{"sum.go": "package sum\n"}}
	j.start(kind, place, w.Maintainer.Login, forge.New(w.App))
	return j
}

func (j *Job) start(kind job.Kind, place job.Place, requester string, forges forge.Forges) {
	t := j.t
	data, ctx := t.TempDir(), t.Context()
	records, err := store.Open(ctx, filepath.Join(data, "errand.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, records.Close()) })
	blobs, err := blob.OpenDisk(filepath.Join(data, "blobs"))
	require.NoError(t, err)
	limits := settings.Limits{RepairRounds: 1, ChangeFiles: 3, ChangeBytes: 1 << 20}
	redactor := redact.New(Secret)
	j.Env = stage.Env{
		Store: records, Blobs: blobs, Forges: forges,
		Redactor: redactor, Published: redactor.Published(), Logger: slog.New(slog.DiscardHandler),
		Mirrors: filepath.Join(data, "mirrors"), Scratch: filepath.Join(data, "scratch"),
		Settings: settings.Settings{
			Limits: limits, Ceiling: func(string) policy.Ceiling { return policy.DefaultCeiling(known.Presets...) },
			Profiles: map[string]*settings.Profile{settings.DefaultProfile: {Name: settings.DefaultProfile, Limits: limits}},
		},
	}
	router, err := sandbox.NewRouter(sandbox.IsolationNone, j.Backend)
	require.NoError(t, err)
	j.Provider = provision.Provider{Router: router, Vault: &vault.Vault{Store: records}}

	record := job.NewThread(place, time.Now())
	record.Thread.Request = job.Request{Title: "Greet the world", Requester: requester}
	require.NoError(t, record.Start(job.Order{Kind: kind, Cause: job.ByPerson, Requester: requester, Place: place}))
	require.NoError(t, records.Do(ctx, func(tx *store.Tx) error { return tx.Save(record) }))
	j.Run, err = j.Env.Open(ctx, record, nil)
	require.NoError(t, err)
	t.Cleanup(func() { j.Close() })
	j.Sandboxes = j.Provider.For(j.Run)
}

// Secret is one of the server's own, which must not leave it.
const Secret = "the-servers-own-secret"

// Branch is the one that a job's change goes to.
const Branch = "errand/greet-the-world"

// Prepared returns a job that has come to the agent.
func Prepared(t *testing.T, files Files) *Job {
	j := New(t, job.Fix, files)
	require.NoError(t, j.Step(j.Prepare()))
	return j
}

// Collected returns a job whose agent has written the files, and that has come to the checks.
func Collected(t *testing.T, written Files) *Job {
	return Prepared(t, nil).Collect(written)
}

// Collect takes a prepared job to the checks, as if its agent had written the files.
func (j *Job) Collect(written Files) *Job {
	j.Write(written)
	j.Finished()
	require.NoError(j.t, j.Step(collect.Stage{}))
	require.Equal(j.t, job.Check, j.Job.Step)
	return j
}

// Checked returns a job whose agent has written the files, and that has come to the push.
func Checked(t *testing.T, written Files) *Job {
	j := Collected(t, written)
	found := checks.Result{
		Evidence: proof.Evidence{Verdict: proof.Unverified, Reason: "no tests, said " + Secret},
	}
	checked, err := evidence.Store(t.Context(), j.Run, j.Job.Work[0], found)
	require.NoError(t, err)
	j.Done(func(record *job.Record) { record.Job.Work[0].Checked = checked })
	j.ToPush()
	return j
}

// Prepare returns the first stage, with an indexer that indexes nothing.
func (j *Job) Prepare() stage.Stage {
	graphs := codegraph.NewIndexer(j.Env.Blobs, j.Logger)
	graphs.Close()
	return prepare.Stage{Sandboxes: j.Sandboxes, Graphs: graphs}
}

// Step runs a stage and saves its result, as the runner does.
func (j *Job) Step(s stage.Stage) error {
	ctx := j.t.Context()
	require.NoError(j.t, j.Update(ctx, (*job.Record).Begin))
	result, err := s.Run(ctx, j.Run)
	if err != nil {
		return err
	}
	return j.Finish(ctx, result)
}

// Done ends the present step with a change, which may be nil, in place of its stage.
func (j *Job) Done(change func(*job.Record)) {
	require.NoError(j.t, j.Update(j.t.Context(), (*job.Record).Begin))
	require.NoError(j.t, j.Finish(j.t.Context(), job.Done(change)))
}

// ToPush ends each step before the push, in place of its stage.
func (j *Job) ToPush() {
	for j.Job.Step.Before(job.Push) {
		j.Done(nil)
	}
}

// Finished ends the agent's step.
func (j *Job) Finished() {
	j.Done(func(record *job.Record) { record.Job.Claims = job.Claims{Title: "Greet", Summary: "It greets now."} })
}

// Change saves a change to the job.
func (j *Job) Change(change func(*job.Record)) {
	require.NoError(j.t, j.Save(j.t.Context(), change))
}

// Write saves files as a turn of the agent's would.
func (j *Job) Write(files Files) {
	ctx, work, git := j.t.Context(), j.Job.Work[0], j.Repos[0].Git
	maps.Copy(j.files, files)
	all := fstest.MapFS{}
	for name, content := range j.files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	loose, err := git.CommitFiles(ctx, all, "files", j.Signature(ctx))
	require.NoError(j.t, err)
	now := worktree.Checkpoint{Start: work.Start, Head: work.Start}
	now.Tree, err = git.Tree(loose)
	require.NoError(j.t, err)
	now.Commit, err = git.CommitTree(ctx, now.Tree, []string{work.Start}, "checkpoint", j.Signature(ctx))
	require.NoError(j.t, err)
	saved, err := j.PackAndStore(ctx, 0, work, now)
	require.NoError(j.t, err)
	j.Change(func(record *job.Record) {
		stage.AddCheckpoints(record, map[int]stage.Saved{0: saved}, job.HistoryEntry{Kind: job.EntryTurn})
	})
}

// Commit commits files to the repository as a person would, and returns the commit.
func (j *Job) Commit(files Files) string {
	for name, content := range files {
		name = filepath.Join(j.Folder, name)
		require.NoError(j.t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(j.t, os.WriteFile(name, []byte(content), 0o644))
	}
	j.Git("add", "--all")
	j.Git("commit", "--message=Change files")
	return j.Git("rev-parse", "HEAD")
}

// Git runs git in the repository, and returns its output.
func (j *Job) Git(args ...string) string {
	person := []string{"-C", j.Folder, "-c", "user.name=A maintainer", "-c", "user.email=maintainer@example.invalid"}
	command := exec.CommandContext(j.t.Context(), "git", append(person, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	require.NoError(j.t, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}

// Reason returns that of the stop which an error must be.
func Reason(t *testing.T, err error) job.Reason {
	t.Helper()
	var stop *job.Stop
	require.ErrorAs(t, err, &stop)
	return stop.Reason
}

// Backend holds the names of workspaces, and starts no sandbox.
type Backend struct {
	Workspaces []string
	// Broken is what Remove fails with.
	Broken error
}

// Traits are those of a backend that isolates nothing.
func (*Backend) Traits() sandbox.Traits {
	return sandbox.Traits{Name: "test", Isolation: sandbox.IsolationNone}
}

// Start fails.
func (*Backend) Start(context.Context, sandbox.Spec) (sandbox.Instance, error) {
	return nil, errors.New("start a sandbox: the test of a stage has none")
}

// List returns the workspaces.
func (b *Backend) List(context.Context) (all []sandbox.Workspace, _ error) {
	for _, id := range b.Workspaces {
		all = append(all, sandbox.Workspace{ID: id})
	}
	return all, nil
}

// Remove forgets a workspace.
func (b *Backend) Remove(_ context.Context, id string) error {
	if b.Broken == nil {
		b.Workspaces = slices.DeleteFunc(b.Workspaces, func(held string) bool { return held == id })
	}
	return b.Broken
}
