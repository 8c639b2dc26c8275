//go:build slow

package cluster

import (
	"io"
	"net/http"
	"os"
	"os/exec"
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

func api(w *e2e.World, token, method, path string) string {
	request, err := http.NewRequestWithContext(w.T.Context(), method, w.URL+"/api/v1"+path, nil)
	require.NoError(w.T, err)
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(request)
	require.NoError(w.T, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(w.T, err)
	require.Less(w.T, reply.StatusCode, 300, "%s", body)
	return string(body)
}

// One job goes from a to b and back to a, which still has the workspace from its first stretch.
func testAnyServerDoesAnything(t *testing.T, s services) {
	sleeper := e2e.NewSleeper()
	all := s.machines(t, 2, e2e.Options{Script: modeltest.Steps(
		modeltest.Bash("echo first >> README.md; echo x > dropped"), e2e.Ask(),
		modeltest.Bash("echo second >> README.md; rm dropped"), modeltest.Bash("echo $((6 * 7)) so far; "+sleeper.String()),
		e2e.Mend(), e2e.Finish(),
	)})
	a, b := all[0], all[1]
	a.Start()
	receive(a)
	issue := a.Label()
	id := a.AwaitJob(1, job.Waiting).ID
	a.Stop()

	b.Start()
	receive(b)
	issue.Comment(a.Maintainer, "/errand Whole numbers only")
	a.Await("b to resume the job", sleeper.Running)
	a.Start()
	token := strings.TrimSpace(b.Must("token", "create", "maintainer"))
	a.Await("a to show what b logs", func() bool { return strings.Contains(api(a, token, "GET", "/jobs/"+id+"/log"), "42 so far") })
	rotated := b.Must("key", "rotate")
	assert.Equal(t, rotated, a.Must("key"))

	api(a, token, "POST", "/jobs/"+id+"/cancel")
	a.AwaitJob(1, job.Cancelled)
	assert.True(t, sleeper.Gone(), "a stop that a took ends the command on b")
	b.Stop()
	receive(a)
	b.Must("jobs", "retry", id)
	retried := a.AwaitJob(2, job.Succeeded)

	head := a.Pull().View().HeadSHA
	readme, err := a.Repo.ReadFile(head, "README.md")
	require.NoError(t, err)
	assert.Equal(t, "# Widgets\nfirst\nsecond\n", readme)
	_, err = a.Repo.ReadFile(head, "dropped")
	assert.Error(t, err)
	assert.Contains(t, retried.Results[0].Proof, "s3://")
	b.Must("jobs", "proof", retried.ID, "proof")
	require.NoError(t, os.WriteFile(filepath.Join(b.Dir, "rotated.pem"), []byte(rotated), 0o600))
	assert.Contains(t, b.Must("verify", "--key", "rotated.pem", "proof"), "intact")
	assert.NoDirExists(t, filepath.Join(a.DataDir, "blobs"))
	assert.NotContains(t, a.ServerLog()+b.ServerLog(), "level=ERROR")
}

func testTheCommentOfAStalledServerIsRemoved(t *testing.T, s services) {
	all := s.machines(t, 2, e2e.Options{Settings: "takeover_after: 5s\n", Script: modeltest.Steps(e2e.Ask())})
	other, stalled := all[0], all[1]
	gate := other.GitHub.Block(githubtest.Match{Method: "POST", Path: "*/comments", Body: e2e.Question})
	stalled.Start()
	receive(stalled)
	issue := other.Label()
	other.Await("the question to be on its way", func() bool { return gate.Hits() > 0 })
	stalled.Freeze()

	other.Start()
	receive(other)
	other.AwaitJob(1, job.Waiting)
	asked := other.AwaitComment(issue, e2e.Question)
	gate.Release()
	other.Await("the duplicate", func() bool { return len(other.Posted(issue, e2e.Question)) == 2 })
	stalled.Thaw()
	other.Await("the duplicate to be removed", func() bool { return len(other.Posted(issue, e2e.Question)) == 1 })
	assert.Equal(t, asked.ID, other.Posted(issue, e2e.Question)[0].ID)
	other.Await("the stalled server to drop the work", func() bool { return strings.Contains(stalled.ServerLog(), lostWork+`" lane=outbox`) })
}

func testOneServerPolls(t *testing.T, s services) {
	const polls = `takes on a duty" duty=poll`
	all := s.machines(t, 2, e2e.Options{Poll: true, Settings: "log: {level: debug}\n", Script: modeltest.Steps(e2e.Ask())})
	second, first := all[0], all[1]
	first.Start()
	first.Settle()
	second.Start()
	second.Settle()
	assert.Contains(t, first.ServerLog(), polls)
	assert.NotContains(t, second.ServerLog(), polls)

	first.Stop()
	second.Label()
	second.AwaitJob(1, job.Waiting)
	assert.Contains(t, second.ServerLog(), polls)
}

func testALocalRunSaysHowToVerifyItsProof(t *testing.T, s services) {
	w := s.machines(t, 1, e2e.Options{})[0]
	checkout := filepath.Join(w.Dir, "checkout")
	require.NoError(t, exec.Command("git", "clone", "-q", w.Repo.Dir(), checkout).Run())
	output := w.Must("run", "-C", checkout, "Fix the sum")
	id := w.Jobs()[0].ID
	assert.Regexp(t, "Fetch the proof: .* jobs proof "+id+" proof-"+id+"\nVerify the proof: .* proof-"+id+"\n", output)
	w.Must("jobs", "proof", id, "proof-"+id)
	assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), "proof-"+id), "intact")
}
