package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
)

// Try opens a throwaway sandbox, calls use if it is not nil, and removes the sandbox again.
func Try(ctx context.Context, backend Backend, spec Spec, use func(*Sandbox) error) error {
	spec.Workspace = "check-" + rand.Text()
	box, err := Open(ctx, backend, spec)
	if err != nil {
		_ = backend.Remove(context.WithoutCancel(ctx), spec.Workspace) // it would fail for the same reason
		return err
	}
	if use != nil {
		err = use(box)
	}
	return errors.Join(err, box.Close(), backend.Remove(context.WithoutCancel(ctx), spec.Workspace))
}
