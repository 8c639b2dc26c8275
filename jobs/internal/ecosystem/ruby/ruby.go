// Package ruby is the ecosystem of Ruby. Errand knows its files and its tools, and detects no commands for it.
package ruby

import (
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "ruby",

	Languages: []source.Language{
		{Extensions: "rb rake", Interpreters: "ruby", WordLine: source.Hash, Blocks: []source.Span{{Open: "=begin", Close: "=end"}}},
	},
	Source: ecosystem.Source{Frameworks: []string{`^\s*require ['"](?:minitest|rspec|test/unit)`}},

	Manifests:       []string{"Gemfile"},
	DependencyFiles: []string{"**/Gemfile{,.lock}"},

	Calls: ecosystem.Calls{Interpreters: []string{"ruby"}, TaskFiles: map[string][]string{"rake": {"Rakefile"}}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{Hidden: []string{"etc/gemrc"}, ProjectMarks: []string{"Gemfile"}},

	Programs:      map[string]string{"ruby": "", "bundle": "ruby"},
	Shims:         []string{"*/shims/ruby"},
	OutputFolders: map[string][]string{"coverage": {"Gemfile"}},
}
