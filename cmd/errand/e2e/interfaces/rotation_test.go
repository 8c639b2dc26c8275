//go:build slow

package interfaces

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAfterARotationTheInterfacesGiveTheKeyOfAnOlderProof(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	w.Label()
	id, old, token := w.AwaitJob(1, job.Succeeded).ID, w.Must("key"), tokenFor(w, "maintainer")
	w.Must("key", "rotate")
	require.Equal(t, old, use[toolFile](overHTTP(w, token), "get_proof", object{"id": id}).PublicKey)

	api, folder, keyFile := newAPIClient(w, token), t.TempDir(), filepath.Join(w.Dir, "served.pub")
	keys, archive := api.want(200, "GET", "/key", nil), api.want(200, "GET", "/jobs/"+id+"/proof", nil)
	require.Equal(t, w.Must("key")+old, string(keys))
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(folder, files))
	require.NoError(t, os.WriteFile(keyFile, keys, 0o600))
	require.Contains(t, w.Must("verify", "--key", keyFile, folder), "intact")
}
