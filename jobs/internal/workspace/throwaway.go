package workspace

import "context"

// OpenThrowaway opens an empty workspace for a model whose files are not the job's work. Its sandbox starts on first
// use, so a model that only reads what it was told costs none.
func (f *Factory) OpenThrowaway(ctx context.Context, spec Spec) (*Agent, error) {
	if err := f.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	return f.newAgent(ctx, spec)
}
