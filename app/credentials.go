package app

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// secretReader gets at the operator's credentials. It reads variables and files at once, and keeps their values for
// the redactor. A named credential is looked up at each use.
type secretReader struct {
	cfg    *config.Config
	values []string
	// service is set once it is open. Without one, as in `errand doctor`, each look-up opens the records.
	service atomic.Pointer[jobs.Service]
}

func (s *secretReader) read(source config.Source) (settings.Credential, error) {
	if source.Credential != "" {
		return settings.Credential{Name: source.Credential}, nil
	}
	value, err := source.Read()
	s.values = append(s.values, value)
	return settings.Credential{Value: value}, err
}

// readEach reads credentials that are keyed by a variable or a header.
func (s *secretReader) readEach(sources map[string]config.Source) (_ map[string]settings.Credential, err error) {
	all := map[string]settings.Credential{}
	for name, source := range sources {
		if all[name], err = s.read(source); err != nil {
			return nil, fmt.Errorf("the credential for %s: %w", name, err)
		}
	}
	return all, nil
}

func (s *secretReader) lookUp(ctx context.Context, name string) (_ string, err error) {
	service := s.service.Load()
	if service == nil {
		service, err = Open(ctx, s.cfg, slog.New(slog.DiscardHandler), Needs{})
		if err != nil {
			return "", err
		}
		defer service.Close()
	}
	return service.CredentialValue(ctx, name)
}

// registries returns what the proxy adds to requests to private registries.
func (s *secretReader) registries() ([]egress.Credential, error) {
	var all []egress.Credential
	for _, registry := range s.cfg.Egress.Registries {
		secret, err := s.read(registry.Source)
		if err != nil {
			return nil, fmt.Errorf("the credential for %s: %w", registry.URL, err)
		}
		if !secret.IsNamed() {
			all = append(all, credential(registry, secret.Value))
			continue
		}
		all = append(all, egress.Credential{URL: registry.URL, Current: func(ctx context.Context) (egress.Credential, error) {
			value, err := s.lookUp(ctx, secret.Name)
			return credential(registry, value), err
		}})
	}
	return all, nil
}

func credential(registry config.Registry, secret string) egress.Credential {
	switch {
	case registry.Raw:
		return egress.Credential{URL: registry.URL, Header: secret}
	case registry.Username != "":
		return egress.Credential{URL: registry.URL, Username: registry.Username, Password: secret}
	}
	return egress.Credential{URL: registry.URL, Token: secret}
}

// ReadSecret returns the present value of a credential, wherever it is kept.
func ReadSecret(ctx context.Context, cfg *config.Config, source config.Source) (string, error) {
	if source.Credential != "" {
		return (&secretReader{cfg: cfg}).lookUp(ctx, source.Credential)
	}
	return source.Read()
}

// learn tells the redactor of secrets that came while the server ran.
func (s *secretReader) learn(secrets ...string) {
	if service := s.service.Load(); service != nil {
		service.Conceal(secrets...)
	}
}

// redact masks nothing until the service is open, which needs a log for that.
func (s *secretReader) redact(text string) string {
	if service := s.service.Load(); service != nil {
		return service.Redact(text)
	}
	return text
}
