package deliver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage/deliver"
	"github.com/errand-bot/errand/jobs/internal/stage/publish"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// signed returns a job that has come to its delivery, with a proof of one file.
func signed(t *testing.T) *stagetest.Job {
	j := stagetest.Checked(t, stagetest.Files{"README.md": "hello, world\n"})
	require.NoError(t, j.Step(publish.Stage{Bases: upstream.Bases{Sandboxes: j.Sandboxes}}))
	j.Done(nil)
	require.NoError(t, blob.Write(t.Context(), j.Blobs, j.Job.Blob("proof/manifest.json"), []byte("{}")))
	j.Done(func(record *job.Record) { record.Job.Work[0].Proof = record.Job.Blob("proof") })
	return j
}

func TestTheProofGoesToItsRef(t *testing.T) {
	j := signed(t)
	require.NoError(t, j.Step(deliver.Stage{}))
	work := j.Job.Work[0]
	assert.Equal(t, job.Succeeded, j.Job.State)
	assert.Equal(t, work.ProofCommit, j.Git("rev-parse", proof.Ref(work.Head)))
	assert.Equal(t, "{}", j.Git("show", work.ProofCommit+":manifest.json"))
}

func TestAnEarlierProofOfTheSameHeadStaysAsTheParent(t *testing.T) {
	j := signed(t)
	ref, earlier := proof.Ref(j.Job.Work[0].Head), j.Git("rev-parse", "main")
	j.Git("update-ref", ref, earlier)
	require.NoError(t, j.Step(deliver.Stage{}))
	assert.Equal(t, earlier, j.Git("rev-parse", ref+"^"))
}

func TestARetryPushesADeletedBranchAgain(t *testing.T) {
	j := signed(t)
	j.Change(func(record *job.Record) { record.Job.RetryOf = "earlier" })
	j.Git("branch", "--delete", "--force", stagetest.Branch)
	require.NoError(t, j.Step(deliver.Stage{}))
	assert.Equal(t, job.Push, j.Job.Step)
	assert.Empty(t, j.Job.Work[0].Pushed)
	assert.Empty(t, j.Job.Work[0].Proof)
}

func TestALostProofIsReportedAsLost(t *testing.T) {
	j := signed(t)
	require.NoError(t, blob.DeleteFolder(t.Context(), j.Blobs, j.Job.Work[0].Proof))
	assert.True(t, failure.IsLost(j.Step(deliver.Stage{})))
}

func TestAProofThatWasPushedBeforeARestartIsNotPushedAgain(t *testing.T) {
	j := signed(t)
	require.NoError(t, j.Update(t.Context(), (*job.Record).Begin))
	_, err := deliver.Stage{}.Run(t.Context(), j.Run)
	require.NoError(t, err)
	first := j.Job.Work[0].ProofCommit
	j.Change(func(record *job.Record) { record.Job.Work[0].ProofCommit = "" })
	require.NoError(t, j.Step(deliver.Stage{}))
	assert.Equal(t, first, j.Job.Work[0].ProofCommit)
}

func TestACheckOfErrandsOwnPullRequestMovesItsProvenHead(t *testing.T) {
	w := threadtest.New(t)
	_, place := w.OpenPull(w.Maintainer, "errand/sum", "")
	j := stagetest.OnGitHub(w, job.CheckOnly, place)
	j.Change(func(record *job.Record) {
		record.Thread.Targets[0].PullRequest = &job.PullRequest{Number: place.Number}
	})
	require.NoError(t, j.Step(j.Prepare()))
	require.NoError(t, blob.Write(t.Context(), j.Blobs, j.Job.Blob("proof/manifest.json"), []byte("{}")))
	for j.Job.Step != job.Deliver {
		j.Done(func(record *job.Record) { record.Job.Work[0].Proof = record.Job.Blob("proof") })
	}
	require.NoError(t, j.Step(deliver.Stage{Proofs: forge.NewProofs(w.App)}))
	head := w.Hosted.Resolve("errand/sum")
	assert.Equal(t, job.Delivering, j.Job.Step)
	assert.Equal(t, head, j.Thread.Targets[0].Head)
	assert.Equal(t, j.Job.Work[0].ProofCommit, w.Hosted.Resolve(proof.Ref(head)))
}

func TestAProofThatTheRemoteRefusesStaysOnTheServer(t *testing.T) {
	j := signed(t)
	j.Git("config", "receive.hideRefs", proof.Ref(j.Job.Work[0].Head))
	require.NoError(t, j.Step(deliver.Stage{}))
	assert.Equal(t, job.Succeeded, j.Job.State)
	assert.Empty(t, j.Job.Work[0].ProofCommit)
	assert.NotEmpty(t, j.Job.Work[0].Proof)
}

func TestTheProofOfAReportIsNotPushed(t *testing.T) {
	j := signed(t)
	j.Change(func(record *job.Record) { record.Job.Work[0].Pushed = "" })
	require.NoError(t, j.Step(deliver.Stage{}))
	assert.Empty(t, j.Git("for-each-ref", proof.Ref(j.Job.Work[0].Head)))
}

func TestALostPackIsReportedAsLost(t *testing.T) {
	for _, retryOf := range []string{"", "earlier"} {
		j := signed(t)
		j.Change(func(record *job.Record) { record.Job.RetryOf = retryOf })
		require.NoError(t, j.Blobs.Delete(t.Context(), j.Job.Work[0].Pack))
		clear(j.Repos)
		assert.True(t, failure.IsLost(j.Step(deliver.Stage{})))
	}
}
