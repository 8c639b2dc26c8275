//go:build slow

package proof

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/proof"
)

// reviewer is `errand verify` for someone who has none of the server's settings. Home is also their temporary folder.
func reviewer(s *scene, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.T.Context(), e2e.Binary, append([]string{"verify"}, args...)...)
	cmd.Dir = home
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	return cmd
}

func payload(t *testing.T, dir string) []byte {
	var bundle struct{ DSSEEnvelope struct{ Payload []byte } }
	require.NoError(t, json.Unmarshal([]byte(read(t, dir, proof.BundleFile)), &bundle))
	return bundle.DSSEEnvelope.Payload
}

func requireFitsSchema(t *testing.T, dir string) {
	schema, err := jsonschema.NewCompiler().Compile("../../../../docs/proof.schema.json")
	require.NoError(t, err)
	var statement struct{ Predicate json.RawMessage }
	require.NoError(t, json.Unmarshal(payload(t, dir), &statement))
	predicate, err := jsonschema.UnmarshalJSON(bytes.NewReader(statement.Predicate))
	require.NoError(t, err)
	require.NoError(t, schema.Validate(predicate))
}

func TestVerifyAcceptsOnlyAnIntactProofOfTheHead(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	e := s.begin("verified", nil, e2e.Mend())
	r, keyFile := e.result(), s.KeyFile()
	verify := func(key, target string, env ...string) (string, error) {
		cmd := reviewer(s, t.TempDir(), "--key", key, target)
		cmd.Env = append(cmd.Env, env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	refuses := func(why, key, target string, env ...string) {
		t.Helper()
		output, err := verify(key, target, env...)
		assert.Error(t, err, why)
		assert.Contains(t, output, why)
		assert.NotContains(t, output, "Verdict")
	}

	token := "GH_ENTERPRISE_TOKEN=" + e.repo.Installation().Token()
	for _, target := range []string{r.dir, r.pull.URL} {
		output, err := verify(keyFile, target, token)
		require.NoError(t, err, output)
		assert.Contains(t, output, "proven")
	}
	refuses("is private", keyFile, r.pull.URL)

	cosign := exec.CommandContext(t.Context(), "cosign", "verify-blob-attestation", "--key", keyFile, "--insecure-ignore-tlog",
		"--type", proof.PredicateType, "--bundle", proof.BundleFile, "--digest", r.pull.HeadSHA, "--digestAlg", "gitCommit")
	cosign.Dir = r.dir
	cosign.Env = []string{"HOME=" + t.TempDir()}
	output, err := cosign.CombinedOutput()
	require.NoError(t, err, "%s", output)

	signed, encode := payload(t, r.dir), base64.StdEncoding.EncodeToString
	forged := bytes.Replace(signed, []byte("maintainer"), []byte("stranger"), 1)
	for _, damage := range []struct{ why, file, content string }{
		{"signature", proof.BundleFile, strings.Replace(read(t, r.dir, proof.BundleFile), encode(signed), encode(forged), 1)},
		{"proof.md", "proof.md", "All is well."},
		{"logs/head/test.log", "logs/head/test.log", ""},
		{"logs/extra.log", "logs/extra.log", "Added."},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(r.dir)))
		if path := filepath.Join(dir, damage.file); damage.content == "" {
			require.NoError(t, os.Remove(path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(damage.content), 0o600))
		}
		refuses(damage.why, keyFile, dir)
	}
	refuses("key", e2e.New(t, e2e.Options{Stopped: true}).KeyFile(), r.dir)

	// With the server stopped, no new proof comes for what is pushed.
	s.Stop()
	head, err := e.repo.Push(s.Maintainer, githubtest.Commit{Branch: r.pull.Head, Files: files{"sum.sh": "echo 4\n"}})
	require.NoError(t, err)
	refuses("no proof covers", keyFile, r.pull.URL, token)
	require.NoError(t, exec.Command("git", "--git-dir", e.repo.Dir(), "update-ref", proof.Ref(head), proof.Ref(r.pull.HeadSHA)).Run())
	refuses("not the pull request's head", keyFile, r.pull.URL, token)
}

func TestAReplayAgreesOnlyWhileTheResultsHold(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	host := newHost(t, func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	s := newScene(t, e2e.Options{Public: true, Settings: allowing(host)})
	r := s.begin("replayed", files{
		".github/errand.yml": "commands:\n  test: {run: [sh, run-tests.sh], report: tap, egress: ['" + host + "']}\n",
		"test/host.sh":       fetch(host),
	}, e2e.Mend()).result()
	settings, home := filepath.Join(t.TempDir(), "errand.yml"), t.TempDir()
	require.NoError(t, os.WriteFile(settings, []byte(allowing(host)), 0o600))
	args := []string{"--key", s.KeyFile(), "--replay", r.pull.URL}

	output, err := reviewer(s, home, append(args, "--config", settings)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "test: sh run-tests.sh (network: "+host+")")
	assert.Contains(t, string(output), "The replay agrees")

	output, err = reviewer(s, home, args...).CombinedOutput()
	assert.Error(t, err, "a proof must not open the reviewer's own loopback")
	assert.Contains(t, string(output), "the replay differs")

	down.Store(true)
	output, err = reviewer(s, home, append(args, "--config", settings)...).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "test (head): recorded pass with exit code 0 (3 passed")
	assert.Empty(t, names(t, home))
}
