package known

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// What a changed file is.
var (
	WorkspaceFiles  = list(func(e *ecosystem.Ecosystem) []string { return e.WorkspaceFiles })
	DependencyFiles = list(func(e *ecosystem.Ecosystem) []string { return e.DependencyFiles })
	RunnerFiles     = list(func(e *ecosystem.Ecosystem) []string { return e.RunnerFiles })
	RunnerKeys      = lists(func(e *ecosystem.Ecosystem) map[string][]string { return e.RunnerKeys })
	RunnerText      = table(func(e *ecosystem.Ecosystem) map[string]*regexp.Regexp { return e.RunnerText })
	FailFastFiles   = list(func(e *ecosystem.Ecosystem) []string { return e.FailFastFiles })
	GitHookKeys     = lists(func(e *ecosystem.Ecosystem) map[string][]string { return e.GitHookKeys })
)

// What a command line does. See [ecosystem.Calls].
var (
	EveryMember  = list(func(e *ecosystem.Ecosystem) []string { return e.Calls.EveryMember })
	Interpreters = list(func(e *ecosystem.Ecosystem) []string { return e.Calls.Interpreters })
	TestCalls    = list(func(e *ecosystem.Ecosystem) []string { return e.Calls.Tests })
	Wrappers     = list(func(e *ecosystem.Ecosystem) []string { return e.Calls.Wrappers })
	TaskFiles    = lists(func(e *ecosystem.Ecosystem) map[string][]string { return e.Calls.TaskFiles })
	RunVerbs     = table(func(e *ecosystem.Ecosystem) map[string]string { return e.Calls.RunVerbs })
	Scripts      = list(func(e *ecosystem.Ecosystem) []ecosystem.Scripts { return e.Calls.Scripts })
)

// What toolchains are made of, and what they leave behind.
var (
	Layouts        = list(func(e *ecosystem.Ecosystem) []sandbox.ToolchainLayout { return []sandbox.ToolchainLayout{e.Layout} })
	Programs       = table(func(e *ecosystem.Ecosystem) map[string]string { return e.Programs })
	Env            = table(func(e *ecosystem.Ecosystem) map[string]string { return e.Env })
	Flags          = table(func(e *ecosystem.Ecosystem) map[string]string { return e.Flags })
	Launchers      = list(func(e *ecosystem.Ecosystem) []string { return e.Launchers })
	Shims          = list(func(e *ecosystem.Ecosystem) []string { return e.Shims })
	CacheFilters   = table(func(e *ecosystem.Ecosystem) map[string]string { return e.CacheFilters })
	CompilerCaches = table(func(e *ecosystem.Ecosystem) map[string]ecosystem.CompilerCache { return e.CompilerCaches })
	DownloadCaches = list(func(e *ecosystem.Ecosystem) []string { return e.DownloadCaches })
	BuildCaches    = list(func(e *ecosystem.Ecosystem) []string { return e.BuildCaches })
	Scratch        = list(func(e *ecosystem.Ecosystem) []string { return e.Scratch })
	Byproducts     = list(func(e *ecosystem.Ecosystem) []string { return e.Byproducts })
	BuildFolders   = table(func(e *ecosystem.Ecosystem) map[string]string { return e.BuildFolders })
	OutputFolders  = lists(func(e *ecosystem.Ecosystem) map[string][]string { return e.OutputFolders })
	GeneratedLocks = table(func(e *ecosystem.Ecosystem) map[string]string { return e.GeneratedLocks })
)

// Registries are those of the ecosystems that have one, and Presets their names.
var Registries, Presets = registries()

func registries() (all []egress.Registry, presets []string) {
	for _, e := range Ecosystems {
		if e.Registry != nil {
			all = append(all, *e.Registry)
			presets = append(presets, e.Registry.Preset)
		}
	}
	return slices.Clip(all), slices.Clip(presets)
}

// VersionCall returns the arguments that make one of the Programs print its version. It may be given by a path.
func VersionCall(program string) []string {
	for _, e := range Ecosystems {
		if len(e.Version) > 0 && e.Version[0] == path.Base(program) {
			return append([]string{program}, e.Version[1:]...)
		}
	}
	return []string{program, "--version"}
}

// Builtin returns the built-in entry that a command was made from. It is empty for any other command.
func Builtin(c policy.Command) ecosystem.Builtin {
	for _, e := range Ecosystems {
		if c.Use != "" && e.Builtin != nil && e.Builtin.Command().Use == c.Use {
			return *e.Builtin
		}
	}
	return ecosystem.Builtin{}
}

// none stands for an ecosystem that was not found.
var none ecosystem.Ecosystem

func find(matches func(*ecosystem.Ecosystem) bool) *ecosystem.Ecosystem {
	if i := slices.IndexFunc(Ecosystems, matches); i >= 0 {
		return Ecosystems[i]
	}
	return &none
}

func list[T any](field func(*ecosystem.Ecosystem) []T) []T {
	var all []T
	for _, e := range Ecosystems {
		all = append(all, field(e)...)
	}
	return slices.Clip(all)
}

// table joins maps that have no key in common, as the conformance suite sees to.
func table[K comparable, V any](field func(*ecosystem.Ecosystem) map[K]V) map[K]V {
	all := map[K]V{}
	for _, e := range Ecosystems {
		maps.Copy(all, field(e))
	}
	return all
}

// lists joins the lists that the ecosystems have under each key.
func lists(field func(*ecosystem.Ecosystem) map[string][]string) map[string][]string {
	all := map[string][]string{}
	for _, e := range Ecosystems {
		for key, values := range field(e) {
			all[key] = append(all[key], values...)
		}
	}
	return all
}
