//go:build slow

// Package asking tests, from end to end, how people ask for work on GitHub and how a job waits for them.
package asking

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
