package checks

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// fileText returns a log or an artifact of a result.
func fileText(t *testing.T, r Result, name string) string {
	require.Contains(t, r.Files, name)
	file, err := r.Files[name]()
	require.NoError(t, err)
	defer file.Close()
	text, err := io.ReadAll(file)
	require.NoError(t, err)
	return string(text)
}

func TestLongLogsComeBackFromTheCache(t *testing.T) {
	store, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	c := &checker{recorder: newRecorder(Input{Scratch: t.TempDir(), Cache: store, Policy: &policy.Policy{}}), cacheKey: "key"}
	logs := map[string]string{"long": "\n {first\xff" + strings.Repeat("line\n", endBytes), "short": " ]\n", "silent": ""}
	observed := map[string]*observation{}
	for name, text := range logs {
		log, err := c.spool.add(strings.NewReader(text))
		require.NoError(t, err)
		observed[name] = &observation{Run: proof.Run{Name: name}, Outcome: &verdict.Outcome{}, log: log}
	}
	require.NoError(t, c.writeCached(t.Context(), observed))

	got, err := c.readCached(t.Context())
	require.NoError(t, err)
	for name := range logs {
		assert.Equal(t, observed[name].log.sha256, got[name].log.sha256, name)
	}
	long := got["long"]
	assert.Equal(t, logs["short"], got["short"].Outcome.Log)
	assert.Equal(t, logs["long"], long.Outcome.ReadLog())
	assert.Equal(t, ending(logs["long"]), ending(long.Outcome.Log))

	whole, err := blob.Read(t.Context(), store, "key")
	require.NoError(t, err)
	require.NoError(t, blob.Write(t.Context(), store, "key", whole[:len(whole)-1]))
	_, err = c.readCached(t.Context())
	require.ErrorIs(t, err, errDamaged)

	require.NoError(t, os.Remove(long.log.path))
	long.Outcome.ReadLog()
	_, err = c.finish(proof.Evidence{}, nil)
	require.ErrorIs(t, err, os.ErrNotExist, "a verdict must not rest on a log that was lost")
}
