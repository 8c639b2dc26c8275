package command

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

type scene struct {
	*threadtest.World
	*Dispatcher
	issue *githubtest.Issue
	place job.Place
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{World: threadtest.New(t)}
	s.issue, s.place = s.OpenIssue()
	hosts, err := egress.Allow("cdn.example.com")
	require.NoError(t, err)
	s.Dispatcher = &Dispatcher{
		Store: s.World.Store, GitHub: s.App, Cancel: (*job.Record).Cancel, DataDir: "/data", Log: slog.New(slog.DiscardHandler),
		Settings: settings.Settings{
			Ceiling:  func(string) policy.Ceiling { return policy.Ceiling{Egress: hosts} },
			Limits:   settings.Limits{MaxBudget: model.USD(50)},
			Profiles: map[string]*settings.Profile{"fast": {Limits: settings.Limits{MaxBudget: model.USD(5)}}},
		},
	}
	return s
}

func (s *scene) start(changes ...Change) string { return s.Start(s.place, job.Fix, changes...).Job.ID }

func (s *scene) latest() *job.Record { return s.At(s.place) }

func (s *scene) byID(user *githubtest.User, id string, command Command) (string, error) {
	return s.As(User(user.ID, user.Login)).Do(s.T.Context(), id, command)
}

func (s *scene) byComment(user *githubtest.User, seen *job.Record, command Command) error {
	return s.AsSender(user.Login, s.Repo).DoAt(s.T.Context(), s.place, seen, command, func(change Change) error {
		_, err := s.World.Store.Update(s.T.Context(), s.latest().Job.ID, change)
		return err
	})
}

func refusalOf(t *testing.T, err error) *Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*Refusal](err)
	require.True(t, ok, "%v is no refusal", err)
	return refusal
}

// ways are the two ways in. A command must do the same by both.
var ways = map[string]func(*scene, *githubtest.User, Command) error{
	"by id": func(s *scene, user *githubtest.User, command Command) error {
		_, err := s.byID(user, s.latest().Job.ID, command)
		return err
	},
	"by comment": func(s *scene, user *githubtest.User, command Command) error {
		return s.byComment(user, s.latest(), command)
	},
}

func TestACommandDoesTheSameByEitherWay(t *testing.T) {
	lastInput := func(r *job.Record) any { return r.Job.Inputs[len(r.Job.Inputs)-1].Text }
	cases := []struct {
		name    string
		state   Change
		command Command
		then    job.State
		look    func(*job.Record) any
		want    any
	}{
		{"an option", threadtest.Asks, Answer{Text: " 2 "}, job.Queued, lastInput, "2. To even"},
		{"an answer as it stands", threadtest.Asks, Answer{Text: "2", Verbatim: true}, job.Queued, lastInput, "2"},
		{"no answer", threadtest.Asks, Answer{}, job.Queued, lastInput, "It rounds up."},
		{"the assumption", threadtest.Asks, Continue{}, job.Queued, lastInput, "It rounds up."},
		{"an instruction", threadtest.Runs, Instruct{Text: "Keep the name."}, job.Running, lastInput, "Keep the name."},
		{
			"an approval", threadtest.Waits(job.Wait{For: job.ForApproval}), Continue{}, job.Queued,
			func(r *job.Record) any { return r.Job.Approved() }, true,
		},
		{
			"a host", threadtest.Waits(job.Wait{For: job.ForHost}), Allow{Host: " CDN.example.com"}, job.Queued,
			func(r *job.Record) any { return r.Job.Hosts() }, []string{"cdn.example.com"},
		},
		{
			"a budget", threadtest.Waits(job.Wait{For: job.ForBudget}), Budget{USD: 50}, job.Queued,
			func(r *job.Record) any { return r.Job.Budget() }, 50.0,
		},
		{"a cancel", threadtest.Asks, Cancel{}, job.Cancelled, func(r *job.Record) any { return r.Job.Stop.By }, "maintainer"},
		{"a retry", threadtest.Fails, Retry{Instruction: "Try less.\n"}, job.Queued, lastInput, "Try less."},
		{"a profile", threadtest.Fails, Retry{Profile: "fast"}, job.Queued, func(r *job.Record) any { return r.Thread.Profile }, "fast"},
	}
	for way, do := range ways {
		t.Run(way, func(t *testing.T) {
			s := newScene(t)
			other, second := s.AddRepo("gadgets", true)
			neighbour := s.World.GitHub.CreateUser("neighbour", githubtest.RoleWrite)
			other.SetRole(neighbour, githubtest.RoleRead)
			for _, c := range cases {
				s.issue, s.place = s.OpenIssue()
				s.start(threadtest.Spans(second), c.state)
				before := s.latest().Job
				for _, outsider := range []*githubtest.User{s.Stranger, neighbour} {
					_ = refusalOf(t, do(s, outsider, c.command))
					require.Equal(t, before, s.latest().Job, "%s from %s", c.name, outsider.Login)
				}
				require.NoError(t, do(s, s.Maintainer, c.command), c.name)
				assert.Equal(t, c.then, s.latest().Job.State, c.name)
				assert.Equal(t, c.want, c.look(s.latest()), c.name)
			}
		})
	}
}

