package app

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/egress"
)

// profiles returns the operator's profiles, and the secrets that it read for them.
func profiles(cfg *config.Config, log *slog.Logger) (map[string]*job.Profile, []string, error) {
	all, secrets := map[string]*job.Profile{}, &secretReader{}
	for name, p := range cfg.AllProfiles() {
		var err error
		if all[name], err = profile(cfg, name, p, secrets, log); err != nil {
			if len(cfg.Profiles) > 0 {
				err = fmt.Errorf("the profile %s: %w", name, err)
			}
			return nil, nil, err
		}
	}
	return all, secrets.values, nil
}

func profile(cfg *config.Config, name string, p config.Profile, secrets *secretReader, log *slog.Logger) (_ *job.Profile, err error) {
	has := func(capability string) bool { return slices.Contains(p.Capabilities, capability) }
	profile := &job.Profile{
		Name: name, Repositories: p.Repositories, Engine: p.Engine, Instructions: string(p.Instructions),
		Capabilities: job.Capabilities{
			Shell: has(config.CapabilityShell), Browser: has(config.CapabilityBrowser),
			Database: has(config.CapabilityDatabase), Memory: has(config.CapabilityMemory),
		},
		Limits: limits(cfg.LimitsOf(p)), Sandbox: needs(cfg, name, p), Credentials: map[string]job.Credential{},
	}
	profile.Workspace = manifest(p.Workspace)
	profile.Limits.ReplyTokens = int64(p.Model.MaxOutputTokens)

	if cfg.Gates.AllowAgent {
		if profile.Gateway, err = gateway(p.Model, secrets, log); err != nil {
			return nil, err
		}
	}

	if profile.Egress, err = profileEgress(p.Egress); err != nil {
		return nil, err
	}

	for variable, source := range p.Credentials {
		if profile.Credentials[variable], err = secrets.read(source); err != nil {
			return nil, fmt.Errorf("the credential for %s: %w", variable, err)
		}
	}
	return profile, nil
}

func profileEgress(e *config.ProfileEgress) (*egress.Declaration, error) {
	switch {
	case e == nil:
		return nil, nil
	case e.Mode != config.EgressAllowlist:
		return &egress.Declaration{Mode: egress.Mode(e.Mode)}, nil
	}
	reach, err := egress.Allow(slices.Concat(e.Presets, e.Hosts)...)
	return &reach, err
}

// secretReader reads the credentials that are in variables and files, and keeps their values for the redactor.
type secretReader struct{ values []string }

func (s *secretReader) read(source config.Source) (job.Credential, error) {
	value, err := source.Read()
	s.values = append(s.values, value)
	return job.Credential{Value: value}, err
}
