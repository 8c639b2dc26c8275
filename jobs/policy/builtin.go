package policy

import (
	"slices"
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
	step := func(verb string, stream Stream, files []string, output ...string) Step {
		call := []string{"bicep", verb, onePath}
		return Step{
			Name: verb, Files: files, Stream: stream,
			Run: slices.Concat(call, []string{"--diagnostics-format", "sarif"}, output), Plain: slices.Concat(call, output),
		}
	}
	return Command{
		Name: bicepValidate,
		Use:  bicepValidate,
		Steps: []Step{
			step("build", Stderr, []string{templates}, "--outfile", "/dev/null"),
			step("build-params", Stderr, []string{parameters}, "--outfile", "/dev/null"),
			step("lint", Stdout, []string{templates, parameters}),
		},
		// conda-forge's build lacks that library, and crashes when it is asked for SARIF.
		PlainWhen: "Could not load file or assembly 'Sarif,",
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
