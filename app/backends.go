package app

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// needs returns what a profile asks of a backend.
func needs(cfg *config.Config, name string, p config.Profile) sandbox.Needs {
	needs := sandbox.Needs{
		Backend: p.Sandbox.Backend, MinIsolation: sandbox.Isolation(p.Sandbox.MinIsolation),
		Egress: sandbox.EgressMode(cfg.Egress.MaxMode), Probed: cfg.Gates.RequireVerifiedEgress, Image: p.Sandbox.Image,
	}
	if _, written := cfg.Profiles[name]; written {
		needs.Profile = name
	}
	if p.Egress != nil && p.Egress.Mode != config.EgressUnrestricted {
		needs.Egress = sandbox.EgressMode(p.Egress.Mode)
	}
	if !cfg.Gates.AllowCreate {
		needs.Capabilities = append(needs.Capabilities, sandbox.KeepsWorkspaces)
	}
	needs.Capabilities = append(needs.Capabilities, workspaceNeeds(p.Workspace)...)
	return needs
}

// allNeeds returns those of every profile, the default one first.
func allNeeds(cfg *config.Config) []sandbox.Needs {
	profiles := cfg.AllProfiles()
	all := []sandbox.Needs{needs(cfg, settings.DefaultProfile, profiles[settings.DefaultProfile])}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if name != settings.DefaultProfile {
			all = append(all, needs(cfg, name, profiles[name]))
		}
	}
	return all
}

// BackendFor returns the default backend, with the named image if it runs images and the settings have that one.
func (s *Sandboxes) BackendFor(image string) sandbox.Backend {
	needs := allNeeds(s.cfg)[0]
	if s.cfg.Sandbox.Images[image] != "" && s.Router.For(needs).Traits().Has(sandbox.Images) {
		needs.Image = image
	}
	return s.Router.For(needs)
}

// BackendOf returns the backend in which a profile's jobs run, and in which its program must be found.
func (s *Sandboxes) BackendOf(profile string) sandbox.Backend {
	return s.Router.For(needs(s.cfg, profile, s.cfg.AllProfiles()[profile]))
}

// openRouter opens the backends that the profiles use, and refuses settings that they cannot honour.
func openRouter(ctx context.Context, cfg *config.Config, dir string, log *slog.Logger) (*sandbox.Router, error) {
	var backends []sandbox.Backend
	all := allNeeds(cfg)
	for _, needs := range all {
		if slices.ContainsFunc(backends, func(b sandbox.Backend) bool { return b.Traits().Name == needs.Backend }) {
			continue
		}
		backend, err := openBackend(ctx, cfg, needs.Backend, dir)
		if err != nil {
			return nil, err
		}
		backends = append(backends, backend)
	}
	router, err := sandbox.NewRouter(sandbox.Isolation(cfg.Sandbox.MinIsolation), backends...)
	if err != nil {
		return nil, err
	}
	for _, needs := range all {
		if err := router.Check(needs); err != nil {
			return nil, err
		}
	}
	for i, backend := range backends {
		err := sandbox.Try(ctx, backend, sandbox.Spec{}, nil)
		// One profile's machine may be switched off without stopping the others' work.
		if failure, ok := errors.AsType[*sandbox.Error](err); ok && failure.Retryable && i > 0 {
			log.Warn("a backend does not answer", "backend", backend.Traits().Name, "error", err)
		} else if err != nil {
			return nil, err
		}
		if backend.Traits().Isolation == sandbox.IsolationNone {
			log.Warn("commands run unconfined: they can read Errand's keys and reach any host")
		}
	}
	return router, tryWorkspaceSpecs(ctx, cfg, router)
}