func TestARefusalHasWordsForEitherWayAndChangesNothing(t *testing.T) {
	removed := func(r *job.Record) error { r.RemoveWork(); return nil }
	underFast := func(r *job.Record) error { r.Job.Profile = "fast"; return nil }
	cases := []struct {
		state   []Change
		command Command
		code    Code
		message string
		topic   job.Topic
	}{
		{nil, Answer{Text: "1"}, Conflict, "is queued, and is not waiting for anything", job.AboutNothingToDo},
		{[]Change{threadtest.Waits(job.Wait{For: job.ForBudget})}, Answer{Text: "1"}, Conflict, "is waiting for more budget", job.AboutNothingToDo},
		{nil, Continue{}, Conflict, "before you let a job continue", job.AboutNothingToDo},
		{nil, Instruct{Text: " "}, Invalid, "the instruction is empty", job.AboutHint},
		{[]Change{threadtest.Fails}, Instruct{Text: "More."}, Conflict, "retry it to go on", job.AboutNothingToDo},
		{[]Change{threadtest.Succeeds}, Cancel{}, Conflict, "ask for more on its pull request", job.AboutNothingToDo},
		{[]Change{threadtest.Runs, (*job.Record).BeginPush}, Cancel{}, Conflict, "has begun to publish", job.AboutTooLate},
		{nil, Allow{Host: "other.example.com"}, Forbidden, "add it to egress.hosts", job.AboutHostCeiling},
		{nil, Allow{Host: "not a host"}, Invalid, "is not a host", job.AboutHostCeiling},
		{nil, Budget{USD: 50.01}, Forbidden, "can be given here is $50.00", job.AboutBudgetCeiling},
		{[]Change{underFast}, Budget{USD: 6}, Forbidden, "can be given here is $5.00", job.AboutBudgetCeiling},
		{nil, Budget{USD: math.NaN()}, Invalid, "give an amount in dollars", job.AboutHint},
		{nil, Retry{}, Conflict, "only a failed or cancelled job", job.AboutNothingToDo},
		{[]Change{threadtest.Fails}, Retry{Profile: "slow"}, Invalid, "slow", job.AboutProfile},
		{[]Change{threadtest.Fails, removed}, Retry{Profile: "fast"}, Conflict, "cannot be retried", job.AboutWorkRemoved},
		{nil, &Snapshot{}, Conflict, "has no files", job.AboutHint},
	}
	for way, do := range ways {
		t.Run(way, func(t *testing.T) {
			s := newScene(t)
			for _, c := range cases {
				s.issue, s.place = s.OpenIssue()
				s.start(c.state...)
				before := s.latest()
				refusal := refusalOf(t, do(s, s.Maintainer, c.command))
				assert.Equal(t, c.code, refusal.Code, c.message)
				assert.Contains(t, refusal.Message, c.message)
				assert.Equal(t, c.topic, refusal.Notice().Topic, c.message)
				assert.Equal(t, before.Job, s.latest().Job, c.message)
				assert.Equal(t, before.Thread, s.latest().Thread, c.message)
			}
		})
	}
}

func TestNothingIsRetriedOnAClosedIssue(t *testing.T) {
	s := newScene(t)
	id := s.start(threadtest.Fails)
	s.issue.Close(s.Maintainer)
	for way, do := range ways {
		refusal := refusalOf(t, do(s, s.Maintainer, Retry{}))
		assert.Contains(t, refusal.Message, "is closed: reopen it", way)
		assert.Equal(t, job.AboutClosed, refusal.Notice().Topic, way)
	}

	s.issue.Reopen(s.Maintainer)
	outage := s.World.GitHub.Fail(githubtest.Match{Path: "*/issues/1", Times: 100}, http.StatusBadGateway)
	_, err := s.byID(s.Maintainer, id, Retry{})
	assert.True(t, Refused(err, Unavailable), err)
	assert.ErrorIs(t, s.byComment(s.Maintainer, s.latest(), Retry{}), github.ErrTemporary, "so that the comment is tried again")
	require.Equal(t, id, s.latest().Job.ID)

	outage.Clear()
	next, err := s.byID(s.Maintainer, id, Retry{})
	require.NoError(t, err)
	s.issue.Close(s.Maintainer)
	_, err = s.byID(s.Maintainer, id, Retry{})
	assert.ErrorContains(t, err, "a later job has taken over from "+id+": look at job "+next)
	_, err = s.byID(s.Maintainer, next, Retry{Profile: "fast"})
	assert.ErrorContains(t, err, "keeps its profile until it ends")
}

