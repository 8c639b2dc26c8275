//go:build slow

package interfaces

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAPlanIsRevisedSplitAndAskedAboutFromOutsideGitHub(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(
		modeltest.Finish("Decimals", "- [ ] Do it all"),
		modeltest.Finish("Decimals", "## Part 1: Add\n- [ ] Call bc\n## Part 2: Round\n- [ ] Add a flag"),
		modeltest.Finish("Why", "Each can be merged alone."),
	)})
	api, assistant := newAPIClient(w, tokenFor(w, "maintainer")), overStdio(w)
	id := api.job(201, "POST", "/jobs", object{
		"title": "Add decimals", "repositories": []string{"acme/widgets"}, "acceptance_criteria": []string{"It adds 0.5"}, "plan": true,
	}).ID
	w.AwaitJob(1, job.Waiting)
	require.Equal(t, "- [ ] Do it all", api.job(200, "GET", "/jobs/"+id, nil).Plan)
	use[object](assistant, "answer_job", object{"id": id, "answer": "In two parts, please."})
	w.AwaitJob(1, job.Waiting)
	require.Contains(t, w.Must("jobs", "split", id, "--wait"), "Sub-issue:     #3")
	require.Len(t, w.Repo.Issues()[0].SubIssues(), 2)
	require.Empty(t, w.Repo.Pulls())

	use[object](assistant, "ask_job", object{"id": id, "question": "Why two?"})
	answered := api.job(200, "GET", "/jobs/"+w.AwaitJob(2, job.Succeeded).ID, nil)
	require.Equal(t, job.Answered, answered.Outcome)
	require.Contains(t, answered.Claim, "Each can be merged alone.")
}
