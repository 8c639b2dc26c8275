//go:build slow

package asking

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestPeoplesWordsArriveWholeOrTheStatusSaysWhatDidNot(t *testing.T) {
	t.Parallel()
	const (
		title  = "Vec<T> نمی\u200cشود"
		body   = "A <dialog> with Set<Object> shows 👩\u200d🔬 wrongly.\n\n### Steps\n\nOpen it twice."
		answer = "Keep the <template>.\n\n/errand use a List<Long>"
	)
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{
			"AGENTS.md":                        "\xff\xfeN\x00o\x00 \x00t\x00a\x00b\x00s\x00.\x00",
			".github/pull_request_template.md": "## R\xe9sum\xe9\r\n",
		}},
		Script: modeltest.Steps(e2e.Ask(), e2e.Mend(), e2e.Finish()),
	})
	issue := w.Repo.OpenIssue(w.Stranger, title, "<!-- Please fill this in. -->\n"+body)
	issue.Label(w.Maintainer, "errand")
	w.AwaitJob(1, job.Waiting)
	issue.Comment(w.Maintainer, "/errand budget 17\nThis line is for nobody.")
	w.AwaitComment(issue, "the words that the command does not take")
	issue.Comment(w.Maintainer, answer)
	w.AwaitJob(1, job.Succeeded)

	for _, said := range []string{title, body, "No tabs.", "Keep the <template>.\n\nuse a List<Long>"} {
		require.Contains(t, latest(w).Text(), said)
	}
	status := w.AwaitComment(issue, "Done").Body
	require.Contains(t, status, "<sub>Errand left out hidden HTML comments in the opening post.")
	require.Contains(t, status, "what is not UTF-8 in the pull request template")
	require.Len(t, w.Posted(issue, "left out"), 1, "no comment of its own notifies anyone")
}

func TestACommandInAReviewBringsItsInlineComments(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(review("It subtracts.", "This should add."))})
	pull := openPull(w, w.Stranger, w.Repo)
	_, err := pull.Review(w.Maintainer, githubtest.RequestChanges, "/errand review",
		githubtest.InlineComment{Path: "sum.sh", Line: 1, Body: "Mind the sign here."})
	require.NoError(t, err)
	require.Equal(t, job.Review, w.AwaitJob(1, job.Succeeded).Kind)
	require.Contains(t, latest(w).Text(), "Mind the sign here.")
}
