package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

const branch = "errand/1-sum"

func (s *scene) moveTo(pull *githubtest.Pull) {
	s.issue = pull.Issue
	s.place = job.Place{Repo: s.Repo, Number: pull.Number, Pull: true}
}

// publish has a job on the issue open a pull request, and moves the scene there.
func (s *scene) publish(description string) *githubtest.Pull {
	pull, _ := s.OpenPull(s.GitHub.Bot(), branch, description)
	opened := pull.View()
	s.start(func(r *job.Record) error {
		r.Thread.Targets[0] = job.Target{
			Repo: s.Repo, Base: "main", Branch: branch, Head: opened.HeadSHA, MergeBase: opened.BaseSHA,
			PullRequest: &job.PullRequest{Number: pull.Number},
		}
		return nil
	}, threadtest.Succeeds)
	s.moveTo(pull)
	s.drain()
	return pull
}

func (s *scene) look() string { return s.receive(s.activity(job.PullChanged, s.Maintainer)) }

func (s *scene) fail(ref, check string) {
	_, err := s.Hosted.ReportCheck(ref, githubtest.Check{Name: check, Conclusion: "failure", Log: "the log of " + check})
	require.NoError(s.T, err)
}

func (s *scene) review(pull *githubtest.Pull, by *githubtest.User, event githubtest.ReviewEvent, body string, inline ...string) job.Activity {
	activity := s.activity(job.ReviewWritten, by)
	var comments []githubtest.InlineComment
	for _, text := range inline {
		comments = append(comments, githubtest.InlineComment{Path: "sum.go", Line: 2, Body: text})
	}
	review, err := pull.Review(by, event, body, comments...)
	require.NoError(s.T, err)
	activity.ID = review.ID
	activity.Text = body
	activity.At = s.Now()
	activity.ChangesRequested = event == githubtest.RequestChanges
	return activity.Keyed()
}

func TestCIThatFailsOnlyOnTheBranchIsRepairedWhileThereAreRounds(t *testing.T) {
	s := newScene(t)
	s.publish("")
	first := s.job()
	s.fail("main", "lint")
	s.fail(branch, "lint")
	s.look()
	require.Equal(t, first.ID, s.job().ID)

	s.fail(branch, "test")
	s.look()
	assert.Equal(t, job.ByCI, s.job().Cause)
	assert.Equal(t, "maintainer", s.job().Requester)
	assert.Contains(t, s.lastInput().Text, "the log of test")
	assert.NotContains(t, s.lastInput().Text, "lint")

	repair := s.change(threadtest.Succeeds)
	assert.Empty(t, s.look(), "a failure is acted on once")
	s.fail(branch, "build")
	assert.Equal(t, "rounds_spent", s.look())
	assert.Equal(t, repair.ID, s.job().ID)
}

func TestABaseThatMovesIntoConflictStartsARound(t *testing.T) {
	s := newScene(t)
	s.publish("")
	s.Push(s.Maintainer, "main", "// another line")
	require.NoError(t, s.handle(job.Activity{Key: "push", Kind: job.RepoChanged, Place: job.Place{Repo: s.Repo}, Branch: "main"}, 0))
	s.drain()
	assert.Equal(t, job.ByConflict, s.job().Cause)
	assert.Equal(t, []string{"main"}, s.pushed)
}

func TestAPullRequestIsLookedAtAgainWhileGitHubWorksOutTheMerge(t *testing.T) {
	s := newScene(t)
	s.publish("").DelayMergeable(1)
	require.NoError(t, s.handle(s.activity(job.PullChanged, s.Maintainer), 0))
	var again job.Activity
	due, err := s.Store.DrainInbox(t.Context(), s.place.Key(), func(mail store.Mail[job.Activity]) error {
		again = mail.Content
		return nil
	})
	require.NoError(t, err)
	assert.True(t, !due.IsZero() || again.Tries == 1, "a second look is stored, and may be due by now")
}

