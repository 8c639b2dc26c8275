package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
)

// Credential returns a credential's present value, which the redactor then knows. One that cannot be had is a stop.
func (s *Sandboxes) Credential(ctx context.Context, c settings.Credential) (string, error) {
	if !c.IsNamed() {
		s.run.Redactor.Add(c.Value)
		return c.Value, nil
	}
	value, err := s.provider.Vault.Value(ctx, c.Name)
	if unusable, ok := errors.AsType[*vault.Error](err); ok {
		return "", &job.Stop{Reason: job.NoCredential, Detail: unusable.Error()}
	}
	return value, err
}

// grantSecrets gives a job's sandboxes the present values of the credentials that may enter them.
func (s *Sandboxes) grantSecrets(ctx context.Context, config *workspace.Config) error {
	// They were granted to the repository's code, not to a stranger's.
	if s.run.ForStranger() {
		return nil
	}
	config.Secrets = map[string]string{}
	for name, secret := range s.provider.Secrets {
		value, err := s.Credential(ctx, secret)
		if _, missing := errors.AsType[*job.Stop](err); missing {
			continue // only a command that requires it is refused
		} else if err != nil {
			return err
		}
		config.Secrets[name] = value
	}
	if s.run.Job.Kind.Spec().ChecksOnly || s.run.Job.PushBegun {
		return nil
	}
	granted := s.run.Profile().Credentials
	for _, variable := range slices.Sorted(maps.Keys(granted)) {
		value, err := s.Credential(ctx, granted[variable])
		if err != nil {
			return err
		}
		label := variable
		if granted[variable].IsNamed() {
			label = fmt.Sprintf("%s (%s)", variable, granted[variable].Name)
		}
		config.AgentSecrets = append(config.AgentSecrets, workspace.AgentSecret{Variable: variable, Value: value, Label: label})
	}
	return nil
}
