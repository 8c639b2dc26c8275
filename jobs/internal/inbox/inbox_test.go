package inbox

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// scene is an inbox with an issue, or later a pull request, at which people act.
type scene struct {
	*threadtest.World
	inbox *Inbox
	issue *githubtest.Issue
	// place is that of issue, and origin that of its thread.
	place, origin job.Place
	pushed        []string
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{World: threadtest.New(t)}
	hosts, err := egress.Allow("cdn.example.com")
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	s.inbox = &Inbox{
		Store: s.Store, GitHub: s.App, AutomaticRounds: 1, Log: log,
		Pushed: func(_ job.Repo, branch string) { s.pushed = append(s.pushed, branch) },
		Commands: &command.Dispatcher{Store: s.Store, GitHub: s.App, Cancel: (*job.Record).Cancel, Log: log, Settings: settings.Settings{
			Ceiling:  func(string) policy.Ceiling { return policy.Ceiling{Egress: hosts} },
			Limits:   settings.Limits{MaxBudget: model.USD(50)},
			Profiles: map[string]*settings.Profile{"fast": {}, "careful": {}},
		}},
	}
	s.open(s.Maintainer, "The sum is wrong", "It is off by one.")
	return s
}

// open moves the scene to a new issue.
func (s *scene) open(by *githubtest.User, title, body string, labels ...string) {
	s.issue = s.Hosted.OpenIssue(by, title, body, labels...)
	s.place = job.Place{Repo: s.Repo, Number: s.issue.Number}
	s.origin = s.place
}

// start puts a job on the issue, and forgets what that would have posted.
func (s *scene) start(changes ...command.Change) *job.Job {
	s.Start(s.place, job.Fix)
	return s.change(changes...)
}

func (s *scene) change(changes ...command.Change) *job.Job {
	record := s.Change(s.place, changes...)
	s.TakeEffects(s.origin)
	return record.Job
}

func (s *scene) job() *job.Job { return s.At(s.place).Job }

func (s *scene) thread() *job.Thread { return s.At(s.place).Thread }

func (s *scene) lastInput() job.Input {
	inputs := s.job().Inputs
	return inputs[len(inputs)-1]
}

func (s *scene) hasJob() bool {
	_, err := s.Store.At(s.T.Context(), s.place)
	return err == nil
}

// drain acts on what is in the place's lane, and returns when that must run again.
func (s *scene) drain() time.Time {
	again, err := s.inbox.Drain(s.T.Context(), s.place.Key())
	require.NoError(s.T, err)
	return again
}

// receive acts on an activity, and returns its answers: "eyes" for a reaction, and the topic of each notice.
func (s *scene) receive(activity job.Activity) string {
	require.NoError(s.T, s.Store.Do(s.T.Context(), func(tx *store.Tx) error { return tx.Receive(activity) }))
	s.drain()
	return s.answers()
}

func (s *scene) answers() string {
	var answers []string
	for _, effect := range s.TakeEffects(s.origin) {
		switch effect.Kind {
		case job.React:
			answers = append(answers, "eyes")
		case job.PostNotice:
			answers = append(answers, string(effect.Notice.Topic))
		case job.MarkStale:
			answers = append(answers, "stale")
		}
	}
	return strings.Join(answers, " ")
}

// handle acts on an activity that has been tried before, without the pauses.
func (s *scene) handle(activity job.Activity, attempts int) error {
	return s.inbox.handle(s.T.Context(), store.Mail[job.Activity]{Content: activity, Attempts: attempts})
}

func (s *scene) activity(kind job.ActivityKind, by *githubtest.User) job.Activity {
	s.Tick(time.Second)
	sender := job.Sender{Login: by.Login, Bot: strings.HasSuffix(by.Login, "[bot]")}
	return job.Activity{Kind: kind, Place: s.place, Sender: sender, At: s.Now().Truncate(time.Second)}.Keyed()
}

// write posts a comment, of which the inbox is yet to hear.
func (s *scene) write(by *githubtest.User, text string) job.Activity {
	activity := s.activity(job.Commented, by)
	comment := s.issue.Comment(by, text)
	activity.ID = comment.ID
	activity.Text = comment.Body
	activity.At = comment.CreatedAt
	return activity.Keyed()
}

func (s *scene) say(text string) string { return s.receive(s.write(s.Maintainer, text)) }

// label puts a label on, of which the inbox is yet to hear.
func (s *scene) label(by *githubtest.User, name string) job.Activity {
	s.Tick(sameLabelling)
	activity := s.activity(job.Labelled, by)
	s.issue.Label(by, name)
	activity.Label = name
	return activity.Keyed()
}

func (s *scene) permissionRequests() (count int) {
	for _, request := range s.GitHub.Requests() {
		if strings.HasSuffix(request.Path, "/permission") {
			count++
		}
	}
	return count
}

