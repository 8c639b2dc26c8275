//go:build backends

// Package backends runs the conformance suite and the main job on every backend, against the real servers that
// `make test-backends` starts. A server that is missing is a failure.
package backends

import (
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// The harness's images. Only the second has Errand in it, and only the third sets FLAVOUR.
const plainImage, guestImage, otherImage = "localhost/plain:1", "localhost/guest:1", "localhost/other:1"

func TestMain(m *testing.M) { e2e.Main(m) }

// server returns where the harness put one of its servers. No test falls back to one of the machine's own.
func server(t *testing.T, name string) string {
	t.Helper()
	place := os.Getenv("ERRAND_TEST_" + name)
	require.NotEmpty(t, place, "run these tests with make test-backends")
	return place
}

// assertRefused checks that an error is final, has the code, and says each of the texts.
func assertRefused(t *testing.T, err error, code sandbox.Code, texts ...string) {
	t.Helper()
	var refusal *sandbox.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, code, refusal.Code, err)
	assert.False(t, refusal.Retryable, err)
	for _, text := range texts {
		assert.ErrorContains(t, err, text)
	}
}

func try(t *testing.T, backend sandbox.Backend) error {
	return sandbox.Try(t.Context(), backend, sandbox.Spec{}, nil)
}

// occupy holds a workspace with a sandbox, as a server would that has stalled and lost the job.
func occupy(w *e2e.World, workspace string) {
	text, err := os.ReadFile(w.ConfigFile)
	require.NoError(w.T, err)
	cfg, err := config.Parse(w.ConfigFile, text, jobs.Presets()...)
	require.NoError(w.T, err)
	cfg.Sandbox.Image = guestImage
	cfg.Sandbox.Guest = "/usr/local/bin/errand" // this program is no guest
	sandboxes, err := app.OpenSandboxes(w.T.Context(), cfg, w.T.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(w.T, err)
	sandboxtest.Open(w.T, sandboxes.BackendFor(""), sandbox.Spec{Workspace: workspace})
}

func TestBubblewrapConforms(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, sandboxtest.BackendWith(t, bwrap.Config{Guest: e2e.Binary}))
}

func TestBubblewrapMainJob(t *testing.T) {
	t.Parallel()
	e2e.MainJob(t, e2e.OnBackend{Backend: "bwrap", Isolation: "container"})
}

func TestUnconfinedMainJob(t *testing.T) {
	t.Parallel()
	w, manifest := e2e.MainJob(t, e2e.OnBackend{
		Backend: "unconfined", Isolation: "none", Check: `test -e /workspace/sum.sh`,
		Settings: "{sandbox: {backend: unconfined, min_isolation: none}, egress: {max_mode: unrestricted}, " +
			"gates: {require_verified_egress: false}}",
	})
	assert.Contains(t, w.Pull().View().Body, "Commands ran unconfined")
	assert.False(t, manifest.Sandbox.Seccomp)

	w.Configure("sandbox: {backend: unconfined}")
	refused := w.Errand("serve")
	t.Log(refused, w.Errand("doctor"))
	assert.NotZero(t, refused.Code)
	for _, way := range []string{"set sandbox.backend", "lower sandbox.min_isolation", "egress.max_mode", "require_verified_egress"} {
		assert.Contains(t, refused.Stderr, way)
	}
}
