// Package blobtest holds the suite that every store of blobs must pass.
package blobtest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
)

// largeBytes is more than one part of a multipart upload.
const largeBytes = 20 << 20

// Run gives each test an empty store from open.
func Run(t *testing.T, open func(*testing.T) blob.Inventory) {
	for name, test := range map[string]func(*testing.T, blob.Inventory){
		"blobs of any size and name come back": testRoundTrip,
		"a missing blob":                       testMissing,
		"a failed write leaves the old blob":   testFailedWrite,
		"keys stay inside the store":           testKeys,
		"a folder is replaced whole":           testFolder,
		"two writers of a log lose no line":    testLog,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func testRoundTrip(t *testing.T, s blob.Inventory) {
	ctx, large := t.Context(), make([]byte, largeBytes)
	_, _ = rand.Read(large)
	blobs := map[string][]byte{"a/empty": {}, "a/large": large, "a/b/ü +%20?#&<.log": []byte("odd"), "a/b.json": []byte("{}")}
	for key, content := range blobs {
		// A reader that is nothing more, as a pipe is.
		require.NoError(t, s.Put(ctx, key, struct{ io.Reader }{bytes.NewReader(content)}))
	}
	keys, err := s.List(ctx, "a")
	require.NoError(t, err)
	require.Equal(t, []string{"a/b.json", "a/b/ü +%20?#&<.log", "a/empty", "a/large"}, keys)
	entries, err := s.Entries(ctx, "")
	require.NoError(t, err)
	require.Len(t, entries, len(blobs))
	for _, entry := range entries {
		content, err := blob.Read(ctx, s, entry.Key)
		require.NoError(t, err)
		require.True(t, bytes.Equal(blobs[entry.Key], content), entry.Key)
		require.EqualValues(t, len(content), entry.Size)
		written, err := s.Written(ctx, entry.Key)
		require.NoError(t, err)
		require.WithinDuration(t, time.Now(), written, 10*time.Minute)
	}
}

func testMissing(t *testing.T, s blob.Inventory) {
	ctx := t.Context()
	require.NoError(t, blob.Write(ctx, s, "a/gone", []byte("x")))
	require.NoError(t, s.Delete(ctx, "a/gone"))
	require.NoError(t, s.Delete(ctx, "a/gone"))
	_, err := s.Open(ctx, "a/gone")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = s.Written(ctx, "a/gone")
	require.ErrorIs(t, err, fs.ErrNotExist)
	for _, prefix := range []string{"a", "never"} {
		keys, err := s.List(ctx, prefix)
		require.NoError(t, err)
		require.Empty(t, keys)
	}
}

func testFailedWrite(t *testing.T, s blob.Inventory) {
	require.NoError(t, blob.Write(t.Context(), s, "a/b", []byte("old")))
	for _, size := range []int{0, 4, largeBytes} {
		cut := errors.New("cut")
		err := s.Put(t.Context(), "a/b", io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(cut)))
		require.ErrorIs(t, err, cut)
		require.NotErrorIs(t, err, blob.ErrUnavailable)
		content, err := blob.Read(t.Context(), s, "a/b")
		require.NoError(t, err)
		require.True(t, string(content) == "old", "after %d bytes", size)
	}
}

func testKeys(t *testing.T, s blob.Inventory) {
	for _, key := range []string{"", ".", "../x", "/x", "a/../../x", ".partial/x"} {
		_, opened := s.Open(t.Context(), key)
		_, listed := s.List(t.Context(), key)
		for _, err := range []error{blob.Write(t.Context(), s, key, nil), s.Delete(t.Context(), key), opened, listed} {
			require.ErrorContains(t, err, "is not a blob key", key)
		}
	}
}

func testFolder(t *testing.T, s blob.Inventory) {
	ctx := t.Context()
	require.NoError(t, blob.Write(ctx, s, "proof-two/kept", []byte("x")))
	require.NoError(t, blob.Write(ctx, s, "proof/stale", []byte("1")))

	files := map[string][]byte{"proof.md": []byte("2"), "logs/test.log": []byte("3")}
	for name, content := range files {
		require.NoError(t, blob.Write(ctx, s, "source/"+name, content))
	}
	source, err := blob.OpenFolder(ctx, s, "source")
	require.NoError(t, err)
	require.NoError(t, blob.PutFolder(ctx, s, "proof", source))

	got, err := blob.ReadFolder(ctx, s, "proof")
	require.NoError(t, err)
	require.Equal(t, files, got)
	_, err = blob.Read(ctx, s, "proof-two/kept")
	require.NoError(t, err)
}

func testLog(t *testing.T, s blob.Inventory) {
	stalled, err := blob.AppendLog(t.Context(), s, "log")
	require.NoError(t, err)
	successor, err := blob.AppendLog(t.Context(), s, "log")
	require.NoError(t, err)
	_, _ = io.WriteString(successor, "successor\n")
	require.NoError(t, successor.Close())
	_, _ = io.WriteString(stalled, "stalled\n")
	require.NoError(t, stalled.Close())

	chunks, err := blob.ReadFolder(t.Context(), s, "log")
	require.NoError(t, err)
	require.ElementsMatch(t, [][]byte{[]byte("successor\n"), []byte("stalled\n")}, slices.Collect(maps.Values(chunks)))
}
