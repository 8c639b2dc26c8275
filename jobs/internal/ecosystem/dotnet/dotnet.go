// Package dotnet is the ecosystem of .NET. Errand knows its files and its tools, and detects no commands for it.
package dotnet

import (
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "dotnet",

	Languages: []source.Language{
		source.LikeC("cs", source.TripleQuotes...),
		{Extensions: "fs fsx", Line: source.Slashes, Blocks: []source.Span{{Open: "(*", Close: "*)"}}, Long: source.TripleQuotes, Indented: true},
		{Extensions: "vb", Line: []string{"'"}},
	},
	Source: ecosystem.Source{Compiled: true, Frameworks: []string{`^\s*using (?:Xunit|NUnit)`}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{Flat: sandbox.Installation{
		Marks: []string{"dotnet"}, Parts: []string{"host", "sdk", "sdk-manifests", "shared", "packs", "templates", "metadata"},
	}},

	Programs:     map[string]string{"dotnet": ""},
	BuildCaches:  []string{".nuget/packages"},
	CacheFilters: map[string]string{".nuget/packages": fetchedByNuGet},
}

// fetchedByNuGet leaves out the packages of a feed that is a folder, which the project may have filled.
const fetchedByNuGet = `find "$1" -name .nupkg.metadata -exec grep -l '"source": *"http' {} + | sed 's|/[^/]*$||'`
