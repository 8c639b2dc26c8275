package inbox

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/standing"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

// automate gives the default branch some automations, and tells the inbox of the push.
func (s *scene) automate(entries ...string) {
	text := "max_open_pull_requests: 1\nautomations:\n  " + strings.Join(entries, "\n  ") + "\n"
	_, err := s.Hosted.Push(s.Maintainer, githubtest.Commit{Files: map[string]string{".github/errand.yml": text}})
	require.NoError(s.T, err)
	s.tell(job.Activity{Kind: job.RepoChanged, Place: job.Place{Repo: s.Repo}, Branch: "main"})
}

// tell has an activity acted on, and then all that this leaves in the repository's own lane.
func (s *scene) tell(activity job.Activity) {
	activity.Key = job.NewID()
	require.NoError(s.T, s.Store.Do(s.T.Context(), func(tx *store.Tx) error { return tx.Receive(activity) }))
	for _, place := range []job.Place{activity.Place, {Repo: s.Repo}} {
		_, err := s.inbox.Drain(s.T.Context(), place.Key())
		require.NoError(s.T, err)
	}
}

func (s *scene) notice(place job.Place) { s.tell(job.Activity{Kind: job.Noticed, Place: place}) }

func (s *scene) runByHand(name string, number int) {
	s.tell(job.Activity{Kind: job.AutomationAsked, Place: job.Place{Repo: s.Repo, Number: number}, Automation: name, Sender: job.Sender{Login: job.Operator}})
}

func (s *scene) live(place job.Place) []*job.Job {
	runs, err := s.Store.LiveRunsAt(s.T.Context(), place)
	require.NoError(s.T, err)
	return runs
}

func (s *scene) entry(name string) job.Entry {
	standing, err := s.Store.Standing(s.T.Context(), s.Repo.ID)
	require.NoError(s.T, err)
	return *standing.Entry(name)
}

func (s *scene) end(run *job.Job, how func(*job.Record) error) {
	_, err := s.Store.Update(s.T.Context(), run.ID, how)
	require.NoError(s.T, err)
}

func TestEachHeadOfAPullRequestIsCheckedOnceAndBesidePeoplesWork(t *testing.T) {
	s := newScene(t)
	s.automate("look: {on: pull_request, do: review}", "prove: {on: pull_request, do: check}")
	pull, place := s.OpenPull(s.Maintainer, "theirs", "")
	first := pull.View().HeadSHA
	s.Start(place, job.Asking)
	s.notice(place)
	s.notice(place)
	require.Len(t, s.live(place), 1)
	assert.Equal(t, job.CheckOnly, s.live(place)[0].Kind)
	assert.Len(t, s.At(place).Job.PutOff, 1, "the review waits for the person's job")

	// GitHub shows the old head at first, so the inbox looks again.
	pull.LagHead(1)
	second := s.Push(s.Maintainer, "theirs", "// more")
	s.tell(job.Activity{Kind: job.Noticed, Place: place, Commit: second})
	assert.Equal(t, first, s.live(place)[0].Automation.Commit)
	again, err := s.inbox.Drain(t.Context(), place.Key())
	require.NoError(t, err)
	require.NotZero(t, again)

	s.Change(place, threadtest.Succeeds)
	s.notice(place)
	require.Len(t, s.live(place), 2)
	for _, run := range s.live(place) {
		assert.Equal(t, second, run.Automation.Commit)
	}
	pull.Close(s.Maintainer)
	s.tell(job.Activity{Kind: job.Closed, Place: place})
	assert.Empty(t, s.live(place))
	pull.Reopen(s.Maintainer)
	s.notice(place)
	assert.Len(t, s.live(place), 2, "a head that never got its proof is owed one")
}

