//go:build slow

// Package interfaces tests the ways into Errand: the command line, the HTTP API, MCP and comments on GitHub.
package interfaces

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
