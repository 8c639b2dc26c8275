package policy

import (
	"time"

	"github.com/errand-bot/errand/sandbox/egress"
)

const bicepValidate = "bicep_validate"

// BuiltinHosts are the hosts that are fixed in built-in entries, for an operator who grants them.
func BuiltinHosts() []string { return bicepHosts() }

// bicepHosts serve Bicep's public modules and their index.
func bicepHosts() []string {
	return []string{"mcr.microsoft.com", "*.data.mcr.microsoft.com", "aka.ms", "live-data.bicep.azure.com"}
}

// bicepCommand compiles and lints Bicep files without writing anything beside them.
func bicepCommand() Command {
	const templates, parameters = "**/*.bicep", "**/*.bicepparam"
	compile := func(verb string) []string {
		return []string{"bicep", verb, onePath, "--diagnostics-format", "sarif", "--outfile", "/dev/null"}
	}
	lint := []string{"bicep", "lint", onePath, "--diagnostics-format", "sarif"}
	return Command{
		Name: bicepValidate,
		Use:  bicepValidate,
		Steps: []Step{
			{Name: "build", Run: compile("build"), Files: []string{templates}, Stream: Stderr},
			{Name: "build-params", Run: compile("build-params"), Files: []string{parameters}, Stream: Stderr},
			{Name: "lint", Run: lint, Files: []string{templates, parameters}, Stream: Stdout},
		},
		// Without this the program aborts on a machine that has no ICU library.
		Env:             map[string]string{"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
		Timeout:         10 * time.Minute,
		Egress:          egress.Declaration{Mode: egress.Allowlist, Hosts: bicepHosts()},
		When:            []string{templates, parameters, "**/bicepconfig.json"},
		Check:           true,
		Required:        true,
		Report:          FormatSARIF,
		IncompleteRules: []string{"BCP190", "BCP191", "BCP192"}, // a module was not restored
	}
}
