package policy

import (
	"fmt"
	"io/fs"
)

// Ecosystems is all that this package is told of languages. jobs.Ecosystems gives those that Errand knows.
type Ecosystems struct {
	// Detect infers a recipe from a repository's files.
	Detect func(tree fs.FS) (Recipe, error)
	// Toolchains adds to the wanted ones those that are pinned in some folders. ToolchainNames are all that there are.
	Toolchains     func(tree fs.FS, dirs []string, wanted []Toolchain) ([]Toolchain, error)
	ToolchainNames []string
	// TestFiles are the globs for a repository that names none.
	TestFiles []string
	// Formats and CoverageFormats are those that a command may name, beside the ones that this package has.
	Formats         []Format
	CoverageFormats []CoverageFormat
	// Builtins are the entries that "use" can name. There is at least one.
	Builtins []Command
	// Presets are the names of the registries that egress can list.
	Presets []string
}

// Recipe is how a repository is set up and checked, as far as its files show.
type Recipe struct {
	Toolchains []Toolchain
	// LinterSetup follows Setup. Like Services, it is wanted only where these Commands are.
	Setup, LinterSetup []Command
	Services           []Service
	Commands           []Command
}

// BuiltinHosts are the hosts that are fixed in built-in entries, for an operator who grants them.
func (e Ecosystems) BuiltinHosts() []string {
	var hosts []string
	for _, c := range e.Builtins {
		hosts = append(hosts, c.Egress.Hosts...)
	}
	return hosts
}

func (e Ecosystems) builtinNames() (names []string) {
	for _, c := range e.Builtins {
		names = append(names, c.Use)
	}
	return names
}

// detect fills in, inside the ceiling, the set-up and the commands that a policy leaves out, and what they need.
func (e Ecosystems) detect(p *Policy, tree fs.FS, ceiling Ceiling) error {
	if p.Setup != nil && p.Commands != nil {
		return nil
	}
	r, err := e.Detect(tree)
	if err != nil {
		return fmt.Errorf("detect the repository's commands: %w", err)
	}
	for _, list := range [][]Command{r.Setup, r.LinterSetup, r.Commands} {
		for i := range list {
			fitDetected(&list[i], ceiling)
		}
	}
	if p.Commands == nil {
		p.Commands = r.Commands
		r.Setup = append(r.Setup, r.LinterSetup...)
		if p.Services == nil {
			p.Services = r.Services
		}
	}
	if p.Setup == nil {
		p.Setup = r.Setup
		numberSetup(p.Setup)
	}
	// The first word on each counts, which is the file's.
	p.Toolchains = append(p.Toolchains, r.Toolchains...)
	return nil
}

// fitDetected narrows a command to the ceiling. Nobody asked for more, so that is no error.
func fitDetected(c *Command, ceiling Ceiling) {
	c.Detected = true
	if c.Timeout == 0 || c.Timeout > ceiling.CommandTimeout {
		c.Timeout = ceiling.CommandTimeout
	}
	if c.Egress.IsClosed() || len(c.Egress.Beyond(ceiling.Egress)) > 0 {
		c.Egress = closed()
	}
}
