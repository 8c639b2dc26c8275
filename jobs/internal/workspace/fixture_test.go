package workspace

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func withAndWithoutMounts(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Parallel()
	t.Run("mounts", func(t *testing.T) { t.Parallel(); test(t, sandboxtest.Backend(t)) })
	t.Run("no mounts", func(t *testing.T) { t.Parallel(); test(t, sandboxtest.BackendWithoutMounts(t)) })
}

// fixture is a job on one repository. Tests adjust config and spec before they open a workspace.
type fixture struct {
	t      *testing.T
	config Config
	spec   Spec
	log    *jobLog
	store  *blob.Disk
}

// newFixture makes a repository from what the script leaves, with the given policy file.
func newFixture(t *testing.T, backend sandbox.Backend, script, policyFile string) *fixture {
	t.Helper()
	proxy, err := egress.New(egress.Config{Registries: known.Registries, OpenAddresses: []string{"127.0.0.1"}})
	require.NoError(t, err)
	f := &fixture{t: t, log: &jobLog{}}
	f.config = Config{Backend: backend, Proxy: proxy, Gates: policy.DefaultCeiling().Gates, Log: f.log}
	f.spec = Spec{Workspace: "job", Source: newSource(t, "owner/app", script, policyFile)}
	return f
}

func newSource(t *testing.T, name, script, policyFile string) Source {
	t.Helper()
	origin := t.TempDir()
	cmd := exec.Command("sh", "-ec", "git init -q\n"+script+
		"\ngit add -A; git -c user.name=maintainer -c user.email=m@example.test commit -q --allow-empty -m base")
	cmd.Dir = origin
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)

	source := Source{Name: name}
	mirror, err := worktree.OpenMirror(t.Context(), t.TempDir(), name)
	require.NoError(t, err)
	source.Base, err = mirror.Fetch(t.Context(), worktree.Remote{URL: origin}, "HEAD")
	require.NoError(t, err)
	source.Repo, err = mirror.NewRepo(t.Context(), t.TempDir())
	require.NoError(t, err)
	source.At, err = source.Repo.At(source.Base)
	require.NoError(t, err)

	ceiling := policy.DefaultCeiling()
	ceiling.Egress = egress.Declaration{Mode: egress.Unrestricted}
	ceiling.Secrets = map[string][]string{"deploy": {"DEPLOY_KEY"}}
	files := fstest.MapFS{".github/errand.yml": {Data: []byte(strings.ReplaceAll(policyFile, "\t", "  "))}}
	source.Policy, err = policy.Load(files, policy.File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	return source
}

func (f *fixture) factory() *Factory {
	factory, err := NewFactory(f.config)
	require.NoError(f.t, err)
	return factory
}

func (f *fixture) opened(w *Agent, err error) *Agent {
	f.t.Helper()
	require.NoError(f.t, err, f.log.String())
	f.t.Cleanup(func() { require.NoError(f.t, w.Close()) })
	return w
}

// openedCheck lends a check's workspace the agent's tools, so that a test can look around in it.
func (f *fixture) openedCheck(w *Workspace, err error) *Agent {
	f.t.Helper()
	return f.opened(&Agent{Workspace: w}, err)
}

func (f *fixture) agent() *Agent {
	f.t.Helper()
	return f.opened(f.factory().OpenAgent(f.t.Context(), f.spec))
}

func (f *fixture) check() *Agent {
	f.t.Helper()
	return f.openedCheck(f.factory().OpenCheck(f.t.Context(), f.spec))
}

// head returns a commit that sets one file of the base.
func (f *fixture) head(path, content string) worktree.Checkpoint {
	return f.commit(worktree.Edit{Path: path, Content: []byte(content)})
}

// commit returns a commit that edits the base.
func (f *fixture) commit(edits ...worktree.Edit) worktree.Checkpoint {
	commit, err := f.spec.Repo.CommitEdits(f.t.Context(), f.spec.Base, edits, "head", worktree.Signature{})
	require.NoError(f.t, err)
	at, err := f.spec.Repo.At(commit)
	require.NoError(f.t, err)
	return at
}

func (f *fixture) run(w *Agent, name string, paths ...string) Result {
	f.t.Helper()
	command, ok := f.spec.Policy.Command(name)
	require.True(f.t, ok, name)
	result, err := w.Run(f.t.Context(), command, paths...)
	require.NoError(f.t, err)
	return result
}

// shell runs a script that must succeed, and returns its output.
func (f *fixture) shell(w *Agent, script string) string {
	f.t.Helper()
	result, err := w.Shell(f.t.Context(), "set -e; "+script, 0)
	require.NoError(f.t, err)
	require.Zero(f.t, result.ExitCode, "%s %s", result.Detail, result.Log)
	return strings.TrimSpace(string(result.Log))
}

type jobLog struct {
	mu      sync.Mutex
	text    bytes.Buffer
	onWrite func(soFar string)
}

func (l *jobLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if l.onWrite != nil {
		l.onWrite(l.text.String())
	}
	return len(p), nil
}

func (l *jobLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
