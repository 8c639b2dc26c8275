package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/vault"
	"github.com/errand-bot/errand/jobs/job"
)

// credential returns a credential's present value, which the redactor then knows. One that cannot be had is a stop.
func (r *run) credential(ctx context.Context, c job.Credential) (string, error) {
	if !c.IsNamed() {
		r.Redactor.Add(c.Value)
		return c.Value, nil
	}
	value, err := r.Vault.Value(ctx, c.Name)
	if unusable, ok := errors.AsType[*vault.Error](err); ok {
		return "", &job.Stop{Reason: job.NoCredential, Detail: unusable.Error()}
	}
	return value, err
}

// checkModelKey stops a job, before a sandbox is made for it, whose model's key has been removed or never added.
func (r *run) checkModelKey(ctx context.Context) error {
	if r.Gateway == nil || !r.profile().ModelKey.IsNamed() {
		return nil
	}
	_, err := r.credential(ctx, r.profile().ModelKey)
	return err
}

// grantSecrets gives a job's sandboxes the present values of the credentials that may enter them.
func (r *run) grantSecrets(ctx context.Context, config *bench.Config) error {
	// They were granted to the repository's code, not to a stranger's.
	if r.Job.Work[0].Fork {
		return nil
	}
	config.Secrets = map[string]string{}
	for name, secret := range r.Secrets {
		value, err := r.credential(ctx, secret)
		if _, missing := errors.AsType[*job.Stop](err); missing {
			continue // only a command that requires it is refused
		} else if err != nil {
			return err
		}
		config.Secrets[name] = value
	}
	if r.Job.Kind == job.CheckOnly || r.Job.PushBegun {
		return nil
	}
	granted := r.profile().Credentials
	for _, variable := range slices.Sorted(maps.Keys(granted)) {
		value, err := r.credential(ctx, granted[variable])
		if err != nil {
			return err
		}
		label := variable
		if granted[variable].IsNamed() {
			label = fmt.Sprintf("%s (%s)", variable, granted[variable].Name)
		}
		config.AgentSecrets = append(config.AgentSecrets, bench.AgentSecret{Variable: variable, Value: value, Label: label})
	}
	return nil
}
