//go:build slow

// Package browser tests the web pages in headless Chromium. With ERRAND_SCREENSHOTS set to a folder, it leaves
// pictures of them there.
package browser

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
