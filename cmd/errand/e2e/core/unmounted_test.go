//go:build slow

package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The repository has no settings here, so its commands are also detected.
func TestTheSameJourneyWithNothingMounted(t *testing.T) {
	t.Parallel()
	mounts := journey(t, "sandbox: {mounts: false}", "")
	assert.Contains(t, mounts, " /proc ")
	assert.NotContains(t, mounts, "/data/workspaces")
	assert.NotContains(t, mounts, "/data/mirrors")
}
