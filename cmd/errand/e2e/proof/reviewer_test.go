//go:build slow

package proof

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAHalfFixThatTheAuthorDefendsIsAConcern(t *testing.T) {
	t.Parallel()
	const halfFix = "[ \"$1\" -lt 0 ] && exit 1\n" + e2e.FixedSum
	w := e2e.New(t, e2e.Options{Stopped: true, Settings: "reviewer: {model: {name: a-second-model}}", Script: modeltest.Steps(
		modeltest.WriteFile("sum.sh", halfFix).And(modeltest.WriteFile("test/sum.sh", e2e.SumTest)), e2e.Finish(),
		modeltest.Finish("Fix the sum", "Negative numbers are out of scope."),
	)})
	w.Model.Reviewer = modeltest.Steps(
		modeltest.Bash(`git log --all; echo '[ "$(sh sum.sh -1 3)" = 2 ]' >test/negative.sh`),
		modeltest.SubmitReview(modeltest.Args{"summary": "Negative numbers are refused. @everyone", "path": "sum.sh", "line": 1, "test": "test/negative.sh"}),
	)
	w.Start()
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.NotContains(t, string(w.Model.Reviews()[1].Body), "one too many")

	pull := w.Pull().View()
	assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, pull.Files)
	for _, text := range []string{"fails on the head, and fails on the base", "The author replies: Negative numbers are out of scope."} {
		assert.Contains(t, pull.Body, text)
	}
	assert.NotContains(t, pull.Body, " @everyone")

	statement, dir := w.Proof(w.Repo, pull.HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	require.Len(t, statement.Concerns, 1)
	assert.Equal(t, []any{proof.FailingReviewerTest, "sum.sh:1"}, []any{statement.Concerns[0].Kind, statement.Concerns[0].Place()})
	assert.Equal(t, []any{"claude-sonnet-5-5", 5}, []any{statement.Model.Name, statement.Model.Turns})
	assert.Equal(t, []any{"a-second-model", 2}, []any{statement.Review.Model.Name, statement.Review.Model.Turns})
	assert.Zero(t, statement.Cleanup)
	runs := statement.Review.Findings[0].Observed.Runs
	require.Len(t, runs, 4, "the files are the same after the author's reply, so nothing is run again")
	assert.Equal(t, runs[3].LogSHA256, statement.Files[runs[3].Log])
	page, err := os.ReadFile(filepath.Join(dir, proof.MarkdownFile))
	require.NoError(t, err)
	assert.Contains(t, string(page), "Errand observed that its test `test/negative.sh` fails on the head")

	replay := w.Errand("verify", "--key", w.KeyFile(), "--replay", "--repo", w.Repo.Dir(), dir)
	assert.Zero(t, replay.Code, replay.Stdout+replay.Stderr)
	assert.Contains(t, replay.Stdout+replay.Stderr, "base with reviewer test")
}
