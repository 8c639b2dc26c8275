//go:build slow

package history

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestUndoOnAPullRequest(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(
		modeltest.Bash("echo junk >junk.txt; echo notes >notes.txt; git add -A; git commit -qm junk"), e2e.Ask(), e2e.Mend(), e2e.Finish(),
		modeltest.Bash("echo docs >docs.txt; echo more >>notes.txt; git add -A; git commit -qm docs"), modeltest.Finish("Add docs", "Added."),
		modeltest.Finish("Nothing", "There is no more to do."),
	)})
	issue := w.Label()
	first := w.AwaitJob(1, job.Waiting).ID

	// Unpublished work is wound back where it is.
	issue.Comment(w.Maintainer, "/errand undo nothing.txt")
	w.AwaitComment(issue, "nothing to undo in that file")
	issue.Comment(w.Maintainer, "/errand undo junk.txt")
	w.AwaitComment(issue, "I undid the changes to junk.txt")
	issue.Comment(w.Maintainer, "1")
	branch := w.AwaitJob(1, job.Succeeded).Results[0].Branch
	assert.Contains(t, told(w), "maintainer undid the changes to junk.txt")
	file := func(name string) string {
		content, _ := w.Repo.ReadFile(branch, name)
		return content
	}
	touched, err := exec.Command("git", "--git-dir", w.Repo.Dir(), "log", "--oneline", branch, "--", "junk.txt").Output()
	require.NoError(t, err)
	assert.Empty(t, string(touched), "no commit that is published holds it")

	pull := w.Pull()
	asked := pull.Comment(w.Maintainer, "/errand add docs")
	w.AwaitJob(2, job.Succeeded)
	_, err = w.Repo.Push(w.Maintainer, githubtest.Commit{Branch: branch, Message: "Mine", Files: map[string]string{"sum.sh": "echo $(($2 + $1))\n"}})
	require.NoError(t, err)
	w.AwaitJob(3, job.Succeeded) // the check of that push
	turns, before := len(w.Model.Requests()), w.Repo.Resolve(branch)

	pull.Comment(w.Maintainer, fmt.Sprintf("/errand undo since %s#issuecomment-%d", w.Jobs()[1].Results[0].PullRequest, asked.ID))
	undone := w.AwaitJob(4, job.Succeeded)
	assert.Equal(t, []string{"", "notes\n", "echo $(($2 + $1))\n"}, []string{file("docs.txt"), file("notes.txt"), file("sum.sh")})
	parent, err := exec.Command("git", "--git-dir", w.Repo.Dir(), "rev-parse", branch+"^").Output()
	require.NoError(t, err)
	assert.Equal(t, before+"\n", string(parent))
	statement, _ := w.Proof(w.Repo, w.Repo.Resolve(branch))
	assert.Contains(t, statement.Job.Undoes, "everything since message")
	assert.Equal(t, "proven", string(statement.Verdict))
	assert.Contains(t, pull.View().Body, "undid")
	w.AwaitComment(pull.Issue, "a new commit undoes")
	var verdicts []string
	for _, one := range w.Jobs() {
		verdicts = append(verdicts, string(one.Results[0].Verdict))
	}
	assert.Equal(t, []string{"proven", "unverified", "unverified", "proven"}, verdicts, "the two in the middle covered what is undone")
	assert.NotContains(t, w.AwaitComment(pull.Issue, "undid changes that this job").Body, "Proven")

	// The first job's change to sum.sh cannot be told from the person's.
	w.Must("jobs", "undo", first)
	w.AwaitJob(5, job.Failed)
	w.AwaitComment(issue, "overlap with these in sum.sh")

	w.Must("jobs", "undo", undone.ID, "--wait")
	assert.Equal(t, "docs\n", file("docs.txt"), "an undo can be undone")
	require.Len(t, w.Model.Requests(), turns)

	w.AwaitJob(6, job.Succeeded)
	pull.Comment(w.Maintainer, "/errand is there more to do?")
	w.AwaitJob(7, job.Succeeded)
	assert.Contains(t, told(w), "maintainer undid everything since message")
}
