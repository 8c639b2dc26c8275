package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDockerIsTheDefaultOnMacOS(t *testing.T) {
	assert.Equal(t, BackendDocker, defaultSandbox("darwin").Backend)
	assert.Equal(t, BackendBwrap, defaultSandbox("linux").Backend)
}