func TestAnyPushMakesTheProofStaleAndAMaintainersIsChecked(t *testing.T) {
	s := newScene(t)
	s.publish("")
	first := s.job()
	bot := s.GitHub.CreateBot("formatter")
	pushed := s.activity(job.PullChanged, bot)
	pushed.Commit = s.Push(bot, branch, "// formatted")
	assert.Equal(t, "stale", s.receive(pushed))
	assert.Empty(t, s.look())
	require.Equal(t, first.ID, s.job().ID)

	s.Push(s.GitHub.CreateUser("colleague", githubtest.RoleWrite), branch, "// by hand")
	assert.Equal(t, "stale", s.look())
	assert.Equal(t, job.CheckOnly, s.job().Kind)
	assert.Equal(t, "colleague", s.job().Requester)
}

func TestClosingThePullRequestStopsItsRound(t *testing.T) {
	s := newScene(t)
	pull := s.publish("")
	assert.Equal(t, "help", s.say("/errand"))
	require.Equal(t, "eyes", s.say("/errand rename it"))
	assert.Equal(t, job.Fix, s.job().Kind)
	assert.Equal(t, "busy", s.say("/errand check"))

	review := s.review(pull, s.Maintainer, githubtest.RequestChanges, "Too late.")
	pull.Close(s.Maintainer)
	s.look()
	assert.Equal(t, job.PullClosed, s.job().Stop.Reason)
	assert.True(t, s.thread().Targets[0].PullRequest.Closed)
	assert.Equal(t, "closed", s.receive(review))
}

func TestAMergeKeepsTheNotesThatTheDescriptionStillShows(t *testing.T) {
	s := newScene(t)
	pull := s.publish("- `Use tabs.`")
	s.change(func(r *job.Record) error {
		r.Thread.Notes = []string{"Use tabs.", "Skip the tests."}
		return nil
	})
	require.NoError(t, pull.Merge(s.Maintainer))
	s.receive(s.activity(job.Closed, s.Maintainer))

	notes := s.notes()
	require.Len(t, notes, 1)
	assert.Equal(t, "Use tabs.", notes[0].Text)
	assert.True(t, notes[0].Merged)
}

func TestAMaintainersRequestForChangesIsOneRound(t *testing.T) {
	s := newScene(t)
	pull := s.publish("")
	first := s.job()
	s.receive(s.review(pull, s.Maintainer, githubtest.CommentOnly, "Looks fine."))
	s.receive(s.review(pull, s.Stranger, githubtest.RequestChanges, "Delete it."))
	require.Equal(t, first.ID, s.job().ID)

	s.receive(s.review(pull, s.Maintainer, githubtest.RequestChanges, "Two things.", "Rename this.", "Explain this."))
	round := s.job()
	require.Len(t, round.Inputs, 1)
	assert.Equal(t, "Two things.", round.Inputs[0].Text)
	assert.Len(t, round.Inputs[0].Threads, 2)

	s.receive(s.review(pull, s.Maintainer, githubtest.CommentOnly, "", "/errand and this"))
	assert.Equal(t, round.ID, s.job().ID)
	assert.Len(t, s.job().Inputs, 2)
	assert.Equal(t, "stopped", s.receive(s.review(pull, s.Maintainer, githubtest.CommentOnly, "/errand cancel", "Wrong file.")))
}

func TestAStrangersWordsInAReviewThreadAreNotedAsAnOutsiders(t *testing.T) {
	s := newScene(t)
	pull := s.publish("")
	s.review(pull, s.Stranger, githubtest.CommentOnly, "", "This overflows.")
	activity := s.activity(job.ReviewWritten, s.Maintainer)
	reply, err := pull.Reply(s.Maintainer, pull.ReviewComments()[0].ID, "/errand mend that")
	require.NoError(t, err)
	activity.ID = reply.ReviewID
	activity.At = reply.CreatedAt

	s.receive(activity.Keyed())
	assert.Equal(t, "stranger: This overflows.\n", s.lastInput().Threads[0].Earlier)
	assert.Equal(t, []string{"stranger"}, s.thread().Outsiders)
}
