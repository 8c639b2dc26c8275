//go:build slow

// Package ops tests the running of a server: pausing, stopping, watching, tidying, keys, backups and the systemd unit.
package ops

import (
	"testing"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
