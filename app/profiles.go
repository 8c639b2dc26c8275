package app

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// profiles returns the operator's profiles.
func profiles(cfg *config.Config, secrets *secretReader, log *slog.Logger) (map[string]*settings.Profile, error) {
	all, defined := map[string]*settings.Profile{}, cfg.AllProfiles()
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		var err error
		if all[name], err = profile(cfg, name, defined[name], secrets, log); err != nil {
			if len(cfg.Profiles) > 0 {
				err = fmt.Errorf("the profile %s: %w", name, err)
			}
			return nil, err
		}
	}
	return all, nil
}

// ProfileRules returns just enough of the settings to say who may use which profile. It reads no secret.
func ProfileRules(cfg *config.Config) settings.Settings {
	rules := settings.Settings{DefaultProfile: cfg.DefaultProfile, PublicProfile: cfg.PublicProfile, Profiles: map[string]*settings.Profile{}}
	for name, p := range cfg.AllProfiles() {
		rules.Profiles[name] = &settings.Profile{Name: name, Repositories: p.Repositories}
	}
	return rules
}

// checkProfileEgress holds what each profile lets the agent reach against the ceiling.
func checkProfileEgress(cfg *config.Config, ceiling egress.Declaration) error {
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		reach, err := profileEgress(cfg.Profiles[name].Egress)
		if err != nil {
			return fmt.Errorf("%s: profiles.%s.egress: %w", cfg.File, name, err)
		}
		if reach != nil && len(reach.Beyond(ceiling)) > 0 {
			return fmt.Errorf("%s: profiles.%s.egress goes beyond the top-level egress, with %s; allow that there too",
				cfg.File, name, strings.Join(reach.Beyond(ceiling), ", "))
		}
	}
	return nil
}

func profile(cfg *config.Config, name string, p config.Profile, secrets *secretReader, log *slog.Logger) (_ *settings.Profile, err error) {
	profile := &settings.Profile{
		Name: name, Repositories: p.Repositories, Engine: p.Engine, Instructions: string(p.Instructions),
		Capabilities: settings.Capabilities{
			Shell: p.Can(config.CapabilityShell), Browser: p.Can(config.CapabilityBrowser),
			Database: p.Can(config.CapabilityDatabase), KeepsNotes: p.Can(config.CapabilityMemory),
		},
		Limits: limits(cfg.LimitsOf(p)), Sandbox: needs(cfg, name, p),
		Workspace: workspaceSpec(p.Workspace),
	}
	profile.Limits.ReplyTokens = int64(p.Model.MaxOutputTokens)

	if cfg.Gates.AllowAgent {
		if profile.Program, err = program(p, secrets); err != nil {
			return nil, err
		}
	}
	if cfg.Gates.AllowAgent && p.Program.Subscription == nil {
		profile.ModelKey.Name = p.Model.APIKeyCredential
		if profile.Gateway, err = gateway(p.Model, secrets, log); err != nil {
			return nil, err
		}
	}

	profile.Reviewer.Enabled = p.Reviewer.Enabled
	if own := p.Reviewer.Model; cfg.Gates.AllowAgent && p.Reviewer.Enabled && own != nil {
		profile.Reviewer.ReplyTokens = int64(own.MaxOutputTokens)
		if profile.Reviewer.Gateway, err = gateway(*own, secrets, log); err != nil {
			return nil, fmt.Errorf("the reviewer's model: %w", err)
		}
	}

	if profile.Egress, err = profileEgress(p.Egress); err != nil {
		return nil, err
	}

	if profile.Credentials, err = secrets.readEach(p.Credentials); err != nil {
		return nil, err
	}
	if profile.MCPServers, err = mcpServers(p, secrets); err != nil {
		return nil, err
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
	reach, err := egress.Allow(e.Hosts...)
	return new(reach.WithPresets(e.Presets...)), err
}
