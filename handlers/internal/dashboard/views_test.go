package dashboard

import (
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
)

func TestADiffIsNumberedAndBounded(t *testing.T) {
	files, cut := parseDiff("diff --git a/a b/c b/a b/c\nindex 1..2\n--- a/a b/c\n+++ b/a b/c\n" +
		"@@ -7,2 +9,2 @@ f\n same\n--- a comment\n+++ sum\n\\ No newline at end of file\n" +
		"diff --git a/logo b/logo\nnew file mode 100644\nGIT binary patch\nliteral 3\n+abc\n")
	require.False(t, cut)
	require.Equal(t, []*fileDiff{
		{Name: "a b/c", Added: 1, Removed: 1, Lines: []diffLine{
			{"hunk", 0, 0, "@@ -7,2 +9,2 @@ f"}, {"", 7, 9, " same"}, {"removed", 8, 0, "--- a comment"},
			{"added", 0, 10, "+++ sum"}, {"", 0, 0, `\ No newline at end of file`},
		}},
		{Name: "logo", Notes: []string{"new file mode 100644", "GIT binary patch"}},
	}, files)

	files, cut = parseDiff("diff --git a/x b/x\n@@ -0,0 +1,9000 @@\n" + strings.Repeat("+x\n", 9000))
	require.True(t, cut)
	require.Len(t, files[0].Lines, maxDiffLines)
	require.Equal(t, 9000, files[0].Added)
}

func TestBarsAreToScale(t *testing.T) {
	drawn := charts([]*jobs.Figures{{Succeeded: 3, Failed: 1, Merged: 1, Closed: 3}, {Cancelled: 1}})
	assert.Equal(t, []bar{{"good", 0, 75}, {"bad", 75, 25}}, drawn[0].Rows[0].Bars)
	assert.Equal(t, []bar{{"plain", 0, 25}}, drawn[0].Rows[1].Bars)
	assert.Equal(t, []chartRow{{Value: "25%", Bars: []bar{{"good", 0, 25}}}, {Y: rowHeight, Value: noFigure}}, drawn[1].Rows)
}

func TestEachWaitOffersItsOwnWayOn(t *testing.T) {
	d := New(nil, &url.URL{Scheme: "http", Host: "127.0.0.1"}, auth.OAuthClient{}, slog.New(slog.DiscardHandler))
	for want, wait := range map[string]job.Wait{
		`value="1">1. &lt;b&gt;`: {For: job.ForAnswer, Question: &job.Question{Text: "<b>", Options: []string{"<b>"}}},
		"Allow &lt;b&gt;":        {For: job.ForHost, Hosts: []string{"<b>"}, Why: "<b>"},
		"Raise the limit":        {For: job.ForBudget, Limit: "job", LimitUSD: 10},
		"limits.day_usd":         {For: job.ForBudget, Limit: "day", LimitUSD: 100},
		"Approve and publish":    {For: job.ForApproval},
	} {
		wait.Key = "this-wait"
		record := &job.Record{Thread: &job.Thread{}, Job: &job.Job{State: job.Waiting, Wait: &wait}}
		var html strings.Builder
		require.NoError(t, d.pages["log"].Execute(&html, page{View: jobView{Record: record, Tab: logTab{Text: "<b>"}}}))
		assert.Contains(t, html.String(), want)
		assert.Contains(t, html.String(), `name="wait" value="this-wait"`)
		assert.NotContains(t, html.String(), "<b>")
	}
}
