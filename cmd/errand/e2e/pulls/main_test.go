//go:build slow

// Package pulls tests what happens after a pull request is opened, automations, polling, and GitHub's ways of failing.
package pulls

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
