package collect_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestOnlyTheBaseSaysWhichFilesAreGenerated(t *testing.T) {
	t.Parallel()
	w := threadtest.New(t)
	marks := map[string]string{"api/.gitattributes": "*.ts linguist-generated=true\nown.ts -linguist-generated\n"}
	_, err := w.Hosted.Push(w.Maintainer, githubtest.Commit{Branch: "main", Files: marks})
	require.NoError(t, err)
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(stagetest.Files{"api/a.ts": "a\n", "api/own.ts": "b\n", "api/.gitattributes": "own.ts linguist-generated\n"})
	assert.Equal(t, []string{"api/a.ts"}, j.Job.Work[0].Generated)
}
