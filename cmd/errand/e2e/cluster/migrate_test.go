//go:build slow

package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func refused(w *e2e.World, reason string, args ...string) {
	w.T.Helper()
	output := w.Errand(args...)
	assert.Equal(w.T, 1, output.Code)
	assert.Contains(w.T, output.Stderr, reason)
}

// A job that waits on SQLite is moved to PostgreSQL, then to a bucket, then through a backup to another database, and
// is finished there.
func testAnInstallationMovesAndIsBackedUp(t *testing.T, s services) {
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish())})
	w.Label()
	id := w.AwaitJob(1, job.Waiting).ID
	w.Must("key", "rotate")
	keys := w.Must("key", "--all")
	refused(w, "the settings name no database", "migrate")

	first := s.newSite(t)
	w.Configure(first.database)
	refused(w, "run `errand migrate`", "jobs", "list")
	refused(w, "stop it first", "migrate")
	w.Stop()
	w.CloseRecords()
	moved := w.Must("migrate")
	assert.Contains(t, moved, "Moved 1 job and the signing keys")
	assert.NotContains(t, moved+w.Must("config", "check", w.ConfigFile), clustertest.PostgresPassword)
	refused(w, "there is nothing to move", "migrate")
	w.Configure("")
	refused(w, "was moved to PostgreSQL", "jobs", "list")

	peer := w.Peer(first.database)
	refused(peer, "does not hold this database's blobs", "serve")
	w.Configure(first.database + first.storage)
	refused(w, "does not hold this database's blobs", "serve")
	assert.Contains(t, w.Must("migrate"), "to "+first.shared.Storage.URL)
	peer.Configure(first.database + first.storage)
	assert.Equal(t, keys, peer.Must("key", "--all"))
	assert.Contains(t, peer.Must("jobs", "patch", id), "+"+e2e.FixedSum)
	assert.Regexp(t, `ok +database: .*PostgreSQL \d+(?s:.*)ok +storage: `, peer.Errand("doctor").Stdout)

	stray := filepath.Join(peer.DataDir, "signing-key.pem")
	_, err := proof.LoadOrCreateKey(stray)
	require.NoError(t, err)
	refused(peer, "is not the key with which this database's servers sign", "serve")
	require.NoError(t, os.Remove(stray))

	// The answer is in the backup, but no server has acted on it.
	peer.Must("jobs", "answer", id, "Whole numbers only")
	backup := filepath.Join(peer.Dir, "backup.tar.gz")
	peer.Must("backup", backup)
	restored := w.Peer(first.database + first.storage)
	assert.Contains(t, restored.Must("backup", "restore", backup), "errand migrate")
	refused(restored, "it has jobs", "migrate")
	second := s.newSite(t)
	restored.Configure(second.database + second.storage)
	restored.Must("migrate")
	restored.Cluster = second.shared
	w.Cluster = second.shared
	restored.Start()
	receive(restored)
	restored.AwaitJob(1, job.Succeeded)
	statement, _ := restored.Proof(w.Repo, w.Pull().View().HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, keys, restored.Must("key", "--all"))
	assert.Len(t, w.Model.Requests(), 3, "no turn is asked for again")
}
