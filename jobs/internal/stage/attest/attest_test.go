package attest_test

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/stage/attest"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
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
	shown, err := evidence.Read(t.Context(), j.Blobs, work.Checked)
	require.NoError(t, err)
	assert.Equal(t, signed.NotProved, shown.NotProved(), "the dashboard leaves open no less than the proof")
	assert.Len(t, j.Thread.Changes, 1)
}

func TestAChangeThatWasNotPushedIsNotSigned(t *testing.T) {
	j, _ := sign(t, false)
	assert.Empty(t, j.Job.Work[0].Proof)
}

// signedOnGitHub signs a pushed change whose check has a log. Before is a last change to the job.
func signedOnGitHub(t *testing.T, w *threadtest.World, before func(*stagetest.Job)) (*stagetest.Job, *proof.Statement, proof.Sources) {
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(stagetest.Files{"README.md": "hello, world\n"})
	const log = "logs/head/test.log"
	checked, err := evidence.Store(t.Context(), j.Run, j.Job.Work[0], checks.Result{
		Evidence: proof.Evidence{Verdict: proof.Unverified, Runs: []proof.Run{{Name: "test", Way: proof.OnHead, Detail: stagetest.Secret}}},
		Files:    proof.Sources{log: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("used " + stagetest.Secret)), nil }},
	})
	require.NoError(t, err)
	j.Done(func(record *job.Record) { record.Job.Work[0].Checked = checked })
	j.ToPush()
	j.Done(func(record *job.Record) { record.Job.Work[0].Pushed = record.Job.Work[0].Head })
	j.Done(nil)
	before(j)

	key, err := proof.LoadOrCreateKey(filepath.Join(t.TempDir(), "key.pem"))
	require.NoError(t, err)
	require.NoError(t, j.Step(attest.Stage{Key: func() (*proof.Key, error) { return key, nil }, Traits: j.Backend.Traits}))
	files, err := blob.OpenFolder(t.Context(), j.Blobs, j.Job.Work[0].Proof)
	require.NoError(t, err)
	signed, err := proof.Sources(files).Verify(key.Public())
	require.NoError(t, err)
	return j, signed, files
}

func TestLogsAreInTheProofOnlyWhereItsReadersMaySeeThem(t *testing.T) {
	for _, private := range []bool{true, false} {
		w := threadtest.New(t)
		w.Hosted.SetPrivate(private)
		_, signed, files := signedOnGitHub(t, w, func(*stagetest.Job) {})
		assert.NotContains(t, signed.Runs[0].Detail, stagetest.Secret)
		open, published := files["logs/head/test.log"]
		require.Equal(t, private, published)
		if published {
			log, err := open()
			require.NoError(t, err)
			text, err := io.ReadAll(log)
			require.NoError(t, errors.Join(err, log.Close()))
			assert.Contains(t, string(text), "used ")
			assert.NotContains(t, string(text), stagetest.Secret)
		}
	}
}

func TestTheProofSaysWhatPeopleDidAndWhatWentUnseen(t *testing.T) {
	j, signed, files := signedOnGitHub(t, threadtest.New(t), func(j *stagetest.Job) {
		screenshot := j.Job.Blob("screenshots/page.png")
		require.NoError(t, blob.Write(t.Context(), j.Blobs, screenshot, []byte("a picture")))
		j.Change(func(record *job.Record) {
			record.Thread.Questions = []job.Question{{Text: "Which world?", Answer: "That of " + stagetest.Secret, AnsweredBy: "maintainer"}}
			record.Thread.Request.Images = []job.Image{{URL: "gone.png"}}
			record.Job.Grants = []job.Grant{{Kind: job.GrantBudget, USD: 7, By: "maintainer"}}
			record.Job.Inputs = []job.Input{{Kind: job.InputRequest, Taken: true}}
			record.Job.Observed.Screenshots = []string{screenshot}
			record.Job.Work[0].Strays.Litter = []string{"build/"}
			record.Job.Claims.Notes = []string{"Use make."}
		})
	})
	require.Len(t, signed.Questions, 1)
	assert.Equal(t, "maintainer", signed.Questions[0].AnsweredBy)
	assert.NotContains(t, signed.Questions[0].Answer, stagetest.Secret)
	assert.Equal(t, []proof.Grant{{Kind: "budget", Value: "$7.00", By: "maintainer"}}, signed.Grants)
	assert.Equal(t, []string{"build/"}, signed.LeftOut.Litter)
	assert.Contains(t, files, proof.ArtifactsDir+"/page.png")
	notProved := strings.Join(signed.NotProved, "\n")
	assert.Contains(t, notProved, "1 of the request's images")
	assert.Contains(t, notProved, "The screenshots were taken in the agent's sandbox")
	assert.Equal(t, []string{"Use make."}, j.Thread.Notes)
}

