//go:build backends

// Package images builds both Dockerfiles and follows the manual's steps for Compose, on the engine that
// `make test-images` starts. That engine has no network, so the base images are stand-ins with packages of their own.
package images

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/condatest"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// shipped is the Compose project, from the repository's root, where the harness starts its command.
	shipped = "deploy/compose"
	// testAddress is where a container reaches the harness, and socketGroup may use the engine.
	testAddress, socketGroup = "10.97.0.1", "64002"
	serverUser               = 10001
)

// everyTool uses what the manual says that the sandbox's image holds, as the sandbox's user.
const everyTool = `set -e; cd "$(mktemp -d)"
echo 'int main(void) { return 0; }' >a.c; cc a.c; ./a.out
printf 'package main\nfunc main() {}\n' >a.go; go run a.go
node -e 0; npm --version; python3 -m venv env; env/bin/pip --version; git --version; rg --version
` + e2e.HasPinnedRuby

func TestMain(m *testing.M) { e2e.Main(m) }

func TestTheImagesTakeAJobFromComposeToAProof(t *testing.T) {
	build := project{t, shipped, t.TempDir()}
	for _, service := range []string{"errand", "sandbox"} {
		build.compose("", "build", service, "--build-arg", "GO_IMAGE=localhost/go:1",
			"--build-arg", "NODE_IMAGE=localhost/node:1", "--build-arg", "MICROMAMBA_IMAGE=localhost/micromamba:1")
		t.Log("built", service)
	}

	channel := e2e.RubyChannel(t)
	w := e2e.New(t, e2e.Options{
		Stopped: true, Poll: true,
		Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + e2e.PinnedRuby}},
		Script: modeltest.Steps(e2e.Fix(
			modeltest.Bash("echo early >early.txt; touch ~/noted"),
			e2e.Ask(),
			modeltest.Bash("("+everyTool+"\ntest -e ~/noted) >/tmp/said 2>&1 && echo passed >checked.txt || cp /tmp/said checked.txt"),
		)...),
	})
	p := install(w, channel)
	p.compose("", "up", "--detach", "--wait")
	p.errand(e2e.ModelKey, "credentials", "add", "model-key")
	said := p.errand("", "doctor")
	t.Log(said)
	for _, line := range []string{"ok +sandbox: docker starts", "ok +egress: a sandbox reaches", "ok +toolchains: .* fetched with micromamba"} {
		assert.Regexp(t, line, said)
	}
	ready, err := http.Get("http://127.0.0.1:8080/readyz")
	require.NoError(t, err, "the port is published")
	ready.Body.Close()
	assert.Equal(t, http.StatusOK, ready.StatusCode)

	issue := w.Label()
	await := func(state job.State) {
		w.Await("the label "+state.Label(), func() bool {
			labels := strings.Join(issue.View().Labels, " ")
			require.NotContains(t, labels, job.Failed.Label(), "%v", issue.Comments())
			return strings.Contains(labels, state.Label())
		})
	}
	await(job.Waiting)
	// All that the job needs is in volumes, so it outlives the container.
	p.compose("", "kill")
	p.compose("", "up", "--detach", "--wait", "--force-recreate")
	issue.Comment(w.Maintainer, "Whole numbers only.")
	await(job.Succeeded)

	pull := w.Pull().View()
	for name, want := range map[string]string{"sum.sh": e2e.FixedSum, "early.txt": "early\n", "checked.txt": "passed\n"} {
		content, err := w.Repo.ReadFile(pull.HeadSHA, name)
		require.NoError(t, err)
		assert.Equal(t, want, content)
	}
	keys, err := proof.ParsePublicKeys([]byte(p.errand("", "key")))
	require.NoError(t, err)
	statement, _ := w.ProofBy(keys[0], w.Repo, pull.HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, "docker", statement.Sandbox.Backend)
	e2e.AssertRanPinnedRuby(t, statement, channel)
}

// project is a folder with compose.yml, and an empty home for Compose.
type project struct {
	t         *testing.T
	dir, home string
}

// install copies the shipped project beside the world's keys. Of the operator's file it changes only addresses and the
// time between polls.
func install(w *e2e.World, channel *condatest.Channel) project {
	t := w.T
	p := project{t, t.TempDir(), t.TempDir()}
	require.NoError(t, os.CopyFS(p.dir, os.DirFS(shipped)))
	require.NoError(t, os.MkdirAll(filepath.Join(p.dir, "secrets"), 0o755))
	for _, name := range []string{"app.pem", "webhook-secret"} {
		secret := filepath.Join(p.dir, "secrets", name)
		require.NoError(t, os.Rename(filepath.Join(w.Dir, name), secret))
		require.NoError(t, os.Chown(secret, serverUser, 0))
	}
	w.ConfigFile = filepath.Join(p.dir, "errand.yml")
	w.Amend(fmt.Sprintf("{github: {api_url: %q, web_url: %q, poll_interval: 1s}, model: {base_url: %q}, sandbox: {toolchain_channel: %q}}",
		expose(t, w.GitHub.APIURL()), expose(t, w.GitHub.WebURL()), expose(t, w.ModelURL()), expose(t, channel.URL)))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.compose("", "logs"))
		}
		p.compose("", "down", "--volumes")
	})
	return p
}

// expose gives a stand-in on loopback an address that a container can reach.
func expose(t *testing.T, address string) string {
	target, err := url.Parse(address)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", testAddress+":0")
	require.NoError(t, err)
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}}
	front.Start()
	t.Cleanup(front.Close)
	return front.URL
}

// compose runs a command that must succeed, on the harness's engine and no other, and returns its standard output.
func (p project) compose(input string, args ...string) string {
	p.t.Helper()
	engine := os.Getenv("ERRAND_TEST_DOCKER")
	require.NotEmpty(p.t, engine, "run this test with make test-images")
	var stdout, stderr strings.Builder
	cmd := exec.Command("docker-compose", args...)
	cmd.Dir = p.dir
	// BuildKit would need the buildx plug-in, which the test engine's release lacks.
	cmd.Env = []string{"HOME=" + p.home, "DOCKER_HOST=" + engine, "DOCKER_GID=" + socketGroup, "DOCKER_BUILDKIT=0"}
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	require.NoError(p.t, cmd.Run(), "compose %v:\n%s%s", args, &stdout, &stderr)
	return stdout.String()
}

func (p project) errand(input string, args ...string) string {
	p.t.Helper()
	return p.compose(input, append([]string{"exec", "-T", "errand", "errand"}, args...)...)
}
