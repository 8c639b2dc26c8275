package dotnet

import (
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var workflows = ecosystem.CI{
	Actions: map[string]ecosystem.Action{"actions/setup-dotnet": {Toolchain: "dotnet", Version: "dotnet-version"}},
	Read:    readCall, Adopt: adopt,
	Variables: regexp.MustCompile(`^(?:DOTNET|NUGET)_\w+$`),
}

func readCall(_ ecosystem.Folder, c script.Call) ecosystem.Reading {
	switch {
	case c.Args[0] != "dotnet" || len(c.Args) < 2:
	case c.Args[1] == "test":
		options, _ := ecosystem.Options(c.Args, map[string]bool{"--framework": true, "-f": true, "--filter": true})
		return ecosystem.Reading{Purpose: ecosystem.Test, Run: options, Partial: c.Dir != "."}
	case c.Args[1] == "format" && slices.Contains(c.Args, "--verify-no-changes"):
		run := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return arg == "--no-restore" })
		return ecosystem.Reading{Purpose: ecosystem.Lint, Name: "format", Run: append(run, "--no-restore")}
	}
	return ecosystem.Reading{}
}

// adopt takes the framework and the filter, by which CI leaves out what cannot run on Linux.
func adopt(_ ecosystem.Folder, p *ecosystem.Project, _, tests []ecosystem.Step) {
	if len(tests) == 1 {
		p.Test.Run = append(p.Test.Run, tests[0].Run...)
		p.Test.From = tests[0].From
	}
}
