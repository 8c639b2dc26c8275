package blob

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"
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

func TestAFailedWriteLeavesTheOldBlob(t *testing.T) {
	disk := newDisk(t)
	require.NoError(t, Write(t.Context(), disk, "a/b", []byte("old")))

	broken := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("cut")))
	require.ErrorContains(t, disk.Put(t.Context(), "a/b", broken), "cut")

	content, err := Read(t.Context(), disk, "a/b")
	require.NoError(t, err)
	require.Equal(t, "old", string(content))
}

func TestKeysStayInsideTheStore(t *testing.T) {
	disk := newDisk(t)
	for _, key := range []string{"", ".", "../x", "/x", "a/../../x", ".partial/x"} {
		require.ErrorContains(t, Write(t.Context(), disk, key, nil), "is not a blob key", key)
	}
}

func TestAFolderIsReplacedWhole(t *testing.T) {
	disk, ctx := newDisk(t), t.Context()
	require.NoError(t, Write(ctx, disk, "proof-two/kept", []byte("x")))
	require.NoError(t, WriteFolder(ctx, disk, "proof", map[string][]byte{"stale": []byte("1")}))

	files := map[string][]byte{"proof.md": []byte("2"), "logs/test.log": []byte("3")}
	require.NoError(t, WriteFolder(ctx, disk, "proof", files))

	got, err := ReadFolder(ctx, disk, "proof")
	require.NoError(t, err)
	require.Equal(t, files, got)
	_, err = Read(ctx, disk, "proof/stale")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Read(ctx, disk, "proof-two/kept")
	require.NoError(t, err)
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
