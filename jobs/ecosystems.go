package jobs

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystems returns what loading a repository's policy needs to know of languages.
func Ecosystems() policy.Ecosystems { return known.ForPolicy() }

// Registries returns the registries of the ecosystems, for the egress proxy.
func Registries() []egress.Registry { return known.Registries }

// Presets returns the names by which settings allow those.
func Presets() []string { return known.Presets }

// VersionCall returns a call that succeeds wherever the toolchain behind a preset is installed.
func VersionCall(preset string) []string {
	for _, e := range known.Ecosystems {
		if e.Registry != nil && e.Registry.Preset == preset {
			return e.Version
		}
	}
	return nil
}

// ToolchainLayouts returns how the ecosystems' tools lie on a host, for a backend that shows a sandbox the host's own.
func ToolchainLayouts() []sandbox.ToolchainLayout { return known.Layouts }
