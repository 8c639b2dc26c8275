// Package bicep is the ecosystem of Azure's Bicep. It has no tests to run: its check is the built-in entry
// bicep_validate, which compiles and lints each file and reads the findings.
package bicep

import (
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:    "bicep",
	Builtin: &ecosystem.Builtin{Command: validate, DetectedBy: templates, Fallback: plainFallback, ReadScan: readScan},

	Languages: []source.Language{
		{Extensions: "bicep bicepparam", Family: source.Declarative, WordLine: source.Slashes, Blocks: []source.Span{source.StarBlock}},
	},

	Programs:    map[string]string{"bicep": ""},
	BuildCaches: []string{".bicep/br"},
}

const (
	entryName  = "bicep_validate"
	templates  = "**/*.bicep"
	parameters = "**/*.bicepparam"
	formatFlag = "--diagnostics-format"
)

// validate compiles and lints Bicep files without writing anything beside them.
func validate() policy.Command {
	step := func(verb string, stream policy.Stream, files []string, output ...string) policy.Step {
		run := append([]string{"bicep", verb, "{path}", formatFlag, "sarif"}, output...)
		return policy.Step{Name: verb, Files: files, Stream: stream, Run: run}
	}
	// These serve the public modules and their index.
	hosts := []string{"mcr.microsoft.com", "*.data.mcr.microsoft.com", "aka.ms", "live-data.bicep.azure.com"}
	return policy.Command{
		Name: entryName,
		Use:  entryName,
		Steps: []policy.Step{
			step("build", policy.Stderr, []string{templates}, "--outfile", "/dev/null"),
			step("build-params", policy.Stderr, []string{parameters}, "--outfile", "/dev/null"),
			step("lint", policy.Stdout, []string{templates, parameters}),
		},
		// Without this the program aborts on a machine that has no ICU library.
		Env:             map[string]string{"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
		Timeout:         10 * time.Minute,
		Egress:          egress.Declaration{Mode: egress.Allowlist, Hosts: hosts},
		When:            []string{templates, parameters, "**/bicepconfig.json"},
		Check:           true,
		Required:        true,
		Report:          policy.FormatSARIF,
		IncompleteRules: []string{"BCP190", "BCP191", "BCP192"}, // a module was not restored
	}
}
