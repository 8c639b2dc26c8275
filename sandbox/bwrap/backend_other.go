//go:build !linux

package bwrap

import (
	"context"

	"github.com/errand-bot/errand/sandbox"
)

// Backend exists only on Linux.
type Backend struct{ sandbox.Backend }

var errNotLinux = sandbox.Errorf(sandbox.CodeUnavailable, "start",
	"bubblewrap needs Linux: run Errand on a Linux machine or in a Linux virtual machine")

// New fails: bubblewrap needs Linux.
func New(Config) (*Backend, error) { return nil, errNotLinux }

// Check fails: bubblewrap needs Linux.
func (*Backend) Check(context.Context) error { return errNotLinux }
