//go:build slow

package cluster

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
)

func testACredentialServesEveryServer(t *testing.T, s services) {
	all := s.machines(t, 2, e2e.Options{Settings: "credentials_key_file: key\nprofiles: {default: {model: {api_key_credential: model}}}\n"})
	worker, other := all[0], all[1]
	worker.Start()
	receive(worker)
	require.Contains(t, other.Type(e2e.ModelKey, "credentials", "add", "model").Stderr, "give every server that same file")

	key := []byte(rand.Text() + rand.Text())
	for _, machine := range all {
		require.NoError(t, os.WriteFile(filepath.Join(machine.Dir, "key"), key, 0o600))
	}
	require.Zero(t, other.Type(e2e.ModelKey, "credentials", "add", "model").Code)
	worker.Label()
	worker.AwaitJob(1, job.Succeeded)
}
