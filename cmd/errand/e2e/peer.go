package e2e

import (
	"os"
	"path/filepath"
	"syscall"

	"github.com/stretchr/testify/require"
)

// Peer returns another machine of the same installation, with a data folder of its own and no server running. From
// then on it is for the test to say where GitHub sends its webhooks.
func (w *World) Peer(settings string) *World {
	w.T.Helper()
	w.balanced = true
	peer := *w
	peer.Dir = privateDir(w.T)
	peer.records = nil
	peer.server = nil
	peer.logs = nil
	peer.ConfigFile = filepath.Join(peer.Dir, "errand.yml")
	peer.DataDir = filepath.Join(peer.Dir, "data")
	for _, name := range []string{"app.pem", "webhook-secret"} {
		content, err := os.ReadFile(filepath.Join(w.Dir, name))
		require.NoError(w.T, err)
		require.NoError(w.T, os.WriteFile(filepath.Join(peer.Dir, name), content, 0o600))
	}
	peer.Configure(settings)
	w.T.Cleanup(func() {
		peer.Kill()
		peer.CloseRecords()
		if w.T.Failed() {
			w.T.Logf("\n--- a peer's log\n%s", peer.ServerLog())
		}
	})
	return &peer
}

// Freeze stalls the server, as a machine that is paused or cut off would.
func (w *World) Freeze() { require.NoError(w.T, w.server.cmd.Process.Signal(syscall.SIGSTOP)) }

// Thaw lets a frozen server go on.
func (w *World) Thaw() { require.NoError(w.T, w.server.cmd.Process.Signal(syscall.SIGCONT)) }

// CloseRecords makes the next [World.Records] open them afresh.
func (w *World) CloseRecords() {
	if w.records != nil {
		require.NoError(w.T, w.records.Close())
		w.records = nil
	}
}
