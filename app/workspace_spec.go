package app

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

func workspaceSpec(w config.Workspace) settings.WorkspaceSpec {
	m := settings.WorkspaceSpec{SharedWith: w.SharedWith, Described: map[string]string{}}
	m.Spec.Root = w.Root
	m.Spec.Accounts = sandbox.Accounts{Users: w.Users, RunAs: w.RunAs}
	for _, name := range slices.Sorted(maps.Keys(w.Groups)) {
		m.Spec.Accounts.Groups = append(m.Spec.Accounts.Groups, sandbox.Group{Name: name, Members: w.Groups[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		m.Spec.Env = append(m.Spec.Env, name+"="+w.Env[name])
	}
	for _, grant := range w.Grants {
		m.Spec.Grants = append(m.Spec.Grants, sandbox.Grant{HostPath: grant.HostPath, GuestPath: grant.Path, ReadOnly: !grant.Writable})
		m.Described[grant.Path] = grant.Description
	}
	for _, name := range slices.Sorted(maps.Keys(w.Entries)) {
		entry := w.Entries[name]
		entry.Path = path.Join(sandbox.Root, name)
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			entry.Path = path.Join(sandbox.Home, rest)
		}
		m.Entries = append(m.Entries, entry)
	}
	return m
}

// workspaceNeeds returns what a workspace asks of its backend.
func workspaceNeeds(w config.Workspace) []sandbox.Capability {
	m := workspaceSpec(w)
	needed := m.Spec.DeclaredCapabilities()
	if slices.ContainsFunc(m.Entries, func(e settings.Entry) bool { return e.Repository != "" }) {
		needed = append(needed, sandbox.ShowsRepositories)
	}
	if w.Lifetime == config.LifetimeShared {
		needed = append(needed, sandbox.KeepsWorkspaces)
	}
	return needed
}

// CheckWorkspaceSpecs returns what is wrong with a profile's workspace on any backend.
func CheckWorkspaceSpecs(cfg *config.Config) error {
	return eachWorkspaceSpec(cfg, func(_ string, m settings.WorkspaceSpec) error { return m.Spec.CheckDeclared() })
}

// tryWorkspaceSpecs sees that the files which the workspaces copy exist, and that each backend takes the rest.
func tryWorkspaceSpecs(ctx context.Context, cfg *config.Config, router *sandbox.Router) error {
	return eachWorkspaceSpec(cfg, func(name string, m settings.WorkspaceSpec) error {
		for _, entry := range m.Entries {
			if _, err := os.Stat(entry.Local); entry.Local != "" && err != nil {
				return fmt.Errorf("%w; make it, or remove the entry", err)
			}
		}
		if len(m.Spec.DeclaredCapabilities()) == 0 {
			return nil
		}
		return sandbox.Try(ctx, router.For(needs(cfg, name, cfg.Profiles[name])), m.Spec, nil)
	})
}

func eachWorkspaceSpec(cfg *config.Config, check func(profile string, m settings.WorkspaceSpec) error) error {
	for _, name := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		if err := check(name, workspaceSpec(cfg.Profiles[name].Workspace)); err != nil {
			return fmt.Errorf("profiles.%s.workspace: %w", name, err)
		}
	}
	return nil
}
