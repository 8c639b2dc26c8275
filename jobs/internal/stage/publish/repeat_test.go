package publish

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAnAutomationProposesNothingTwice(t *testing.T) {
	w := threadtest.New(t)
	j := stagetest.OnGitHub(w, job.Fix, job.Place{Repo: w.Repo})
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(stagetest.Files{"sum.go": "package sum\n//theirs\n", "sum_test.go": "package sum\n// Another test\n"})
	j.ToPush()
	automate := func(r *job.Record) {
		r.Job.Cause = job.ByAutomation
		r.Job.Automation = &job.Automated{Name: "tidy", Occasion: r.Job.ID}
	}
	j.Change(automate)
	repeated := func() string {
		err := Stage{GitHub: w.App}.refuseRepeat(t.Context(), j.Run)
		if err == nil {
			return ""
		}
		var stop *job.Stop
		require.ErrorAs(t, err, &stop)
		return stop.Detail
	}
	w.OpenPull(w.Maintainer, "other", "")
	assert.Empty(t, repeated())
	assert.Empty(t, repeated(), "its own claim is no repeat")

	twin := job.NewThread(j.Job.Place, time.Now())
	require.NoError(t, twin.Start(job.Order{Kind: job.Fix, Place: j.Job.Place}))
	automate(twin)
	require.NoError(t, j.Store.Do(t.Context(), func(tx *store.Tx) error {
		require.NoError(t, tx.Save(twin))
		return tx.Propose(twin.Job.ID, hashLines(nil, "sum.go", "+", "// theirs"))
	}))
	assert.Equal(t, "job "+twin.Job.ID, repeated())

	theirs, _ := w.OpenPull(w.Maintainer, "theirs", "")
	theirs.Close(w.Maintainer)
	assert.Equal(t, "#2", repeated())
}

func TestMostOfAChangeMakesARepeat(t *testing.T) {
	of := func(lines string) []uint32 { return fingerprint(hashLines(nil, "a.go", "+", strings.Fields(lines)...)) }
	assert.True(t, repeats(of("a b c d x }"), of("a b c d e f g")))
	assert.False(t, repeats(of("a b c x y"), of("a b c d e")))
	assert.False(t, repeats(of("} )"), of("} )")))
}
