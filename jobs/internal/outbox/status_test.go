package outbox

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

func (s *scene) list(text string) {
	s.Change(s.place, func(r *job.Record) error {
		r.Job.Checklist = job.Checklist{{Text: text}}
		r.ShowStatus()
		return nil
	})
}

func TestProgressWaitsItsTurnAndAChangeOfStateDoesNot(t *testing.T) {
	s := newScene(t)
	s.outbox.Dashboard.URL = "https://errand.example"
	s.Start(s.place, job.Fix, threadtest.Runs)
	s.drain()
	id := s.job().ID
	assert.Contains(t, s.comments()[0].Body, "[Live log](https://errand.example/jobs/"+id+"/log)")

	s.outbox.pace.edited(id, time.Now().Add(time.Hour)) // however slow the test is, the last edit is recent
	s.list("Find the cause")
	s.drain()
	require.Empty(t, s.comments()[0].Earlier)

	require.NoError(t, s.Store.Ledger(s.job()).Record(t.Context(), model.Call{Cost: 420_000, Priced: true}))
	s.outbox.refresh(t.Context(), time.Now().Add(2*time.Hour))
	s.drain()
	assert.Regexp(t, `(?s)- \[ ] Find the cause.* so far · \$0\.42`, s.comments()[0].Body)

	s.outbox.pace.edited(id, time.Time{})
	outage := s.GitHub.Fail(githubtest.Match{Method: http.MethodPatch, Path: "*/comments/*"}, http.StatusUnprocessableEntity)
	s.list("Mend it")
	s.drain()
	require.Equal(t, 1, outage.Hits())

	s.Change(s.place, threadtest.Fails)
	s.drain()
	assert.Regexp(t, `(?s)Failed.*Mend it.*\[Log]`, s.comments()[0].Body)
	assert.Empty(t, s.outbox.pace.running)
}

func TestManyJobsShareAnInstallationsEditsFairly(t *testing.T) {
	var p pace
	start := time.Now()
	records, edits := map[string]*job.Record{}, map[string]int{}
	for i := range 50 {
		id := fmt.Sprint(i)
		records[id] = &job.Record{Thread: &job.Thread{}, Job: &job.Job{ID: id, State: job.Running, Created: start}}
		p.watch(records[id], start)
	}
	total := 0
	for now := start; now.Sub(start) < time.Hour; now = now.Add(editGap / 2) {
		for _, w := range p.takeDue(now) {
			p.watch(records[w.id], now)
			require.True(t, p.admit(w.id, now))
			edits[w.id]++
			total++
		}
	}
	assert.InDelta(t, 195, total, 5)
	for id := range records {
		assert.GreaterOrEqual(t, edits[id], 3, id)
	}
}

func TestAPublicRepositoryIsNotToldAnInternalAddress(t *testing.T) {
	s := newScene(t)
	s.outbox.Dashboard = Dashboard{URL: "http://errand.internal", Internal: true}
	s.Start(s.place, job.Fix)
	for _, private := range []bool{false, true} {
		d := delivery{Outbox: s.outbox, Record: s.At(s.place), effect: job.Effect{Place: job.Place{Repo: job.Repo{Private: private}}}}
		progress, err := d.progress(t.Context())
		require.NoError(t, err)
		assert.Equal(t, private, progress.Log != "")
	}
}
