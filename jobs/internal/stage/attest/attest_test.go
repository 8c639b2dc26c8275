package attest_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage/attest"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// sign takes a checked job through the signature, as if its push had been made or not.
func sign(t *testing.T, pushed bool) (*stagetest.Job, *proof.Key) {
	key, err := proof.LoadOrCreateKey(filepath.Join(t.TempDir(), "key.pem"))
	require.NoError(t, err)
	j := stagetest.Checked(t, stagetest.Files{"README.md": "hello, world\n"})
	j.Done(func(record *job.Record) {
		if pushed {
			record.Job.Work[0].Pushed = record.Job.Work[0].Head
		}
	})
	j.Done(nil)
	require.NoError(t, j.Step(attest.Stage{Key: func() (*proof.Key, error) { return key, nil }, Traits: j.Backend.Traits}))
	require.Equal(t, job.Deliver, j.Job.Step)
	return j, key
}

func TestTheProofVerifiesAndHoldsWhatTheServerSaw(t *testing.T) {
	j, key := sign(t, true)
	work := j.Job.Work[0]
	files, err := blob.OpenFolder(t.Context(), j.Blobs, work.Proof)
	require.NoError(t, err)
	signed, err := proof.Sources(files).Verify(key.Public())
	require.NoError(t, err)
	assert.Equal(t, proof.Revision{Branch: stagetest.Branch, Commit: work.Head, Tree: work.Checkpoint.Tree}, signed.Head)
	assert.Equal(t, work.PolicyCommit, signed.Policy.Commit)
	assert.Equal(t, "It greets now.", signed.Claims.Summary)
	assert.Contains(t, signed.Reason, "no tests")
	assert.NotContains(t, signed.Reason, stagetest.Secret)
	assert.Contains(t, strings.Join(signed.NotProved, "\n"), "Commands ran unconfined")
	assert.Len(t, j.Thread.Changes, 1)
}

func TestAChangeThatWasNotPushedIsNotSigned(t *testing.T) {
	j, _ := sign(t, false)
	assert.Empty(t, j.Job.Work[0].Proof)
}
