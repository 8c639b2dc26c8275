//go:build slow

// Package proof tests the verdicts, the gates and what may leave the server, from end to end.
package proof

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
