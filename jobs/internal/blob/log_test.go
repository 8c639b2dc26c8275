package blob

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func newDisk(t *testing.T) *Disk {
	t.Helper()
	disk, err := OpenDisk(t.TempDir())
	require.NoError(t, err)
	return disk
}

func TestALogIsReadableWhileItIsWrittenAndGoesOnAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, ctx := newDisk(t), t.Context()
		log, err := AppendLog(ctx, disk, "log")
		require.NoError(t, err)
		_, _ = io.WriteString(log, "first\n")
		time.Sleep(logFlushDelay)
		synctest.Wait()

		var seen strings.Builder
		chunks, err := CopyLog(ctx, disk, "log", 0, &seen)
		require.NoError(t, err)
		require.Equal(t, "first\n", seen.String())

		log, err = AppendLog(ctx, disk, "log")
		require.NoError(t, err)
		_, _ = io.WriteString(log, "second\n")
		require.NoError(t, log.Close())

		_, err = CopyLog(ctx, disk, "log", chunks, &seen)
		require.NoError(t, err)
		require.Equal(t, "first\nsecond\n", seen.String())
	})
}
