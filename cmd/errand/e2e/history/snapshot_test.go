//go:build slow

package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestASnapshotKeepsToTheManifestAndToItsKind(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Public:   true,
		Settings: "profiles: {default: {workspace: {root: /srv/app, entries: {kept: {content: a}, fleeting: {content: b, ephemeral: true}}}}}",
		Repo:     githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "setup: {run: [touch, built, spare]}\n"}},
		Script: modeltest.Steps(
			modeltest.Bash("echo edited | tee kept fleeting built; rm spare"), e2e.Ask(),
			modeltest.Bash("echo found in $PWD: $(cat kept built fleeting spare 2>/dev/null; ls spare 2>/dev/null)."), e2e.Ask()),
	})
	issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, "errand:security")
	id := w.AwaitJob(1, job.Waiting).ID
	require.NoError(t, os.RemoveAll(filepath.Join(w.DataDir, "workspaces", "job-"+id)))
	issue.Comment(w.Maintainer, "1")
	w.Await("the second question", func() bool { return len(w.Model.Requests()) == 4 })
	w.AwaitJob(1, job.Waiting)
	assert.Contains(t, told(w), "found in /srv/app: edited edited b.")
	assert.Contains(t, told(w), "changes to /workspace/fleeting, which is ephemeral")

	snapshot := strings.TrimSpace(w.Must("jobs", "snapshot", id))
	submit := []string{"jobs", "submit", "Again", "--repo", "acme/widgets", "--accept", "It works", "--snapshot", snapshot, "--kind"}
	assert.Contains(t, w.Errand(append(submit, "enhance")...).Stderr, "would publish without approval")
	w.Must(append(submit, "security")...)
	w.AwaitJob(2, job.Waiting)
}
