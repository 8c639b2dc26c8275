package workspace

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALongReportWaitsOnDiskOrElseInMemory(t *testing.T) {
	stream := make([]byte, 3*spillBytes+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(stream)
	for _, noDisk := range []bool{false, true} {
		r := reportBuffer{room: int64(len(stream)), noDisk: noDisk}
		for piece := range slices.Chunk(stream, 30_000) {
			_, _ = r.Write(piece)
		}
		require.Equal(t, noDisk, len(r.data) > spillBytes)
		got, err := r.bytes()
		require.NoError(t, err)
		require.True(t, bytes.Equal(stream, got))

		_, _ = r.Write([]byte("x"))
		got, _ = r.bytes()
		require.True(t, r.over)
		require.Empty(t, got)
	}
}
