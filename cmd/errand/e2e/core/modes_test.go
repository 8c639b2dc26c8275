//go:build slow

package core

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestALabelAndAnAnswerGiveAPullRequest(t *testing.T) {
	for name, poll := range map[string]bool{"webhook": false, "poll": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
			issue := w.Label()
			w.AwaitJob(1, job.Waiting)
			require.Len(t, w.Posted(issue, e2e.Question), 1)
			require.Contains(t, issue.Labels(), "errand:waiting")

			issue.Comment(w.Maintainer, "2")
			w.AwaitJob(1, job.Succeeded)
			w.Settle()

			pull := w.Pull().View()
			require.False(t, pull.Draft)
			require.Contains(t, pull.Body, "Closes #1")
			statement, _ := w.Proof(w.Repo, pull.HeadSHA)
			require.Equal(t, proof.Proven, statement.Verdict)
			require.Equal(t, "2. Decimals too", statement.Questions[0].Answer)
			require.Contains(t, w.Must("verify", "--key", w.KeyFile(), pull.URL), "intact")
			require.Len(t, w.Jobs(), 1)
			require.Len(t, issue.CommentsBy(w.GitHub.Bot()), 2, "the status and the question")
		})
	}
}
