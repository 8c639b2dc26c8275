package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

// The end-to-end tests tagged backends use a real cluster. This one plays a pod that ends as soon as it is connected to.
func TestAPodThatEndsIsExplainedAndDeletedOnce(t *testing.T) {
	for reason, want := range map[string]string{"OOMKilled": "ran out of memory", "Completed": "the stream to the pod ended (Failed): oops"} {
		const pods = "/api/v1/namespaces/n/pods"
		var status atomic.Value // of the pod, which is "" while there is none
		var deletions atomic.Int32
		status.Store("")
		show := func(w http.ResponseWriter, r *http.Request) {
			if now := status.Load(); now == "" {
				http.NotFound(w, r)
			} else {
				fmt.Fprintf(w, `{"metadata": {"name": %q, "uid": "1"}, "status": %s}`, podName("w"), now)
			}
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/apis/networking.k8s.io/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
		mux.HandleFunc("GET "+pods+"/{name}", show)
		mux.HandleFunc("POST "+pods, func(w http.ResponseWriter, r *http.Request) {
			status.Store(`{"phase": "Running"}`)
			show(w, r)
		})
		mux.HandleFunc("DELETE "+pods+"/{name}", func(http.ResponseWriter, *http.Request) {
			deletions.Add(1)
			status.Store("")
		})
		mux.HandleFunc("GET "+pods+"/{name}/exec", func(w http.ResponseWriter, r *http.Request) {
			conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{execProtocol}})
			if !assert.NoError(t, err) {
				return
			}
			if _, _, err := conn.Read(r.Context()); err == nil { // the server writes first, unless it only closes
				status.Store(`{"phase": "Failed", "containerStatuses": [{"state": {"terminated": {"reason": "` + reason + `"}}}]}`)
				assert.NoError(t, conn.Write(r.Context(), websocket.MessageBinary, []byte("\x02oops")))
				_ = conn.Close(websocket.StatusNormalClosure, "")
			}
		})
		cluster := httptest.NewServer(mux)
		defer cluster.Close()
		kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
		require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
			"clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: c, context: {cluster: c}}]", cluster.URL), 0o600))
		backend, err := New(Config{Kubeconfig: kubeconfig, Context: "c", Namespace: "n", StartTimeout: time.Minute})
		require.NoError(t, err)

		started, err := backend.Start(t.Context(), sandbox.Spec{Workspace: "w", Limits: sandbox.Limits{CPUs: 2, Processes: 9}})
		require.NoError(t, err)
		assert.Equal(t, []sandbox.HeldLimit{{Resource: sandbox.CPU, Value: 2, By: sandbox.ByCgroup}}, started.Held().Limits)
		landmark, err := started.(sandbox.Firewalled).Landmark(t.Context())
		require.NoError(t, err)
		assert.Equal(t, cluster.Listener.Addr().String(), landmark.String())
		require.NoError(t, started.Close())

		_, err = sandbox.Open(t.Context(), backend, sandbox.Spec{Workspace: "w"})
		assert.ErrorContains(t, err, want)
		assert.EqualValues(t, 2, deletions.Load(), "one for each pod")
	}
}
