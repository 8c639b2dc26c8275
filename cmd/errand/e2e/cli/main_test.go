//go:build slow

// Package cli tests the commands that a person runs in a terminal.
package cli

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
