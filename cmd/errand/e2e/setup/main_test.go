//go:build slow

// Package setup tests `errand setup`, `errand doctor` and `errand config` from end to end.
package setup

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
