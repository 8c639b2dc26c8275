//go:build slow

package ops

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestRetentionRemovesOnlyWhatNoJobNeeds(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish())})
	files := func(pattern ...string) []string {
		found, err := filepath.Glob(filepath.Join(append([]string{w.DataDir}, pattern...)...))
		require.NoError(t, err)
		return found
	}
	work := func(one jobs.Summary) []string {
		return slices.Concat(files("blobs/jobs", one.ID, "packs/*"), files("blobs/jobs", one.ID, "changes*"), files("blobs/threads", one.Thread, "*"))
	}

	// The live job is a retry, so it uses the pack of one that has ended.
	live := w.Label()
	w.AwaitJob(1, job.Waiting)
	live.Comment(w.Maintainer, "/errand cancel")
	retried := w.AwaitJob(1, job.Cancelled)
	w.Must("jobs", "pause")
	live.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Queued)
	w.Stop()
	w.Configure("limits: {keep_work: 1ms, keep_logs: 1ms, keep_workspaces: 1ms}")
	w.Start()
	w.Await("the log to go", func() bool { return len(files("blobs/jobs", retried.ID, "log/*")) == 0 })
	assert.Contains(t, w.Must("jobs", "logs", retried.ID), "removed when limits.keep_logs ran out")
	assert.NotEmpty(t, files("blobs/jobs", retried.ID, "packs/*"))
	w.Must("jobs", "resume")
	w.Await("the retry to get on", func() bool { state := w.Jobs()[0].State; return state != job.Queued && state != job.Running })
	if w.Jobs()[0].State == job.Waiting {
		w.AwaitJob(2, job.Waiting) // a reply counts only once the question is posted
		live.Comment(w.Maintainer, "1")
	}
	done := w.AwaitJob(2, job.Succeeded)

	abandoned := w.Label()
	w.AwaitJob(3, job.Waiting)
	abandoned.Comment(w.Maintainer, "/errand cancel")
	stopped := w.AwaitJob(3, job.Cancelled)
	require.NotEmpty(t, work(stopped))
	require.NotEmpty(t, files("workspaces", "*"+stopped.ID))
	w.Stop()
	w.Start()
	w.Await("the last log to go", func() bool { return len(files("blobs/jobs", stopped.ID, "log/*")) == 0 })
	assert.Empty(t, work(stopped))
	w.Await("its workspace to go", func() bool { return len(files("workspaces", "*"+stopped.ID)) == 0 })
	assert.NotEmpty(t, files("blobs/threads", done.Thread, "*"), "a review of the open pull request carries the conversation on")
	assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), done.Results[0].Proof), "intact")
	assert.Subset(t, actions(w, stopped.ID), []string{"requested", "cancelled", "work removed", "log removed"})

	assert.Contains(t, w.Errand("jobs", "patch", stopped.ID).Stderr, "removed when limits.keep_work ran out")
	_, err := w.Records().Do(t.Context(), stopped.ID, command.Retry{})
	assert.ErrorContains(t, err, "removed when limits.keep_work ran out")
	abandoned.Comment(w.Maintainer, "/errand retry")
	w.AwaitComment(abandoned, "its saved work has been removed")
	abandoned.Comment(w.Maintainer, "/errand")
	w.AwaitJob(4, job.Waiting)
}
