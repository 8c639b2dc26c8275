//go:build slow

// Package engines runs real agent programs, from the pinned installations in .tools, against the scripted model. Each
// is in a sandbox with a new home, a placeholder key and no network.
package engines

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
