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
		"--alias", "smollm2", "--host", "127.0.0.1", "--port", port, "--threads", "1", "--parallel", "1", "--ctx-size", "8192",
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
			w.Amend(fmt.Sprintf("model: {provider: %s, name: smollm2, base_url: %q, max_output_tokens: 12, stall_timeout: 20m}\nlimits: {agent_turns: %d}", provider, address, turns))
			w.Start()
			issue := w.Label()
			var log strings.Builder
			for turn := 2; turn <= turns+2; turn++ { // each gets its own patience
				w.Await("the next turn, a question or the job's end", func() bool {
					jobs := w.Jobs()
					if len(jobs) == 0 {
						return false
					}
					log.Reset()
					_ = w.Records().CopyLog(t.Context(), jobs[0].ID, false, &log) // there may be none yet
					return jobs[0].State == job.Waiting || !jobs[0].State.Live() || strings.Contains(log.String(), fmt.Sprint("── Turn ", turn))
				})
			}
			w.Settle()
			ended := w.Jobs()[0]
			log.Reset()
			require.NoError(t, w.Records().CopyLog(t.Context(), ended.ID, false, &log))
			t.Log(ended.State, ended.Reason, log.String())

			assert.NotContains(t, log.String(), "The call to the model failed", "the server takes every request")
			if ended.State == job.Failed {
				require.Contains(t, []job.Reason{job.ModelFailed, job.LimitReached}, ended.Reason)
				assert.Empty(t, w.Repo.Pulls())
				assert.Regexp(t, "could not be acted on|model turns|dropped part of the conversation", w.AwaitComment(issue, "Stopped").Body)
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
