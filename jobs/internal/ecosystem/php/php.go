// Package php is the ecosystem of PHP. Errand knows its files and its tools, and detects no commands for it.
package php

import (
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "php",

	Languages: []source.Language{
		{Extensions: "php", Interpreters: "php", Line: source.Slashes, WordLine: []string{"# "}, Blocks: []source.Span{source.StarBlock}},
	},
	Source: ecosystem.Source{Frameworks: []string{`^\s*use PHPUnit\\`}},

	Manifests: []string{"composer.json"},

	Calls: ecosystem.Calls{Interpreters: []string{"php"}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{Hidden: []string{"auth.json"}},

	Programs:      map[string]string{"php": ""},
	OutputFolders: map[string][]string{"vendor": {"composer.json"}},
}
