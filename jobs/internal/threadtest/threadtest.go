// Package threadtest gives a test a real store and a stand-in for GitHub, and puts jobs into a state without running
// them. It serves the packages that act on threads from outside the runner: the commands, the inbox and the outbox.
package threadtest

import (
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// World is an installation with one private repository, acme/widgets, in which no worker runs.
type World struct {
	T      *testing.T
	Store  *store.Store
	GitHub *githubtest.Server
	App    *github.App
	Hosted *githubtest.Repo
	Repo   job.Repo
	// Maintainer can write to every repository, and Stranger to none.
	Maintainer, Stranger *githubtest.User

	ahead atomic.Int64
}

// New returns a world that ends with the test, and fails it if GitHub was used wrongly.
func New(t *testing.T) *World {
	w := &World{T: t}
	var err error
	w.GitHub, err = githubtest.Start(githubtest.Config{Now: w.Now, Permissions: map[string]string{
		"actions": "read", "checks": "write", "contents": "write", "issues": "write", "pull_requests": "write", "statuses": "read",
	}})
	require.NoError(t, err)
	t.Cleanup(func() {
		problems := w.GitHub.Problems()
		require.NoError(t, w.GitHub.Close())
		require.Empty(t, problems)
	})
	w.App, err = github.NewApp(github.Config{
		AppID: w.GitHub.AppID(), PrivateKey: w.GitHub.PrivateKey(),
		APIURL: w.GitHub.APIURL(), WebURL: w.GitHub.WebURL(), GraphQLURL: w.GitHub.GraphQLURL(),
	})
	require.NoError(t, err)
	w.Store, err = store.Open(t.Context(), filepath.Join(t.TempDir(), "errand.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Store.Close()) })
	w.Maintainer = w.GitHub.CreateUser("maintainer", githubtest.RoleWrite)
	w.Stranger = w.GitHub.CreateUser("stranger", githubtest.RoleRead)
	w.Hosted, w.Repo = w.AddRepo("widgets", true)
	return w
}

// Now is the time by GitHub's clock.
func (w *World) Now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

// Tick moves GitHub's clock on. All of a test's ticks must stay under a minute, or the App's signatures seem expired.
func (w *World) Tick(d time.Duration) { w.ahead.Add(int64(d)) }

// AddRepo makes another repository of acme's.
func (w *World) AddRepo(name string, private bool) (*githubtest.Repo, job.Repo) {
	hosted, err := w.GitHub.CreateRepo("acme/"+name, githubtest.RepoOptions{Private: private, Files: map[string]string{"sum.go": "package sum\n"}})
	require.NoError(w.T, err)
	return hosted, job.Repo{ID: hosted.ID, Owner: "acme", Name: name, Installation: hosted.Installation().ID, Private: private}
}

// Push commits a line to sum.go on a branch, and returns the commit.
func (w *World) Push(by *githubtest.User, branch, line string) string {
	commit, err := w.Hosted.Push(by, githubtest.Commit{Branch: branch, Files: map[string]string{"sum.go": "package sum\n" + line + "\n"}})
	require.NoError(w.T, err)
	return commit
}

// OpenPull opens a pull request from a new branch.
func (w *World) OpenPull(by *githubtest.User, branch, body string) (*githubtest.Pull, job.Place) {
	w.Push(w.Maintainer, branch, "// "+branch)
	pull, err := w.Hosted.OpenPull(by, githubtest.PullOptions{Title: "Change the sum", Body: body, Head: branch})
	require.NoError(w.T, err)
	return pull, job.Place{Repo: w.Repo, Number: pull.Number, Pull: true}
}

// OpenIssue opens an issue of the maintainer's.
func (w *World) OpenIssue() (*githubtest.Issue, job.Place) {
	issue := w.Hosted.OpenIssue(w.Maintainer, "The sum is wrong", "It is off by one.")
	return issue, job.Place{Repo: w.Repo, Number: issue.Number}
}

// Start makes a thread at a place, queues a job there for the maintainer, and applies the changes to it.
func (w *World) Start(place job.Place, kind job.Kind, changes ...func(*job.Record) error) *job.Record {
	record := job.NewThread(place, time.Now().UTC())
	record.Thread.Request = job.Request{Title: "The sum is wrong", Issue: job.Remark{Author: w.Maintainer.Login, Trusted: true}}
	require.NoError(w.T, Starts(kind, place)(record))
	require.NoError(w.T, w.Store.Do(w.T.Context(), func(tx *store.Tx) error { return tx.Save(record) }))
	return w.Change(place, changes...)
}

// At returns the thread at a place with its latest job.
func (w *World) At(place job.Place) *job.Record {
	w.T.Helper()
	record, err := w.Store.At(w.T.Context(), place)
	require.NoError(w.T, err)
	return record
}

// Change applies changes to the latest job at a place, each in a transaction of its own.
func (w *World) Change(place job.Place, changes ...func(*job.Record) error) *job.Record {
	w.T.Helper()
	for _, change := range changes {
		_, err := w.Store.Update(w.T.Context(), w.At(place).Job.ID, change)
		require.NoError(w.T, err)
	}
	return w.At(place)
}

// TakeEffects empties the outbox of the thread whose origin is at a place, and returns what it held.
func (w *World) TakeEffects(origin job.Place) (effects []job.Effect) {
	_, err := w.Store.DrainOutbox(w.T.Context(), origin.Key(), func(mail store.Mail[job.Effect]) error {
		effects = append(effects, mail.Content)
		return nil
	})
	require.NoError(w.T, err)
	return effects
}

// Starts queues a job for the maintainer.
func Starts(kind job.Kind, place job.Place) func(*job.Record) error {
	return func(r *job.Record) error {
		inputs := []job.Input{{Kind: job.InputRequest}}
		return r.Start(job.Order{Kind: kind, Cause: job.ByPerson, Requester: "maintainer", Place: place, Inputs: inputs})
	}
}

// Runs has a worker take the job up, and its agent read all that it has been told.
func Runs(r *job.Record) error {
	var inputs []string
	for _, input := range r.Job.Inputs {
		inputs = append(inputs, input.ID)
	}
	r.Take(inputs)
	return r.Begin()
}

// Waits has the job run, and then wait.
func Waits(wait job.Wait) func(*job.Record) error {
	return func(r *job.Record) error {
		if err := Runs(r); err != nil {
			return err
		}
		return r.Wait(wait)
	}
}

// Asks has the job wait for the answer to a question with two options.
func Asks(r *job.Record) error { return Waits(Question())(r) }

// Question is the wait of [Asks].
func Question() job.Wait {
	return job.Wait{For: job.ForAnswer, Question: &job.Question{
		Text: "Which way should it round?", Options: []string{"Up", "To even"}, Assumption: "It rounds up.",
	}}
}

// Fails has the job run, and then fail.
func Fails(r *job.Record) error {
	if err := Runs(r); err != nil {
		return err
	}
	return r.End(job.Stop{Reason: job.ModelFailed})
}

// Succeeds has the job run, and then end well.
func Succeeds(r *job.Record) error {
	if err := Runs(r); err != nil {
		return err
	}
	return r.Succeed()
}

// HasUnpublishedWork gives the job a checkpoint that is on no branch.
func HasUnpublishedWork(r *job.Record) error {
	r.Job.Work = []job.Work{{Checkpoint: &job.Checkpoint{Pack: "pack"}}}
	return nil
}

// Spans makes the thread work on another repository too.
func Spans(repo job.Repo) func(*job.Record) error {
	return func(r *job.Record) error {
		r.Thread.AddTarget(repo)
		return nil
	}
}
