//go:build slow

package pulls

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestADraftThatAPersonMadeStaysOne(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	_, pull := s.open()
	pushes := func(sum, verdict string) bool {
		s.push(s.Maintainer, branch, files{"sum.sh": sum})
		s.ends(job.Succeeded)
		return s.proved(pull, verdict).Draft
	}
	require.True(t, pushes(e2e.BrokenSum, "failed"))
	require.False(t, pushes(e2e.FixedSum, "proven"), "Errand takes back its own draft")

	pull.SetDraft(s.Maintainer, true)
	s.willWrite("sum.sh", e2e.FixedSum+"\n")
	pull.Comment(s.Maintainer, "/errand end with an empty line")
	s.ends(job.Succeeded)
	require.True(t, s.proved(pull, "proven").Draft)
	require.True(t, pushes(e2e.BrokenSum, "failed"))
	require.True(t, pushes(e2e.FixedSum, "proven"))
}

func TestStoppedWorkIsRetriedAfterAPushAndACheck(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	_, pull := s.open()
	s.will(modeltest.WriteFile("NOTES.md", "Half done.\n")) // and then the model fails
	pull.Comment(s.Maintainer, "/errand write the notes")
	failed := s.ends(job.Failed)
	s.push(s.Maintainer, branch, files{"OTHER.md": "By hand.\n"})
	s.ends(job.Succeeded)

	s.will(e2e.Finish())
	s.Must("jobs", "retry", failed.ID)
	s.ends(job.Succeeded)
	require.Contains(t, s.told(), "write the notes")
	require.Equal(t, "Half done.\n", s.file(branch, "NOTES.md"))
	require.Equal(t, "By hand.\n", s.file(branch, "OTHER.md"))

	s.will(modeltest.WriteFile("MORE.md", "Half done.\n"))
	pull.Comment(s.Maintainer, "/errand write more")
	s.ends(job.Failed)
	pull.Comment(s.Maintainer, "/errand check")
	s.ends(job.Succeeded)
	s.will(e2e.Finish())
	pull.Comment(s.Maintainer, "/errand retry")
	s.ends(job.Succeeded)
	require.Equal(t, "Half done.\n", s.file(branch, "MORE.md"))
}

func TestLabellingAgainSaysWhatItGivesUp(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.will(modeltest.WriteFile("NOTES.md", "Half done.\n"))
	issue := s.Label()
	failed := s.ends(job.Failed)
	issue.Unlabel(s.Maintainer, "errand")
	s.Settle()
	s.will(e2e.Ask())
	issue.Label(s.Maintainer, "errand")
	s.ends(job.Waiting)
	s.AwaitComment(issue, "`errand jobs patch "+failed.ID+"`")
	require.Contains(t, s.Must("jobs", "patch", failed.ID), "Half done.")
}

func TestTheAgentOverhearsMaintainers(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.will(e2e.Ask())
	issue := s.Label()
	s.AwaitComment(issue, e2e.Question)
	issue.Comment(s.Maintainer, "@colleague agreed, keep the old name")
	s.AwaitComment(issue, "did not settle the question")
	s.during(e2e.Mend(), func() { issue.Comment(s.Maintainer, "1") }, func() {
		issue.Comment(s.Maintainer, "Sorry, I meant the second.")
		issue.Comment(s.Stranger, "Roman numerals.")
		s.Settle()
	})
	s.ends(job.Succeeded)
	require.Contains(t, s.told(), "keep the old name")
	require.Contains(t, s.told(), "I meant the second")
	require.NotContains(t, s.told(), "Roman")

	pull := s.newest()
	pull.Comment(s.Maintainer, "The notes belong in NOTES.md.")
	s.quiet()
	s.willWrite("NOTES.md", "Sums.\n")
	pull.Comment(s.Maintainer, "/errand do as I said above")
	s.ends(job.Succeeded)
	require.Equal(t, 1, strings.Count(s.told(), "The notes belong in NOTES.md."))
}

func TestAQuestionThatCannotBePostedDoesNotTimeOut(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{".github/errand.yml": e2e.Policy + "question_timeout: 1s\n"}}})
	issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	issue.Lock(s.Maintainer)
	s.will(e2e.Fix(e2e.Ask())...)
	issue.Label(s.Maintainer, "errand")
	s.Await("the job to wait", func() bool { return slices.Contains(issue.Labels(), "errand:waiting") })
	id := s.Jobs()[0].ID
	s.Await("the deadline to be put off", func() bool {
		record, err := s.Records().Job(t.Context(), id)
		require.NoError(t, err)
		wait := record.Job.Wait
		require.NotNil(t, wait, "the job went on")
		return wait.Deadline.After(wait.Since.Add(time.Second))
	})
	require.Len(t, s.Model.Requests(), 1)

	issue.Unlock(s.Maintainer)
	s.AwaitComment(issue, e2e.Question)
	s.ends(job.Succeeded)
	require.Contains(t, s.told(), "Nobody answered in time")
}

func TestALockFileThatIsTheTaskIsNotHidden(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{
		"Cargo.toml": "[workspace]\n", ".github/errand.yml": e2e.Policy + "setup: {run: [sh, lock.sh]}\n",
		"lock.sh": "mkdir -p .git/info; echo /Cargo.lock >>.git/info/exclude; echo 'version = 4' >Cargo.lock\n",
	}}})
	s.will(modeltest.Bash("cat Cargo.lock"), e2e.Finish(), modeltest.Bash("git add --force Cargo.lock"), e2e.Finish())
	s.Repo.OpenIssue(s.Maintainer, "Commit a lock file", "", "errand")
	s.ends(job.Succeeded)
	require.Equal(t, []string{"Cargo.lock"}, s.newest().View().Files)
}

func TestASecurityFixIsHeldWhateverItsKind(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Public: true})
	s.will(e2e.Fix()...)
	issue := s.Repo.OpenIssue(s.Maintainer, "Shell injection in the sum", e2e.IssueBody)
	issue.Comment(s.Maintainer, "/errand fix this")
	require.Equal(t, job.Fix, s.AwaitJob(1, job.Waiting).Kind)
	require.Empty(t, s.Repo.Pulls())
	s.AwaitComment(issue, "nothing has been pushed")
	issue.Comment(s.Maintainer, "/errand continue")
	s.ends(job.Succeeded)
	s.proved(s.Pull(), "proven")
}
