package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASandboxWithANetworkAndNothingToProbeIsNotSealed(t *testing.T) {
	box := openRogue(t, nil)
	box.traits.Egress = EveryEgressMode()

	err := box.CheckSealed(t.Context())

	assert.Equal(t, CodeEgress, CodeOf(err))
	assert.ErrorContains(t, err, "names no address")
}
