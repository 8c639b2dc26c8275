package policy

import (
	"fmt"
	"io/fs"
)

// Ecosystems is all that this package is told of languages. jobs.Ecosystems gives those that Errand knows.
type Ecosystems struct {
	// Detect infers set-up and commands from a repository's files.
	Detect func(tree fs.FS) (setup, commands []Command, err error)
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

// detect returns the set-up and commands that a tree's files call for, inside the ceiling.
func (e Ecosystems) detect(tree fs.FS, ceiling Ceiling) (setup, commands []Command, err error) {
	setup, commands, err = e.Detect(tree)
	if err != nil {
		return nil, nil, fmt.Errorf("detect the repository's commands: %w", err)
	}
	numberSetup(setup)
	for _, list := range [][]Command{setup, commands} {
		for i := range list {
			fitDetected(&list[i], ceiling)
		}
	}
	return setup, commands, nil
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
