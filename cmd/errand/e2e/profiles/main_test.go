//go:build slow

// Package profiles tests, from end to end, how a job gets its profile, and what named credentials do.
package profiles

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
