package docker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

// The end-to-end tests tagged backends use a real engine. This one plays a container that ends as soon as it starts.
func TestAContainerThatEndsIsExplainedAndRemovedOnce(t *testing.T) {
	const stderrFrame, stdoutFrame = "\x02\x00\x00\x00\x00\x00\x00\x04oops", "\x01\x00\x00\x00\x00\x00\x00\x01\x16"
	for _, c := range []struct {
		printed, state string
		code           sandbox.Code
		want           string
	}{
		{stderrFrame, `{"ExitCode": 1}`, sandbox.CodeUnavailable, "the guest does not run in plain (exit code 1: oops)"},
		{"", `{"ExitCode": 137, "OOMKilled": true}`, sandbox.CodeLimit, "ran out of memory"},
		{stdoutFrame + stderrFrame, `{"ExitCode": 2}`, sandbox.CodeBroken, "the container ended (exit code 2): oops"},
	} {
		var removals atomic.Int32
		mux := http.NewServeMux()
		for route, answer := range map[string]string{
			"GET /version": `{"APIVersion": "1"}`, "GET /v1/info": "{}", "GET /v1/images/{name}/json": "{}",
			"POST /v1/containers/create": `{"ID": "one"}`, "GET /v1/containers/one/json": `{"State": ` + c.state + "}",
			"POST /v1/containers/one/start": "", "POST /v1/containers/one/wait": "{}",
		} {
			mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		}
		mux.HandleFunc("DELETE /v1/containers/one", func(http.ResponseWriter, *http.Request) { removals.Add(1) })
		mux.HandleFunc("POST /v1/containers/one/attach", func(w http.ResponseWriter, _ *http.Request) {
			conn, _, err := http.NewResponseController(w).Hijack()
			if assert.NoError(t, err) {
				defer conn.Close()
				fmt.Fprint(conn, "HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n", c.printed)
				_ = conn.(interface{ CloseWrite() error }).CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			}
		})
		engine := httptest.NewServer(mux)
		defer engine.Close()
		backend, err := New(t.Context(), Config{Host: "tcp://" + engine.Listener.Addr().String(), Image: "plain", Guest: "/errand"})
		require.NoError(t, err)

		_, err = sandbox.Open(t.Context(), backend, sandbox.Spec{Workspace: "w"})
		assert.Equal(t, c.code, sandbox.CodeOf(err))
		assert.ErrorContains(t, err, c.want)
		assert.EqualValues(t, 1, removals.Load())
	}
}
