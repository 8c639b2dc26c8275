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
	"github.com/errand-bot/errand/jobs/proof"
)

func TestTheVerdictLeadsAndTheStateOnlyWhileItMatters(t *testing.T) {
	judged := func(verdicts ...proof.Verdict) (all []job.Work) {
		for _, verdict := range verdicts {
			all = append(all, job.Work{Checked: &job.Checked{Verdict: verdict}})
		}
		return all
	}
	for want, one := range map[string]job.Job{
		"proven":             {State: job.Succeeded, Work: judged(proof.Proven)},
		"failed":             {State: job.Succeeded, Work: judged(proof.Proven, proof.Failed)},
		"reviewed":           {State: job.Succeeded, Outcome: job.Reviewed},
		"job failed":         {State: job.Failed, Work: judged(proof.Proven)},
		"cancelled":          {State: job.Cancelled, Work: judged(proof.Proven)},
		"running":            {State: job.Running, Work: judged(proof.Failed)},
		"unverified waiting": {State: job.Waiting, Wait: &job.Wait{For: job.ForApproval}, Work: judged(proof.Unverified)},
	} {
		assert.Equal(t, want, strings.Join(lead(&job.Record{Thread: &job.Thread{}, Job: &one}).Badges, " "))
	}
}

func TestACancelledUndoDoesNotShowAsDone(t *testing.T) {
	d := New(nil, &url.URL{Scheme: "http", Host: "127.0.0.1"}, auth.OAuthClient{}, slog.New(slog.DiscardHandler))
	record := &job.Record{Thread: &job.Thread{}, Job: &job.Job{State: job.Cancelled, Kind: job.Undoing}}
	tab := historyTab{History: jobs.History{Entries: []jobs.HistoryEntry{{Kind: job.EntryUndo, Text: "the changes to a.txt", NotDone: true}}}}
	var html strings.Builder
	require.NoError(t, d.pages["history"].Execute(&html, page{View: jobView{Record: record, Tab: tab}}))
	assert.Regexp(t, `(?s)Nothing was undone.*not done.*<s>the changes to a.txt</s>`, html.String())
}

func TestBarsAreToScale(t *testing.T) {
	drawn := charts([]*jobs.Figures{{Proven: 3, Failed: 1, Merged: 1, Closed: 3}, {Cancelled: 1}})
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
