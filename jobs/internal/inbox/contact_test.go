package inbox

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestALabelOutlastsATokenThatGitHubDoesNotKnowYet(t *testing.T) {
	s := newScene(t)
	s.GitHub.LagTokens("*", http.StatusNotFound, 1)
	assert.Equal(t, "eyes", s.receive(s.label(s.Maintainer, "errand")))
}

func TestAYoungTokensNotFoundClosesNothingAndDeniesNobody(t *testing.T) {
	for path, happen := range map[string]func(*scene) job.Activity{
		"*/permission": func(s *scene) job.Activity { return s.label(s.Maintainer, "errand") },
		"*/pulls/2": func(s *scene) job.Activity {
			s.publish("")
			return s.activity(job.PullChanged, s.Maintainer)
		},
	} {
		t.Run(path[2:], func(t *testing.T) {
			s := newScene(t)
			activity := happen(s)
			lag := s.GitHub.Fail(githubtest.Match{Path: path, Times: githubtest.Always}, http.StatusNotFound)
			require.ErrorAs(t, s.handle(activity, 0), new(*store.Later))
			lag.Clear()
			require.NoError(t, s.handle(activity, 1))
			assert.True(t, s.hasJob())
		})
	}
}

func TestALabelThatTheIssueDoesNotShowYetIsLookedForAgain(t *testing.T) {
	s := newScene(t)
	labelled := s.activity(job.Labelled, s.Maintainer)
	labelled.Label = "errand"
	require.ErrorAs(t, s.handle(labelled, 0), new(*store.Later))
	s.issue.Label(s.Maintainer, "errand")
	require.NoError(t, s.handle(labelled, 1))
	assert.True(t, s.hasJob())
}

func TestNoRequestIsGivenUpWithoutAWord(t *testing.T) {
	for name, test := range map[string]struct {
		path   string
		status int
		ask    func(*scene) job.Activity
	}{
		"a label": {"*/issues/1", http.StatusNotFound, func(s *scene) job.Activity { return s.label(s.Maintainer, "errand") }},
		"an answer": {"*/permission", http.StatusUnprocessableEntity, func(s *scene) job.Activity {
			s.start(threadtest.Asks)
			return s.write(s.Maintainer, "2")
		}},
		"a label taken off": {"*/issues/1", http.StatusUnprocessableEntity, func(s *scene) job.Activity {
			s.start()
			return s.activity(job.Unlabelled, s.Maintainer)
		}},
		"a review": {"*/pulls/2/comments", http.StatusUnprocessableEntity, func(s *scene) job.Activity {
			return s.review(s.publish(""), s.Maintainer, githubtest.RequestChanges, "Rename it.")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			asked := test.ask(s)
			s.GitHub.Fail(githubtest.Match{Path: test.path, Times: githubtest.Always}, test.status)
			require.NoError(t, s.handle(asked, retry.LagAttempts))
			assert.Equal(t, "github_error", s.answers())
		})
	}
}

func TestWithPullRequestsOffOnlyOtherRepositoriesCanBeChanged(t *testing.T) {
	s := newScene(t)
	s.place.Repo.PullsOff = true
	assert.Equal(t, "pulls_off", s.say("/errand"))

	other, _ := s.AddRepo("gadgets", true)
	s.issue.Edit(s.Maintainer, "The sum is wrong", "### Repositories\n\n- acme/gadgets")
	other.SetFeatures(true, false)
	assert.Equal(t, "pulls_off", s.say("/errand"))
	other.SetFeatures(true, true)
	assert.Equal(t, "eyes", s.say("/errand"))
}

func TestAHeadThatLagsItsEventIsLookedAtAgain(t *testing.T) {
	s := newScene(t)
	s.publish("").LagHead(1)
	colleague := s.GitHub.CreateUser("colleague", githubtest.RoleWrite)
	pushed := s.activity(job.PullChanged, colleague)
	pushed.Commit = s.Push(colleague, branch, "// by hand")
	answers := s.receive(pushed)
	for due := time.Now(); !due.IsZero(); due = s.drain() {
		<-time.After(time.Until(due))
	}
	assert.Equal(t, "stale", answers+s.answers())
	assert.Equal(t, "colleague", s.job().Requester)
}

func TestACheckThatRunsOnlyOnPullRequestsStartsNoRound(t *testing.T) {
	s := newScene(t)
	s.publish("")
	first := s.job()
	_, err := s.Hosted.ReportCheck("main", githubtest.Check{Name: "test", Conclusion: "success"})
	require.NoError(t, err)
	s.fail(branch, "paperwork")
	assert.Equal(t, "pull_only_check", s.look())
	assert.Empty(t, s.look())
	require.Equal(t, first.ID, s.job().ID)

	s.fail(branch, "test")
	s.look()
	assert.Equal(t, job.ByCI, s.job().Cause)
	assert.NotContains(t, s.lastInput().Text, "paperwork")
}

func TestWhichChecksRunOnlyOnPullRequests(t *testing.T) {
	for _, name := range []string{"license/cla", "CLAssistant / cla", "EasyCLA", "DCO", "Lint PR title", "Semantic PR", "netlify/deploy-preview"} {
		assert.True(t, runsOnlyOnPulls(name, nil), name)
	}
	for _, name := range []string{"test (ubuntu)", "clang", "declarations", "wipe-cache"} {
		assert.False(t, runsOnlyOnPulls(name, nil), name)
	}
	onBase := []github.CIResult{{Name: "test (preview)", Conclusion: github.Success}, {Name: "size", Conclusion: github.Skipped}}
	assert.False(t, runsOnlyOnPulls("test (preview)", onBase))
	assert.True(t, runsOnlyOnPulls("size", onBase))
}

func TestRerunChecksThePullRequestForAMaintainer(t *testing.T) {
	s := newScene(t)
	pull := s.publish("")
	assert.Equal(t, "no_access", s.receive(s.activity(job.RerunAsked, s.Stranger)))

	pressed := s.activity(job.RerunAsked, s.Maintainer)
	pressed.Place = job.Place{Repo: s.Repo}
	pressed.Commit = pull.View().HeadSHA
	require.NoError(t, s.handle(pressed, 0))
	s.drain()
	assert.Equal(t, "eyes", s.answers())
	assert.Equal(t, job.CheckOnly, s.job().Kind)
	assert.Equal(t, "busy", s.receive(s.activity(job.RerunAsked, s.Maintainer)))
}
