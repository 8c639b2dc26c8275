package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryIsReleasedOnceAfterEachSpellOfWork(t *testing.T) {
	var (
		w        watch
		total    uint64
		released []int
	)
	for tick, allocated := range []uint64{workBytes, 1, 1, restBytes, 1, workBytes, restBytes, 1, 1} {
		total += allocated
		if w.cameToRest(total) {
			released = append(released, tick)
		}
	}
	assert.Equal(t, []int{1, 7}, released)
}