func TestTheProofOfAnUndoSaysWhatItTookBack(t *testing.T) {
	j, signed, _ := signedOnGitHub(t, threadtest.New(t), func(j *stagetest.Job) {
		j.Change(func(record *job.Record) {
			record.Job.Kind = job.Undoing
			record.Job.Undo.What = "the changes to sum.go"
			record.Job.Observed.Egress = []proof.Egress{{For: "test", Host: stagetest.Secret + ".invalid", Count: 1}}
			record.Thread.Shells = []job.Shell{{By: job.Operator, Left: true, Changed: true}}
		})
	})
	assert.Equal(t, "the changes to sum.go", signed.Job.Undoes)
	assert.Equal(t, []job.Claims{{Title: "the changes to sum.go", UndoneBy: "maintainer"}}, j.Thread.Changes)
	assert.Equal(t, []proof.Visit{{By: job.Operator, ChangedFiles: true}}, signed.Visits)
	assert.NotContains(t, signed.Egress[0].Host, stagetest.Secret)
}

func TestTheFirstRoundFillsInTheRepositorysTemplate(t *testing.T) {
	w := threadtest.New(t)
	_, err := w.Hosted.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{"docs/pull_request_template.md": "## Why\n"}})
	require.NoError(t, err)
	j, _, _ := signedOnGitHub(t, w, func(j *stagetest.Job) {
		j.Change(func(record *job.Record) { record.Job.Claims.Description = "## Why\n\nIt was rude." })
	})
	assert.Contains(t, j.Thread.Targets[0].Description, "It was rude.")
	assert.False(t, j.Thread.Targets[0].Unfilled)
}

func TestATemplateThatComesBackEmptyIsUnfilled(t *testing.T) {
	const template = "## Why\n<!-- Say why. -->\n\n- [ ] I signed\n"
	w := threadtest.New(t)
	_, err := w.Hosted.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{"docs/pull_request_template.md": template}})
	require.NoError(t, err)
	j, _, _ := signedOnGitHub(t, w, func(j *stagetest.Job) {
		j.Change(func(record *job.Record) { record.Job.Claims.Description = template })
	})
	assert.True(t, j.Thread.Targets[0].Unfilled)
}

func TestALaterRoundReplacesTheTemplateOnlyIfItFillsItIn(t *testing.T) {
	for filled, want := range map[string]string{"## Why\n\nIt was curt.": "It was curt.", "": "It was rude."} {
		w := threadtest.New(t)
		_, err := w.Hosted.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{"docs/pull_request_template.md": "## Why\n"}})
		require.NoError(t, err)
		j, _, _ := signedOnGitHub(t, w, func(j *stagetest.Job) {
			j.Change(func(record *job.Record) {
				record.Thread.Changes = []job.Claims{{Title: "The first round"}}
				record.Thread.Targets[0].Description = "## Why\n\nIt was rude."
				record.Job.Claims.Description = filled
			})
		})
		assert.Equal(t, "## Why\n\n"+want, j.Thread.Targets[0].Description)
	}
}

func TestAReproductionIsSignedWithoutSecretsAndItsTestIsKept(t *testing.T) {
	key, err := proof.LoadOrCreateKey(filepath.Join(t.TempDir(), "key.pem"))
	require.NoError(t, err)
	j := stagetest.New(t, job.Reproduce, nil)
	require.NoError(t, j.Step(j.Prepare()))
	j.Collect(stagetest.Files{"a_test.go": "package a\n"})
	found := &proof.Reproduction{Result: proof.Reproduced, Patch: "+package a\n", Tests: []string{"TestA"}, Failure: "got " + stagetest.Secret}
	checked, err := evidence.Store(t.Context(), j.Run, j.Job.Work[0], checks.Result{Evidence: proof.Evidence{Verdict: proof.Failed, Reproduction: found}})
	require.NoError(t, err)
	j.Done(func(record *job.Record) {
		record.Job.Work[0].Checked = checked
		record.Job.Automation = &job.Automated{Name: "triage"}
	})
	j.Done(nil)
	j.Done(nil)
	require.NoError(t, j.Step(attest.Stage{Key: func() (*proof.Key, error) { return key, nil }, Traits: j.Backend.Traits}))

	files, err := blob.OpenFolder(t.Context(), j.Blobs, j.Job.Work[0].Proof)
	require.NoError(t, err)
	signed, err := proof.Sources(files).Verify(key.Public())
	require.NoError(t, err)
	assert.Equal(t, "triage", signed.Job.Automation.Name)
	assert.NotContains(t, signed.Reproduction.Failure, stagetest.Secret)
	kept, err := blob.Read(t.Context(), j.Blobs, j.Thread.Reproduction.Patch)
	require.NoError(t, err)
	assert.Equal(t, found.Patch, string(kept))
}