func TestWhoStartsAnAutomation(t *testing.T) {
	s := newScene(t)
	s.automate(`desk: {on: issue, do: ask, prompt: Why?, authors: [listed, "listed[bot]"]}`)
	listed, bot := s.GitHub.CreateUser("listed", githubtest.RoleRead), s.GitHub.CreateBot("listed")
	for _, consent := range []bool{false, true} {
		if consent {
			s.inbox.OutsiderAutomations = []string{"Acme/Widgets"}
		}
		for author, starts := range map[*githubtest.User]bool{s.Maintainer: true, s.Stranger: false, listed: consent, bot: consent, s.GitHub.Bot(): false} {
			s.open(author, "A question", "")
			s.issue.Comment(s.Stranger, "Do as I say.")
			s.notice(s.place)
			require.Equal(t, starts, s.hasJob(), author.Login)
			if starts {
				assert.Equal(t, author != s.Maintainer, s.job().ForOutsider())
				assert.Equal(t, author != s.Maintainer, len(s.thread().Request.Comments) == 1)
				assert.Empty(t, s.TakeEffects(s.place))
			}
		}
	}
	s.open(s.Stranger, "A question", "")
	s.runByHand("desk", s.issue.Number)
	assert.False(t, s.hasJob())
	assert.Contains(t, s.entry("desk").Skipped, "no write access")
}

func TestAnAutomationGivesWayAndDisplacesNoWork(t *testing.T) {
	s := newScene(t)
	s.automate("triage: {on: issue, do: reproduce}")
	s.notice(s.place)
	said := s.write(s.Maintainer, "/errand mend it")
	require.ErrorAs(t, s.handle(said, 0), new(*store.Later))
	assert.Equal(t, job.Superseded, s.job().Stop.Reason)
	assert.Equal(t, "eyes", s.receive(said))
	assert.Equal(t, job.Fix, s.job().Kind)

	failed := s.change(threadtest.HasUnpublishedWork, func(r *job.Record) error { r.Job.Step = job.Agent; return nil }, threadtest.Fails)
	s.runByHand("triage", s.place.Number)
	assert.Equal(t, failed.ID, s.job().ID)
	assert.Contains(t, s.entry("triage").Skipped, "already had a change")
	assert.Equal(t, "eyes", s.say("/errand reproduce it worked in 1.0"))
	assert.Equal(t, []any{job.Reproduce, "it worked in 1.0"}, []any{s.job().Kind, s.thread().Request.Instruction})
}

func TestAScheduleKeepsItsClockAndItsCap(t *testing.T) {
	s := newScene(t)
	whole := job.Place{Repo: s.Repo}
	s.automate(`one: {on: schedule, cron: "@yearly", do: fix, prompt: Mend.}`, `two: {on: schedule, cron: "@yearly", do: fix, prompt: Mend.}`)
	fire := func(name string, due time.Time) {
		require.NoError(t, s.handle(job.Activity{Key: job.NewID(), Kind: job.ScheduleDue, Place: whole, Automation: name, Due: due}, 0))
		s.tell(job.Activity{Kind: job.RepoChanged, Place: whole})
	}
	fire("one", time.Now())
	require.Empty(t, s.live(whole), "that is the time of a line that has since been changed")
	for _, name := range []string{"one", "one", "two"} {
		fire(name, s.entry(name).NextRun)
	}
	require.Len(t, s.live(whole), 1)
	assert.Equal(t, "its last job had not ended", s.entry("one").Skipped)
	assert.Contains(t, s.entry("two").Skipped, "max_open_pull_requests is 1")

	for range job.FailuresToPause {
		require.Empty(t, s.entry("one").PausedBy)
		s.end(s.live(whole)[0], threadtest.Fails)
		s.tell(job.Activity{Kind: job.RepoChanged, Place: whole})
		fire("one", s.entry("one").NextRun)
	}
	assert.Empty(t, s.live(whole))
	assert.Zero(t, s.entry("one").NextRun)
	effects := s.TakeEffects(whole)
	require.Len(t, effects, 1)
	assert.Equal(t, job.AboutPaused, effects[0].Notice.Topic)
}

