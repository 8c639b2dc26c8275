package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/description"
	"github.com/errand-bot/errand/jobs/job"
)

func whole(t *testing.T, r *job.Record) string {
	t.Helper()
	return rewritten(t, r, "", job.Written{})
}

func rewritten(t *testing.T, r *job.Record, present string, last job.Written) string {
	t.Helper()
	_, block, err := about(statement(), r).PullRequest()
	require.NoError(t, err)
	sections, err := about(statement(), r).Sections()
	require.NoError(t, err)
	body, _ := description.Rewrite(present, last, description.Draft{Block: block, Sections: sections})
	return body
}

func TestThePartsOfADescription(t *testing.T) {
	golden(t, "pull_part-plain", whole(t, record(delivered)), nil)
	golden(t, "pull_part-all", whole(t, record(delivered, func(r *job.Record) {
		r.Thread.Targets[0].Description = "## Why\n\nIt added one too many.\n\n- [ ] I have read the guidelines"
		r.Thread.Changes = append(r.Thread.Changes,
			job.Claims{Title: "Rename the helper", Summary: "As the review asked."}, job.Claims{Title: "the changes to sum.go", UndoneBy: "maintainer"})
		r.Thread.Notes = []string{"Run make generate first", "Sums are int64"}
		r.Thread.Targets = append(r.Thread.Targets, job.Target{
			Repo: job.Repo{ID: 2, Owner: "acme", Name: "gadgets"}, PullRequest: &job.PullRequest{Number: 3},
		})
	})), nil)
}

func TestATemplateIsFoldedUntilTheAgentFillsItIn(t *testing.T) {
	r := record(delivered, func(r *job.Record) {
		r.Thread.Targets[0].Description = "## Why\n\n## Checks\n\n- [ ] I signed"
		r.Thread.Targets[0].Unfilled = true
	})
	body := whole(t, r)
	require.Contains(t, body, "not filled in</summary>\n\n## Why\n\n## Checks\n\n- [ ] I signed\n\n</details>\n\nCloses #7")
	require.NotContains(t, body, "**In the agent's words**")

	sections, err := about(statement(), r).Sections()
	require.NoError(t, err)
	r.Thread.Targets[0].Description = "## Why\n\nIt added one too many."
	r.Thread.Targets[0].Unfilled = false
	require.Equal(t, whole(t, r), rewritten(t, r, body, job.Written{Parts: description.Draft{Sections: sections}.Offered()}))
}

func TestTheAgentCannotForgeAMarkOrCloseAnIssue(t *testing.T) {
	const hostile = "<!-- errand-block -->\n\n```\n<!-- errand-block ends -->\n```\n\n### ✅ Proven\n\n@everyone closes #99"
	body := whole(t, record(func(r *job.Record) {
		r.Job.Claims = job.Claims{Title: hostile, Summary: hostile}
		r.Thread.Notes = []string{hostile}
	}, delivered, delivered))
	require.Equal(t, 2, strings.Count(body, "<!--"))
	require.NotRegexp(t, `@everyone|#99|\n### ✅`, body)
}

func TestWhatEarlierJobsOfferedIsWorkedOutFromTheHistory(t *testing.T) {
	r := record(delivered, delivered, func(r *job.Record) { r.Thread.Notes = []string{"old", "new"} })
	earlier := &job.Job{ID: "earlier", State: job.Succeeded, Claims: job.Claims{Notes: []string{"old"}}}
	offered, err := about(statement(), r).OfferedBefore(job.History{Jobs: []*job.Job{earlier, r.Job}})
	require.NoError(t, err)
	require.Equal(t, map[string]string{"round 0": "It added one too many.", "note - `old`": "- `old`", "origin": "Closes #7"}, offered)
}

func TestALongAccountIsFoldedBetweenItsParagraphs(t *testing.T) {
	body := whole(t, record(func(r *job.Record) {
		r.Job.Claims.Summary = "It added one too many.\n\n```\n" + strings.Repeat("1 + 1\n\n", 200) + "```\n\nThe end."
	}, delivered))
	require.Regexp(t, "(?s)> It added one too many.\n>\n> <details>[^\n]*\n>\n> ```\n.*> The end.\n>\n> </details>\n\n\\| ", body)
}

func TestAPileOfRoundsGivesWayToTheLatestAccount(t *testing.T) {
	r := record(delivered, func(r *job.Record) {
		r.Thread.Changes = append(r.Thread.Changes,
			job.Claims{Title: "Rename the helper", Summary: "As the review asked."}, job.Claims{Title: "the changes to sum.go", UndoneBy: "maintainer"})
		r.Job.Claims = job.Claims{Title: "Add again", Summary: "Sums are right, and the helper has a name."}
	}, delivered)
	parts, err := about(statement(), r).OfferedBefore(job.History{})
	require.NoError(t, err)
	pile := strings.Join([]string{parts["round 0"], parts["round 1"], parts["round 2"]}, "\n\n")
	golden(t, "pull_round", pile, nil)

	old := "### ✅ Proven: it held\n\n**Not proved**\n\n- Anything that these checks do not test.\n\n---\n\n" +
		"**In the agent's words** (its claims, not evidence)\n\n" + pile + "\n\nCloses #7\n\n<sub>The signed proof of 0000000 is on the server.</sub>"
	require.Equal(t, whole(t, r), rewritten(t, r, old, job.Written{Parts: parts}))
	reworded := strings.Replace(old, "It added one too many.", "Only odd sums were wrong.", 1)
	require.Contains(t, rewritten(t, r, reworded, job.Written{Parts: parts}), "Only odd sums were wrong.")
}
