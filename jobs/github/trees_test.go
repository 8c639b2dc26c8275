package github

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestUploadsKeepWithinTheLimitsOfAMinuteAndAnHour(t *testing.T) {
	var p pace
	var made []time.Time
	start := time.Now()
	for now := start; len(made) < 1000; now = now.Add(100 * time.Millisecond) {
		var notBefore time.Time
		if p, notBefore = p.admit(now); notBefore.IsZero() {
			made = append(made, now)
		} else {
			now = notBefore
		}
	}
	for i, at := range made {
		assert.True(t, i < 80 || at.Sub(made[i-80]) >= time.Minute, i)
		assert.True(t, i < 500 || at.Sub(made[i-500]) >= time.Hour, i)
	}
	assert.Less(t, made[999].Sub(start), 3*time.Hour)
	assert.LessOrEqual(t, len(p), 500)
}

func TestNoRequestForATreeIsTooLarge(t *testing.T) {
	half := treeEntry{Content: strings.Repeat("x", maxTreeBytes/2)}
	var sizes []int
	for _, batch := range batches(append([]treeEntry{half, half, half}, make([]treeEntry, maxTreeEntries+5)...)) {
		sizes = append(sizes, len(batch))
	}
	assert.Equal(t, []int{2, maxTreeEntries, 6}, sizes)
	assert.Empty(t, batches(nil))
}
