//go:build !linux

package bwrap

import "github.com/errand-bot/errand/sandbox"

// Backend exists only on Linux.
type Backend struct{ sandbox.Backend }

// New fails: bubblewrap needs Linux.
func New(Config) (*Backend, error) {
	return nil, sandbox.Errorf(sandbox.CodeUnavailable, "start",
		"bubblewrap needs Linux: run Errand on a Linux machine or in a Linux virtual machine")
}
