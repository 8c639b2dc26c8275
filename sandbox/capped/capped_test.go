package capped

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsKeptDoesNotDependOnTheSizeOfTheWrites(t *testing.T) {
	const limit, alphabet = 5, "abcdefghijklmnopqrstuvwxyz"
	for length := range len(alphabet) {
		text := alphabet[:length]
		for size := 1; size <= length; size++ {
			head, tail := Head{Max: limit}, Tail{Max: limit}
			for piece := range slices.Chunk([]byte(text), size) {
				_, err := io.MultiWriter(&head, &tail).Write(piece)
				require.NoError(t, err, "neither may refuse a write, or take a part of it")
				require.Less(t, len(tail.recent), 2*limit)
			}
			require.Equal(t, text[:min(length, limit)], string(head.Bytes()))
			kept, omitted := tail.Bytes()
			require.EqualValues(t, max(0, length-limit), omitted)
			require.Equal(t, text[omitted:], string(kept))
		}
	}
}

func TestZeroValuesKeepEnoughForAnErrorMessage(t *testing.T) {
	var head Head
	var tail Tail
	_, err := io.WriteString(io.MultiWriter(&head, &tail), "\n"+strings.Repeat("a", 3000)+strings.Repeat("z", 3000)+"\n")
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("a", defaultMax-1), head.String())
	assert.Equal(t, strings.Repeat("z", defaultMax-1), tail.String())
}

func TestAWriterFailsOnlyPastItsLimit(t *testing.T) {
	var exact, over bytes.Buffer
	_, err := io.WriteString(Writer(&exact, 3, assert.AnError), "abc")
	require.NoError(t, err)

	w := Writer(&over, 3, assert.AnError)
	_, err = io.WriteString(w, "ab")
	require.NoError(t, err)
	for _, more := range []string{"cd", "e"} {
		_, err = io.WriteString(w, more)
		require.ErrorIs(t, err, assert.AnError)
	}
	assert.Equal(t, "abc", over.String())
}
