//go:build slow

package proof

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func gate(m *proof.Statement, name string) string {
	found := m.Gates[slices.IndexFunc(m.Gates, func(g proof.Gate) bool { return g.Name == name })]
	return fmt.Sprintf("%t: %s", found.On, found.Outcome)
}

func TestTheStatementRecordsWhatHeldTheJob(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	allowed := newHost(t, func(http.ResponseWriter, *http.Request) {})
	denied := newHost(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	s := newScene(t, e2e.Options{Settings: allowing(allowed) + "limits: {sandbox_memory: 2GiB, sandbox_processes: 200}"})
	e := s.begin("held", files{
		".github/errand.yml": e2e.Policy + "  fetch: {run: [sh, fetch.sh], egress: ['" + allowed + "']}\n" +
			"services:\n  store: {run: [sh, -c, 'touch /tmp/up; sleep 600'], ready: [test, -e, /tmp/up]}\n",
		"fetch.sh":      "set -e\n" + fetch(allowed) + "! " + fetch(denied),
		"test/store.sh": "test -e /tmp/up\n",
	}, e2e.Mend(), modeltest.Bash("test -e /tmp/up && echo store is up; "+fetch(allowed)))
	r := e.result()

	assert.Equal(t, proof.Proven, r.Verdict)
	assert.Empty(t, r.BaseFailures)
	assert.Contains(t, e.lastRequest().Last(), "store is up")
	var decisions []string
	for _, row := range r.Egress {
		decisions = append(decisions, fmt.Sprintf("%s %s %t", row.For, row.Host, row.Allowed))
	}
	assert.ElementsMatch(t, []string{"agent " + allowed + " false", "fetch " + allowed + " true", "fetch " + denied + " false"}, decisions)
	assert.False(t, reached.Load())

	assert.Equal(t, "true: created its workspaces", gate(r.Statement, "allow_create"))
	assert.Equal(t, "true: deleted", gate(r.Statement, "delete_after_run"))
	assert.Regexp(t, `^true: verified in \d+ sandboxes$`, gate(r.Statement, "require_verified_egress"))
	assert.Equal(t, "true: the agent ran", gate(r.Statement, "allow_agent"))
	limits := map[string]string{}
	for _, limit := range r.Sandbox.Limits {
		limits[limit.Resource] = limit.Value
		assert.NotEmpty(t, limit.HeldBy)
	}
	assert.Equal(t, map[string]string{"memory": "2048 MiB", "processes": "200", "cpu": "4", "disk": "20480 MiB"}, limits)
	assert.True(t, r.Sandbox.Seccomp)
	assert.Equal(t, proof.Cleanup{}, r.Cleanup)
	assert.Empty(t, names(t, filepath.Join(s.DataDir, "workspaces")))
	requireFitsSchema(t, r.dir)
}

func TestAWorkspaceIsKeptAttachedToAndSwept(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "gates: {delete_after_run: false, require_verified_egress: false}"})
	workspaces := filepath.Join(s.DataDir, "workspaces")
	r := s.begin("kept", nil, e2e.Mend(), modeltest.Bash("echo left behind >~/note")).result()
	assert.Equal(t, "false: kept", gate(r.Statement, "delete_after_run"))
	assert.Equal(t, "false: not probed", gate(r.Statement, "require_verified_egress"))
	assert.Equal(t, 1, r.Cleanup.Workspaces)
	kept := names(t, workspaces)
	require.Len(t, kept, 1)

	s.restart("gates: {allow_create: false}\nsandbox: {workspace: " + kept[0] + "}")
	e := s.begin("attached", nil, e2e.Mend(), modeltest.Bash("cat ~/note"))
	r = e.result()
	assert.Contains(t, e.lastRequest().Last(), "left behind")
	assert.Equal(t, proof.Proven, r.Verdict)
	assert.Contains(t, gate(r.Statement, "allow_create"), "false: the agent attached")
	assert.Equal(t, "true: kept", gate(r.Statement, "delete_after_run"))
	assert.Equal(t, kept, names(t, workspaces))

	// With that setting gone and its time up, no job explains the workspace.
	s.restart("gates: {allow_create: false}\nsandbox: {workspace: absent}\nlimits: {keep_workspaces: 1s}")
	e = s.begin("closed", nil, e2e.Mend())
	e.await(job.Failed)
	e.requireNothingPushed()
	assert.Len(t, s.Posted(e.issue, "Stopped at the gate `allow_create`"), 1)
	s.Await("the sweeper", func() bool { return len(names(t, workspaces)) == 0 })
}

func TestWithNoAgentTheCatalogRunsInOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "gates: {allow_agent: false}\nmodel: {api_key_env: NOT_SET}"})
	e := s.begin("catalog", files{".github/errand.yml": `commands:
  prepare: {run: [sh, -c, "echo prepared >data.txt"]}
  analyze: {run: [sh, -c, "echo analyzed >>data.txt"], reads: [data.txt]}
  export: {run: [cp, data.txt, result.txt], writes: [result.txt]}
`})
	e.await(job.Succeeded)
	m, dir := s.Proof(e.repo, e.repo.Resolve("main"))
	assert.Empty(t, s.Model.Requests())
	assert.Empty(t, e.repo.Pulls())
	assert.Equal(t, "false: no model was called", gate(m, "allow_agent"))
	assert.Equal(t, "prepared\nanalyzed\n", read(t, dir, "artifacts/export/result.txt"))
	report := s.AwaitComment(e.issue, "with no model call").Body
	assert.Contains(t, report, "artifacts/export/result.txt")
	assert.Contains(t, report, "Signed proof")
	assert.NotContains(t, report, "job-"+m.Job.ID, "the sandbox's id")
	requireFitsSchema(t, dir)
	assert.Contains(t, s.Must("verify", "--key", s.KeyFile(), "--replay", "--repo", e.repo.Dir(), dir), "replay agrees")
}

func TestWithTheShellOffOnlyTheCatalogRuns(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "shell: false"})
	e := s.begin("no-shell", nil, e2e.Mend(), modeltest.Bash("touch smuggled"), runCommand("test"))
	assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, e.result().pull.Files)
	assert.False(t, e.lastRequest().Offers("bash"))
	assert.Contains(t, e.lastRequest().Last(), "test passed")
	assert.Contains(t, e.lastRequest().Last(), "untrusted")
}
