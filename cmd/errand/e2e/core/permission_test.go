//go:build slow

package core

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

func TestAPushedChangeGetsItsPullRequestEvenWithoutTheChecksPermission(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	manifest, err := templates.AppManifest()
	require.NoError(t, err)
	manifest.Permissions["checks"] = "read"
	w.Repo.Installation().SetPermissions(w.Maintainer, manifest.Permissions)

	issue := w.Label()
	w.AwaitJob(1, job.Failed)
	require.Contains(t, w.Pull().View().Body, "Signed proof")
	require.Len(t, w.Posted(issue, "checks: write"), 1)

	manifest.Permissions["checks"] = "write"
	w.Repo.Installation().SetPermissions(w.Maintainer, manifest.Permissions)
	turns := len(w.Model.Requests())
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	require.Len(t, w.Pull().CheckRuns(), 1)
	require.Len(t, w.Model.Requests(), turns)
}
