//go:build slow

package proof

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCosignVerifiesOffline(t *testing.T) {
	cosign, err := exec.LookPath("cosign")
	require.NoError(t, err, "run .ci/tools/cosign.sh and put .tools/bin on PATH")
	verify := func(bundle []byte, key *Key, commit string) (string, error) {
		dir := t.TempDir()
		require.NoError(t, Files{BundleFile: bundle, "errand.pub": key.Public().PEM()}.Write(dir))
		cmd := exec.CommandContext(t.Context(), cosign, "verify-blob-attestation", "--key", "errand.pub",
			"--insecure-ignore-tlog", "--type", PredicateType, "--bundle", BundleFile,
			"--digest", commit, "--digestAlg", "gitCommit")
		// Any request would go to a proxy on a port where nothing can listen.
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir, "HTTPS_PROXY=http://127.0.0.1:0", "HTTP_PROXY=http://127.0.0.1:0"}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	key, head := newKey(t), sampleStatement().Head.Commit
	intact := sampleProof(t, key)[BundleFile]
	out, err := verify(intact, key, head)
	require.NoError(t, err, out)
	assert.Contains(t, out, "Verified OK")

	b, err := parseBundle(intact)
	require.NoError(t, err)
	b.Envelope.Payload = bytes.Replace(b.Envelope.Payload, []byte(`"ready":true`), []byte(`"ready":false`), 1)
	tampered, err := json.Marshal(b)
	require.NoError(t, err)

	out, err = verify(tampered, key, head)
	assert.Error(t, err, "a changed payload")
	assert.Contains(t, out, "signature")
	out, err = verify(intact, newKey(t), head)
	assert.Error(t, err, "another key")
	assert.Contains(t, out, "signature")
	out, err = verify(intact, key, strings.Repeat("e5", 20))
	assert.Error(t, err, "another commit")
	assert.Contains(t, out, "digest")
}