func TestARetryGoesOnFromShelvedWorkUnlessAnotherJobIsNamed(t *testing.T) {
	s := newScene(t)
	shelve := func() (shelved, review string) {
		s.issue, s.place = s.OpenIssue()
		shelved = s.start(threadtest.HasUnpublishedWork, threadtest.Fails)
		return shelved, s.Change(s.place, threadtest.Starts(job.Review, s.place), threadtest.Fails).Job.ID
	}
	shelved, _ := shelve()
	require.NoError(t, s.byComment(s.Maintainer, s.latest(), Retry{}))
	assert.Equal(t, shelved, s.latest().Job.RetryOf)

	shelved, _ = shelve()
	next, err := s.byID(s.Maintainer, shelved, Retry{})
	require.NoError(t, err)
	assert.Equal(t, next, s.latest().Job.ID)
	assert.Equal(t, shelved, s.latest().Job.RetryOf)

	_, review := shelve()
	_, err = s.byID(s.Maintainer, review, Retry{})
	require.NoError(t, err)
	assert.Equal(t, review, s.latest().Job.RetryOf)
}

func TestADiffThatWasHeldMeanwhileIsNotApproved(t *testing.T) {
	s := newScene(t)
	s.start()
	seen := s.latest()
	s.Change(s.place, threadtest.Waits(job.Wait{For: job.ForApproval, Hold: &job.Hold{Change: "0:a..b"}}))

	assert.Equal(t, job.AboutUnread, refusalOf(t, s.byComment(s.Maintainer, seen, Continue{})).Notice().Topic)
	assert.False(t, s.latest().Job.Approved())
}

func TestTheOperatorIsBoundByNoCeilingAndNeedsNoSettings(t *testing.T) {
	s := newScene(t)
	id := s.start()
	s.Settings = settings.Settings{}
	for _, command := range []Command{Budget{USD: 500}, Allow{Host: "other.example.com"}} {
		_, err := s.As(Operator()).Do(t.Context(), id, command)
		require.NoError(t, err)
	}
	assert.Len(t, s.latest().Job.Grants, 2)
}

func TestAJobThatMayNotBeSeenDoesNotExist(t *testing.T) {
	s := newScene(t)
	id := s.start()
	_, hidden := s.byID(s.Stranger, id, Cancel{})
	_, absent := s.byID(s.Stranger, "absent", Cancel{})
	assert.True(t, Refused(hidden, NotFound))
	assert.Equal(t, absent.Error(), strings.ReplaceAll(hidden.Error(), id, "absent"))
	_, err := s.As(Operator()).Do(t.Context(), "absent", Cancel{})
	assert.ErrorContains(t, err, `there is no job "absent" in /data`)

	s.World.GitHub.Fail(githubtest.Match{Path: "*/permission", Times: 100}, http.StatusBadGateway)
	_, err = s.byID(s.Maintainer, id, Cancel{})
	assert.True(t, Refused(err, Unavailable), err)
}

func TestOnlyACommentMayHaveMoreBytesThanTheLimit(t *testing.T) {
	s := newScene(t)
	id, long := s.start(threadtest.Asks), strings.Repeat("長", 30_000)
	for _, command := range []Command{Answer{Text: long}, Instruct{Text: long}, Retry{Instruction: long}, Undo{Path: long}} {
		_, err := s.byID(s.Maintainer, id, command)
		assert.ErrorContains(t, err, "the text has 90000 bytes")
	}
	require.NoError(t, s.byComment(s.Maintainer, s.latest(), Answer{Text: long}))
}

// recordingUndoer keeps what it is asked, and refuses.
type recordingUndoer struct{ asked []job.Undo }

func (u *recordingUndoer) Undo(_ context.Context, _ string, undo job.Undo, _ string, _ job.Place, _ func(string, Change) error) error {
	u.asked = append(u.asked, undo)
	return job.UndoError("There is nothing to undo.")
}

func TestABareUndoCoversTheJobThatIsNamed(t *testing.T) {
	s, undoer := newScene(t), &recordingUndoer{}
	s.Undoer = undoer
	id := s.start(threadtest.Fails)

	_, err := s.byID(s.Maintainer, id, Undo{})
	assert.EqualError(t, err, "There is nothing to undo.")
	_, err = s.byID(s.Maintainer, id, Undo{Since: 2})
	assert.True(t, Refused(err, Conflict))
	assert.Equal(t, job.AboutCannotUndo, refusalOf(t, s.byComment(s.Maintainer, s.latest(), Undo{})).Notice().Topic)
	assert.Equal(t, []job.Undo{{Job: id}, {Since: 2}, {}}, undoer.asked)
}

func TestOnlyTheOperatorDiscardsWorkAndNotWhileItRuns(t *testing.T) {
	s := newScene(t)
	id := s.start(threadtest.HasUnpublishedWork, threadtest.Runs)
	_, err := s.As(Operator()).Do(t.Context(), id, Discard{})
	assert.ErrorContains(t, err, "is running: cancel it first")

	s.Change(s.place, threadtest.Fails)
	assert.True(t, Refused(s.byComment(s.Maintainer, s.latest(), Discard{}), Forbidden))
	var snapshot Snapshot
	_, err = s.byID(s.Maintainer, id, &snapshot)
	require.NoError(t, err)
	assert.Equal(t, "maintainer", snapshot.Taken.By)
	_, err = s.As(Operator()).Do(t.Context(), id, Discard{})
	require.NoError(t, err)
	assert.True(t, s.latest().Job.WorkRemoved)
}