func TestALabelStartsOneJobHoweverOftenItIsReported(t *testing.T) {
	s := newScene(t)
	labelled := s.label(s.Maintainer, "errand")
	require.Equal(t, "eyes", s.receive(labelled))
	first := s.job()
	assert.Equal(t, job.Queued, first.State)
	assert.Equal(t, job.Fix, first.Kind)
	assert.Equal(t, "maintainer", first.Requester)
	assert.Equal(t, job.Remark{Author: "maintainer", Trusted: true, Text: "It is off by one."}, s.thread().Request.Issue)
	assert.Equal(t, 1, s.permissionRequests(), "the sender is the author")

	s.change(threadtest.Succeeds)
	labelled.Key += " in another delivery"
	assert.Empty(t, s.receive(labelled))
	assert.Equal(t, first.ID, s.job().ID)

	require.Equal(t, "eyes", s.receive(s.label(s.Maintainer, "errand:coverage")))
	assert.Equal(t, job.Coverage, s.job().Kind)
	assert.Empty(t, s.receive(s.label(s.Maintainer, "errand")), "the live job is what it asks for")
	assert.Equal(t, "busy", s.receive(s.label(s.Maintainer, "errand:security")))
}

func TestALabelThatIsGoneAgainStartsNothing(t *testing.T) {
	s := newScene(t)
	labelled := s.label(s.Maintainer, "errand")
	s.issue.Unlabel(s.Maintainer, "errand")
	assert.Empty(t, s.receive(labelled))
	assert.False(t, s.hasJob())
}

func TestRemovingTheLastLabelCancels(t *testing.T) {
	s := newScene(t)
	s.receive(s.label(s.Maintainer, "errand"))
	s.receive(s.label(s.Maintainer, "errand:fix"))

	s.issue.Unlabel(s.Maintainer, "errand")
	s.receive(s.activity(job.Unlabelled, s.Maintainer))
	require.Equal(t, job.Queued, s.job().State)
	s.issue.Unlabel(s.Maintainer, "errand:fix")
	assert.Equal(t, "stopped", s.receive(s.activity(job.Unlabelled, s.Maintainer)))
	assert.Equal(t, job.LabelRemoved, s.job().Stop.Reason)
}

func TestClosingCancelsUnlessTheIssueIsOpenAgain(t *testing.T) {
	s := newScene(t)
	s.start()
	assert.Empty(t, s.receive(s.activity(job.Closed, s.Maintainer)))
	require.Equal(t, job.Queued, s.job().State)

	s.issue.Close(s.Maintainer)
	s.receive(s.activity(job.Closed, s.Maintainer))
	assert.Equal(t, job.IssueClosed, s.job().Stop.Reason)
	assert.Equal(t, "closed", s.say("/errand retry"))
	assert.Equal(t, "closed", s.say("/errand"))
}

func TestStrangersAreToldOnceAndBotsNever(t *testing.T) {
	s := newScene(t)
	before := s.start(threadtest.Asks)
	assert.Empty(t, s.receive(s.write(s.GitHub.CreateBot("other"), "/errand cancel")))
	assert.Empty(t, s.receive(s.write(s.Stranger, "2")))
	var answers string
	for verb := range verbs {
		answers += s.receive(s.write(s.Stranger, "/errand "+string(verb)))
	}
	answers += s.receive(s.label(s.Stranger, "errand:enhance"))
	assert.Equal(t, "no_access", answers)
	assert.Equal(t, before, s.job())
}

func TestAThreadIsSteeredOnlyByThoseWhoCanWriteToAllOfIt(t *testing.T) {
	s := newScene(t)
	hosted, other := s.AddRepo("gadgets", true)
	neighbour := s.GitHub.CreateUser("neighbour", githubtest.RoleWrite)
	hosted.SetRole(neighbour, githubtest.RoleRead)
	before := s.start(threadtest.Spans(other), threadtest.Asks)

	for _, text := range []string{"2", "/errand 2", "/errand continue", "/errand cancel", "/errand retry", "/errand undo", "/errand budget 5", "/errand allow cdn.example.com"} {
		assert.Equal(t, "other_access", s.receive(s.write(neighbour, text)), text)
	}
	assert.Empty(t, s.receive(s.write(neighbour, "@maintainer use the second")))
	assert.Equal(t, before, s.job())
	assert.Empty(t, s.thread().PendingNotes)

	s.say("/errand cancel")
	assert.Equal(t, "other_access", s.receive(s.label(neighbour, "errand")))
	hosted.Uninstall(s.Maintainer)
	assert.Equal(t, "other_access", s.say("/errand retry"))
}

func TestAnActivityOutlastsAnOutageAndExplainsARefusalOfGitHubs(t *testing.T) {
	s := newScene(t)
	asked := s.write(s.Maintainer, "/errand")
	outage := s.GitHub.Fail(githubtest.Match{Path: "*/permission", Times: 100}, http.StatusBadGateway)
	require.ErrorAs(t, s.handle(asked, 0), new(*store.Later))
	require.False(t, s.hasJob())
	outage.Clear()

	s.GitHub.Fail(githubtest.Match{Path: "*/issues/1"}, http.StatusUnprocessableEntity)
	require.NoError(t, s.handle(asked, 1))
	assert.Equal(t, "github_error", s.answers())

	require.NoError(t, s.handle(asked, 2))
	assert.Equal(t, job.Queued, s.job().State)
}
