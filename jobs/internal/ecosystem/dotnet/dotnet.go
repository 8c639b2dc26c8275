// Package dotnet is the ecosystem of .NET: NuGet, and dotnet test with its reports in TRX.
package dotnet

import (
	_ "embed"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed shim.sh
var shim string

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "dotnet",
	Detect:   detect,
	CI:       workflows,
	Registry: registry,

	Languages: []source.Language{
		source.LikeC("cs", source.TripleQuotes...),
		{Extensions: "fs fsx", Line: source.Slashes, Blocks: []source.Span{{Open: "(*", Close: "*)"}}, Long: source.TripleQuotes, Indented: true},
		{Extensions: "vb", Line: []string{"'"}},
	},
	Dialects: dialects,
	Source:   ecosystem.Source{Compiled: true, Frameworks: []string{`^\s*using (?:Xunit|NUnit|Microsoft\.VisualStudio\.TestTools)`}},

	DependencyFiles: []string{"**/{Directory.Packages.props,packages.lock.json,packages.config}"},

	RunnerFiles: []string{"**/*.runsettings", "**/xunit.runner.json"},
	RunnerText: map[string]*regexp.Regexp{
		"**/*.{csproj,fsproj,vbproj,props,targets}": regexp.MustCompile(`<(?:IsTestProject|VSTest\w+|RunSettingsFilePath)\b[^<]*`),
	},

	Calls: ecosystem.Calls{
		Tests: []string{`dotnet test`}, OwnTestsOnly: regexp.MustCompile(`^(?:\S*/)?dotnet `), InScript: regexp.MustCompile(`\bdotnet `),
	},
	Reporter: ecosystem.Reporter{Shims: map[string]string{"dotnet": shim}},
	TestFormats: []ecosystem.TestFormat{{
		Name: "trx", Read: readTRX, File: ecosystem.ReportFile{Extensions: []string{".trx"}, Content: regexp.MustCompile(`<TestRun\b`)},
	}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{Flat: sandbox.Installation{
		Marks: []string{"dotnet"}, Parts: []string{"host", "sdk", "sdk-manifests", "shared", "packs", "templates", "metadata"},
	}},

	Programs: map[string]string{"dotnet": ""},
	Version:  []string{"dotnet", "--version"},
	// Each of these would try the network, or leave a process behind.
	Env: map[string]string{
		"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1", "DOTNET_NOLOGO": "1",
		"NUGET_CERT_REVOCATION_MODE": "offline", "MSBUILDDISABLENODEREUSE": "1",
	},

	Byproducts:   []string{"TestResults/"},
	BuildCaches:  []string{".nuget/packages"},
	CacheFilters: map[string]string{".nuget/packages": fetchedByNuGet},
}

// fetchedByNuGet leaves out the packages of a feed that is a folder, which the project may have filled.
const fetchedByNuGet = `find "$1" -name .nupkg.metadata -exec grep -l '"source": *"http' {} + | sed 's|/[^/]*$||'`
