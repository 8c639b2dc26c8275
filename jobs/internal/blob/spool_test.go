package blob

import (
	"io"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheLinesOfALogWhoseWriterDiedAreStoredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, ctx, spool := newDisk(t), t.Context(), filepath.Join(t.TempDir(), "job", "log")
		recovered := func() string {
			require.NoError(t, RecoverLog(ctx, disk, "log", spool))
			return storedLog(t, disk)
		}
		require.Empty(t, recovered())

		log, err := AppendLog(ctx, disk, "log")
		require.NoError(t, err)
		require.NoError(t, log.Spool(spool))
		defer log.spool.Close()
		_, _ = io.WriteString(log, "first\n")
		time.Sleep(logFlushDelay)
		synctest.Wait()
		require.Equal(t, "first\n", recovered())

		_, _ = io.WriteString(log, "second\n")
		_, _ = io.WriteString(log, "third")
		log.timer.Stop()
		require.Equal(t, "first\nsecond\nthird\n", recovered())
		require.Equal(t, "first\nsecond\nthird\n", recovered())
	})
}
