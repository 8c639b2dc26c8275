package message

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestWordsAfterAPrivateToolAreNotPostedInPublic(t *testing.T) {
	for _, wait := range []*job.Wait{
		{For: job.ForAnswer, Question: &job.Question{Text: "Is 4711 owed?", Options: []string{"4711 is"}, Assumption: "4711 is not."}},
		{For: job.ForHost, Hosts: []string{"example.com"}, Why: "To look up 4711."},
	} {
		record := job.NewThread(job.Place{Repo: job.Repo{Name: "shop"}}, time.Now())
		record.Job = &job.Job{ID: "job", Wait: wait}
		record.Thread.UsedPrivateTool = true
		posted := func() string {
			text, err := Notice(job.Notice{Topic: job.AboutWait, Wait: wait}, record)
			require.NoError(t, err)
			return text
		}
		assert.NotContains(t, posted(), "4711")
		assert.Contains(t, posted(), "errand jobs show job")
		onServer, err := Awaited(record)
		require.NoError(t, err)
		assert.Contains(t, onServer, "4711")
		record.Thread.Origin.Repo.Private = true
		assert.Contains(t, posted(), "4711")
	}
}
