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
	c := newRecorder(Input{Scratch: t.TempDir(), Policy: &policy.Policy{}})
	c.ledger.store = store
	logs := []string{"\n {first\xff" + strings.Repeat("line\n", endBytes), " ]\n", ""}
	var kept entry
	for _, text := range logs {
		log, err := c.spool.add(strings.NewReader(text))
		require.NoError(t, err)
		kept.Runs = append(kept.Runs, &observation{Outcome: &verdict.Outcome{}, log: log})
	}
	require.NoError(t, c.ledger.write(t.Context(), "key", kept))

	got, err := c.ledger.read(t.Context(), "key", &c.spool)
	require.NoError(t, err)
	for i := range logs {
		assert.Equal(t, kept.Runs[i].log.sha256, got.Runs[i].log.sha256)
	}
	long := got.Runs[0]
	assert.Equal(t, logs[1], got.Runs[1].Outcome.Log)
	assert.Equal(t, logs[0], long.Outcome.ReadLog())
	assert.Equal(t, ending(logs[0]), ending(long.Outcome.Log))

	whole, err := blob.Read(t.Context(), store, "key")
	require.NoError(t, err)
	require.NoError(t, blob.Write(t.Context(), store, "key", whole[:len(whole)-1]))
	_, err = c.ledger.read(t.Context(), "key", &c.spool)
	require.ErrorIs(t, err, errDamaged)

	require.NoError(t, os.Remove(long.log.path))
	long.Outcome.ReadLog()
	_, err = c.finish(proof.Evidence{}, nil)
	require.ErrorIs(t, err, os.ErrNotExist, "a verdict must not rest on a log that was lost")
}
