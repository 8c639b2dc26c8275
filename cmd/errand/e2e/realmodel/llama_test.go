//go:build slow

// Package realmodel takes a job through a real model server, with a model that is far too small for the work.
package realmodel

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	providers = flag.String("providers", "openai-compatible", "the APIs to take a job through, with commas between them")
	window    = flag.Int("window", 8192, "the server's context in tokens, of which Errand is not told")
	running   = flag.String("server", "", "the address of a server that has the model as smollm2, in place of llama-server")
)

const turns = 4

func TestMain(m *testing.M) { e2e.Main(m) }

// startServer runs llama-server on loopback until the test ends, and returns its address.
func startServer(w *e2e.World) string {
	t := w.T
	program, err := exec.LookPath("llama-server")
	require.NoError(t, err, ".ci/tools/llama.sh installs it")
	program, err = filepath.EvalSymlinks(program)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	require.NoError(t, listener.Close())

	ctx, exited := context.WithCancel(t.Context())
	server := exec.CommandContext(ctx, program, "--model", filepath.Join(filepath.Dir(program), "..", "smollm2-135m-instruct.gguf"),
		"--alias", "smollm2", "--host", "127.0.0.1", "--port", port, "--threads", "1", "--parallel", "1", "--ctx-size", fmt.Sprint(*window),
		"--jinja", "--temp", "0", "--offline", "--no-warmup")
	server.Env = []string{"HOME=" + t.TempDir()}
	logFile, err := os.Create(filepath.Join(t.TempDir(), "llama.log"))
	require.NoError(t, err)
	server.Stdout = logFile
	server.Stderr = logFile
	require.NoError(t, server.Start())
	gone := make(chan struct{})
	go func() {
		_ = server.Wait() // it is killed
		exited()
		close(gone)
	}()
	t.Cleanup(func() {
		<-gone
		assert.NoError(t, logFile.Close())
		if said, _ := os.ReadFile(logFile.Name()); t.Failed() {
			t.Logf("llama-server:\n%s", said)
		}
	})

	address := "http://127.0.0.1:" + port
	w.Await("the model to load", func() bool {
		require.NoError(t, ctx.Err(), "llama-server has ended")
		health, err := http.Get(address + "/health")
		if err != nil {
			return false
		}
		defer health.Body.Close()
		return health.StatusCode == http.StatusOK
	})
	return address
}

// Nothing here depends on what the model says.
func TestAJobOnATinyModelEndsSoonAndTruthfully(t *testing.T) {
	for provider := range strings.SplitSeq(*providers, ",") {
		t.Run(provider, func(t *testing.T) {
			w := e2e.New(t, e2e.Options{Stopped: true})
			address := *running
			if address == "" {
				address = startServer(w)
			}
			w.Amend(fmt.Sprintf("model: {provider: %s, name: smollm2, base_url: %q, max_output_tokens: 48}\nlimits: {agent_turns: %d}", provider, address, turns))
			w.Start()
			issue := w.Label()
			w.Await("the job to end or to ask", func() bool {
				jobs := w.Jobs()
				return len(jobs) > 0 && (jobs[0].State == job.Waiting || !jobs[0].State.Live())
			})
			w.Settle()
			ended := w.Jobs()[0]
			var log strings.Builder
			require.NoError(t, w.Records().CopyLog(t.Context(), ended.ID, false, &log))
			t.Log(ended.State, ended.Reason, log.String())

			assert.Contains(t, log.String(), "── Turn 2 ──", "the server's first reply was read")
			assert.NotContains(t, log.String(), "Trying again in", "a server that is up is not taken for one that is down")
			if ended.State == job.Failed {
				require.Contains(t, []job.Reason{job.ModelFailed, job.LimitReached}, ended.Reason)
				assert.Empty(t, w.Repo.Pulls())
				var told []string
				for _, reason := range []string{"could not be acted on", "model turns"} {
					for _, comment := range w.Posted(issue, reason) {
						told = append(told, comment.Body)
					}
				}
				assert.NotEmpty(t, told, "the issue is told that the model's work is at fault")
				t.Log(told)
			}
			for _, result := range ended.Results {
				if result.Verdict == proof.Proven {
					script, err := w.Repo.ReadFile(result.Head, "sum.sh")
					require.NoError(t, err)
					assert.NotEqual(t, e2e.BrokenSum, script, "what was not changed is not proven")
				}
			}
		})
	}
}
