package intake

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestAThreadConcernsSecurityWhateverItsKind(t *testing.T) {
	for name, thread := range map[string]job.Thread{
		"title":       {Request: job.Request{Title: "Path traversal in uploads", Instruction: "fix this"}},
		"instruction": {Request: job.Request{Title: "Uploads", Instruction: "fix this\nIt is CVE-2026-1234."}},
		"follow-up":   {FollowUps: []job.Remark{{Text: "The download route is vulnerable too"}}},
	} {
		thread.Kind = job.Fix
		assert.True(t, ConcernsSecurity(&thread), name)
	}
	assert.False(t, ConcernsSecurity(&job.Thread{Kind: job.Fix, Request: job.Request{
		Title: "Typo in the security page", Issue: job.Remark{Text: "- [x] This is not a vulnerability"},
	}}))

	record := job.NewThread(job.Place{}, time.Now())
	for _, kind := range []job.Kind{job.Security, job.Fix, job.Enhance} {
		require.NoError(t, record.Start(job.Order{Kind: kind, Cause: job.ByPerson, Requester: "maintainer"}))
		assert.True(t, ConcernsSecurity(record.Thread), kind)
		require.NoError(t, record.Cancel(job.Stop{Reason: job.CancelAsked}))
	}
}
