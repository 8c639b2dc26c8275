//go:build !linux

package unconfined

import "github.com/errand-bot/errand/sandbox"

// New fails: the guest needs Linux.
func New(Config) (sandbox.Backend, error) {
	return nil, sandbox.Errorf(sandbox.CodeUnavailable, "start", "the unconfined backend needs Linux; use docker here")
}
