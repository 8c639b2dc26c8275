//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const (
	sandboxRounds = 21
	// image is made by the script that starts the Docker engine.
	image = "localhost/plain:1"
)

// defaultLimits are those of a job's sandboxes.
var defaultLimits = sandbox.Limits{MemoryBytes: 4 << 30, Processes: 1024, CPUs: 4, DiskBytes: 20 << 30}

// peer is a program to compare with. .ci/bench.sh provides it, and without it the row has no baseline.
type peer struct {
	name string
	args []string
	took times
}

func (p *peer) measure(t *testing.T) {
	if p.args == nil {
		return
	}
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=" + os.Getenv("ERRAND_BENCH_PATH") + ":/usr/bin:/bin"}
	p.took = append(p.took, timed(func() {
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", p.name, out)
	}))
}

func (p *peer) compare(what string, ours times, target float64) {
	if p.args == nil {
		table = append(table, row{what: what, ours: ours.String(), baseline: p.name + ": not available"})
		return
	}
	compareTimes(what, ours, p.name, p.took, target)
}

func srt() *peer {
	p := &peer{name: "srt true"}
	if program := os.Getenv("ERRAND_BENCH_SRT"); program != "" {
		p.args = []string{program, "true"}
	}
	return p
}

func docker(verb string, args ...string) *peer {
	p := &peer{name: "docker " + verb}
	if program := os.Getenv("ERRAND_BENCH_DOCKER"); program != "" {
		p.args = append([]string{program, "-H", os.Getenv("ERRAND_TEST_DOCKER"), verb}, args...)
	}
	return p
}

// runTrue runs a command as a job does, with a way to the egress proxy of its own.
func runTrue(t *testing.T, proxy *egress.Proxy, box *sandbox.Sandbox) {
	env, detach, err := proxy.Attach(t.Context(), box, egress.Declaration{}, func(egress.Decision) {})
	require.NoError(t, err)
	defer detach()
	result, err := box.Run(t.Context(), sandbox.Command{Args: []string{"true"}, Env: env})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode)
}

func TestSandbox(t *testing.T) {
	backend := sandboxtest.BackendWith(t, bwrap.Config{Guest: e2e.Binary})
	proxy, err := egress.New(egress.Config{})
	require.NoError(t, err)

	var ours times
	peers := []*peer{srt(), docker("run", "--rm", "--network", "none", image, "true")}
	for n := range sandboxRounds {
		ours = append(ours, timed(func() {
			spec := sandbox.Spec{Workspace: fmt.Sprint("new-", n), Limits: defaultLimits}
			box, err := sandbox.Open(t.Context(), backend, spec)
			require.NoError(t, err)
			runTrue(t, proxy, box)
			require.NoError(t, box.Close())
			require.NoError(t, backend.Remove(t.Context(), spec.Workspace))
		}))
		for _, p := range peers {
			p.measure(t)
		}
	}
	for _, p := range peers {
		p.compare("A new sandbox running true", ours, 0.2)
	}

	box := sandboxtest.Open(t, backend, sandbox.Spec{Limits: defaultLimits})
	docker("run", "--detach", "--name", "open", "--network", "none", image, "sleep", "infinity").measure(t)
	defer docker("rm", "--force", "open").measure(t)
	ours, exec := nil, docker("exec", "open", "true")
	for range sandboxRounds {
		ours = append(ours, timed(func() { runTrue(t, proxy, box) }))
		exec.measure(t)
	}
	exec.compare("One more command", ours, 0.05)
}
