package blob

import (
	"io"
	"maps"
	"slices"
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

func storedLog(t *testing.T, disk *Disk) (text string) {
	chunks, err := ReadFolder(t.Context(), disk, "log")
	require.NoError(t, err)
	for _, name := range slices.Sorted(maps.Keys(chunks)) {
		text += string(chunks[name])
	}
	return text
}

func TestALogIsReadableWhileItIsWrittenAndGoesOnAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, ctx := newDisk(t), t.Context()
		log, err := AppendLog(ctx, disk, "log")
		require.NoError(t, err)
		_, _ = io.WriteString(log, "first\n")
		time.Sleep(logFlushDelay)
		synctest.Wait()

		require.Equal(t, "first\n", storedLog(t, disk))

		log, err = AppendLog(ctx, disk, "log")
		require.NoError(t, err)
		_, _ = io.WriteString(log, "second\n")
		require.NoError(t, log.Close())

		require.Equal(t, "first\nsecond\n", storedLog(t, disk))
	})
}
