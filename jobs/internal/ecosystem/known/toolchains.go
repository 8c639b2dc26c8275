package known

import (
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

// Toolchains are all that Errand can fetch for a command.
var Toolchains = list(func(e *ecosystem.Ecosystem) []*ecosystem.Toolchain { return e.Toolchains })

// ToolchainOf returns the toolchain that provides a program, or nil.
func ToolchainOf(program string) *ecosystem.Toolchain {
	for _, t := range Toolchains {
		if slices.Contains(t.Programs, program) {
			return t
		}
	}
	return nil
}

func toolchainNames() (names []string) {
	for _, t := range Toolchains {
		names = append(names, t.Name)
	}
	return names
}

func completeToolchains(tree fs.FS, dirs []string, wanted []policy.Toolchain) ([]policy.Toolchain, error) {
	return ecosystem.CompleteToolchains(Toolchains, tree, dirs, wanted)
}