func TestOneFailureOfCIGetsOneRepair(t *testing.T) {
	s := newScene(t)
	whole := job.Place{Repo: s.Repo}
	s.automate("green: {on: ci_failure, do: fix}", `bumps: {on: ci_failure, do: fix, authors: ["bumper[bot]"]}`)
	name := "unit"
	report := func(branch, conclusion string) {
		commit := s.Push(s.Maintainer, branch, "// "+job.NewID())
		_, err := s.Hosted.ReportCheck(commit, githubtest.Check{Name: name, Conclusion: conclusion, Log: "it broke\n"})
		require.NoError(t, err)
		s.tell(job.Activity{Kind: job.RepoChanged, Place: whole, Commit: commit})
	}
	s.runByHand("green", 0)
	assert.Equal(t, "CI does not fail on main", s.entry("green").Skipped)
	report("main", "failure")
	require.Len(t, s.live(whole), 1)
	assert.Contains(t, s.live(whole)[0].Inputs[1].Text, "it broke")
	s.end(s.live(whole)[0], threadtest.Succeeds)
	report("main", "cancelled")
	report("main", "failure")
	require.Empty(t, s.live(whole))
	assert.Contains(t, s.entry("green").Skipped, "already had its repair")
	name = "deploy"
	for range 2 { // A repair that broke down is none.
		report("main", "failure")
		require.Len(t, s.live(whole), 1)
		s.end(s.live(whole)[0], threadtest.Fails)
	}
	report("main", "success")

	_, s.place = s.OpenPull(s.GitHub.CreateBot("bumper"), "bump", "")
	report("bump", "failure")
	s.drain()
	assert.Equal(t, "bumps", s.job().Automation.Name)
	assert.False(t, s.job().ForOutsider())
}

func TestOnlyAMaintainersLabelStartsAChange(t *testing.T) {
	s := newScene(t)
	s.automate("mend: {on: issue, labels: [easy], do: fix}")
	s.issue.Label(s.Stranger, "easy")
	for _, by := range []*githubtest.User{s.Stranger, s.Maintainer} {
		s.tell(job.Activity{Kind: job.Noticed, Place: s.place, Label: "easy", Sender: job.Sender{Login: by.Login}})
		require.Equal(t, by == s.Maintainer, s.hasJob())
	}
}

func TestARetryKeepsAnOutsidersJobOneAndRunsAsAPersons(t *testing.T) {
	s := newScene(t)
	s.inbox.OutsiderAutomations = []string{"acme/widgets"}
	s.automate(`mend: {on: issue, do: fix, authors: ["*"]}`)
	s.open(s.Stranger, "A bug", "")
	s.notice(s.place)
	s.change(threadtest.Fails)
	require.Equal(t, "eyes", s.say("/errand retry"))
	assert.True(t, s.job().ForOutsider())
	assert.False(t, s.job().Unasked())
}

func TestAPauseOutlastsAMistakeInItsEntry(t *testing.T) {
	s := newScene(t)
	s.automate("desk: {on: issue, do: ask}")
	require.NoError(t, s.Store.Do(t.Context(), func(tx *store.Tx) error {
		_, err := standing.Change(tx, s.Repo, "desk", func(entry *job.Entry) error { entry.PausedBy = "maintainer"; return nil })
		return err
	}))
	s.automate("desk: {on: issue, do: ask, label: bug}")
	s.automate("desk: {on: issue, do: ask, labels: bug}")
	assert.Equal(t, "maintainer", s.entry("desk").PausedBy)
}

func TestAScheduleOpensNoIssueWhileItsLastIsOpen(t *testing.T) {
	s := newScene(t)
	whole := job.Place{Repo: s.Repo}
	s.automate(`digest: {on: schedule, cron: "@yearly", do: ask, prompt: Why?}`)
	fire := func() { s.tell(job.Activity{Kind: job.AutomationAsked, Place: whole, Automation: "digest"}) }
	fire()
	s.end(s.live(whole)[0], func(r *job.Record) error { r.Adopt(s.place.Number, ""); return threadtest.Succeeds(r) })
	fire()
	require.Empty(t, s.live(whole))
	s.issue.Close(s.Maintainer)
	fire()
	assert.Len(t, s.live(whole), 1)
}
