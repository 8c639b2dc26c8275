package work

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAPlansStepsAndPartsAreFoundHoweverTheyAreWritten(t *testing.T) {
	plan, steps := readPlan("Two things.\n\n1. Parse\n   it all\n2) Print\n\nRisks:\n- Speed\n```\n3. code\n```")
	assert.Equal(t, []string{"Parse", "Print"}, steps)
	assert.Equal(t, "Two things.\n\n- [ ] Parse\n   it all\n- [ ] Print\n\nRisks:\n- Speed\n```\n3. code\n```", plan.Text)
	assert.Equal(t, []job.Part{{Title: "Parse", Text: "- [ ] Parse\n   it all"}, {Title: "Print", Text: "- [ ] Print"}}, plan.Parts)
	assert.False(t, plan.Divided)

	plan, steps = readPlan("## Part 1: Store\n* [x] Table\n### Notes\nMore.\n## PR 2 – Show\n- [ ] Page\n## Risks\n1. None")
	assert.Equal(t, []string{"Table", "Page"}, steps)
	assert.Equal(t, []job.Part{{Title: "Store", Text: "- [ ] Table\n### Notes\nMore."}, {Title: "Show", Text: "- [ ] Page"}}, plan.Parts)
	assert.True(t, plan.Divided)
}

func FuzzPlan(f *testing.F) {
	f.Add("**Part 1: A**\n- a\n  b\n~~~\n## Part 2: B\n1. [ ] c")
	f.Fuzz(func(t *testing.T, summary string) {
		plan, steps := readPlan(summary)
		require.Equal(t, strings.Count(strings.TrimSpace(summary), "\n"), strings.Count(plan.Text, "\n"))
		for _, step := range steps {
			require.Contains(t, plan.Text, box+step)
		}
	})
}

func TestARequiredPlanWaitsAndItsStepsAreThenTickedOff(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": "require_plan: true\n"})
	tick := func(args modeltest.Args) modeltest.Reply { return modeltest.Call("checklist", args) }
	work, scripted := atWork(t, j,
		modeltest.Finish("Greet", strings.Repeat("Long. ", maxPlanBytes/5)),
		tick(modeltest.Args{"steps": []string{"Write", "Hide " + stagetest.Secret}}).And(modeltest.Finish("Greet", "In two steps.")),
		tick(modeltest.Args{"done": []int{1, 3}}), tick(modeltest.Args{"done": []int{2}}), finish)
	for range 2 {
		require.NoError(t, j.Step(work))
	}
	require.True(t, j.Job.WaitingFor(job.ForPlan))
	assert.Contains(t, j.Job.Proposal.Text, "In two steps.\n\n- [ ] Write\n- [ ] Hide")
	assert.NotContains(t, j.Job.Proposal.Text, stagetest.Secret)

	j.Change(func(record *job.Record) { require.NoError(t, record.Proceed(job.Operator)) })
	require.NoError(t, j.Step(work))
	assert.Equal(t, job.Collect, j.Job.Step)
	assert.Equal(t, []bool{false, true}, []bool{j.Job.Checklist[0].Done, j.Job.Checklist[1].Done})
	requests := scripted.Requests()
	assert.Contains(t, requests[2].Last(), "approved your plan")
	assert.Contains(t, requests[3].Last(), "there is no step 3")
	assert.Equal(t, requests[0].Tools, requests[4].Tools)
}

func TestOnlyLinesThatExistAreLinked(t *testing.T) {
	t.Parallel()
	w := threadtest.New(t)
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Asking, place)
	require.NoError(t, j.Step(j.Prepare()))
	found := links(j.Run, job.Claims{Summary: "/workspace/sum.go:1, sum.go:2, other.go:1 and localhost:80"})
	require.Len(t, found, 1)
	assert.Regexp(t, "/acme/widgets/blob/"+j.Job.Work[0].Head+"/sum.go#L1$", found["/workspace/sum.go:1"])

	assert.False(t, j.Confidential())
	j.Thread.HadSecurityJob = true
	j.Thread.Origin.Repo.Private = false
	assert.True(t, j.Confidential())
}

func TestASuggestionThatHadASecretIsNotOffered(t *testing.T) {
	comment := job.ReviewComment{Path: "a", Line: 1, Body: "```suggestion\nkey = " + stagetest.Secret + "\n```"}
	j := concluded(t, &agent.Outcome{Finished: &agent.Finished{Comments: []job.ReviewComment{comment}}})
	assert.NotRegexp(t, "suggestion|"+stagetest.Secret, j.Job.Claims.Comments[0].Body)
}
