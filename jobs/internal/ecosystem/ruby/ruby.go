// Package ruby is the ecosystem of Ruby: Bundler, RSpec and minitest. Where the registry cannot be reached, the gems
// that the sandbox has stand in, and each run's log says so.
package ruby

import (
	_ "embed"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed reporter.rb
var reporterScript string

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "ruby",
	Detect:   detect,
	CI:       workflows,
	Registry: registry,

	Languages: []source.Language{
		{Extensions: "rb rake", Interpreters: "ruby", WordLine: source.Hash, Blocks: []source.Span{{Open: "=begin", Close: "=end"}}},
	},
	Dialects: dialects,
	Source:   ecosystem.Source{Frameworks: []string{`^\s*require ['"](?:minitest|rspec|test/unit)`}},

	Manifests:       []string{"Gemfile"},
	DependencyFiles: []string{"**/Gemfile{,.lock}", "**/gems.{rb,locked}", "**/*.gemspec"},

	RunnerFiles:   []string{"**/.{rspec,rspec-local,simplecov}", "**/minitest/*_plugin.rb"},
	FailFastFiles: []string{".rspec"},

	Calls: ecosystem.Calls{
		Tests:        []string{`(?:bundle exec )?(?:rspec|(?:rake|rails) (?:test|spec))`},
		InScript:     regexp.MustCompile(`\b(?:bundle|rake|rspec|rails|ruby)\b`),
		Interpreters: []string{"ruby"},
		Wrappers:     []string{"bundle"},
		TaskFiles:    map[string][]string{"rake": {"Rakefile"}},
	},
	Reporter: ecosystem.Reporter{
		Files:  map[string]string{"ruby/errand_reporter.rb": reporterScript},
		Before: `export RUBYOPT="-r$reporters/ruby/errand_reporter.rb ${RUBYOPT:-}"`,
	},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{Hidden: []string{"etc/gemrc"}, ProjectMarks: []string{"Gemfile"}},

	Programs: map[string]string{"ruby": "", "bundle": "ruby"},
	Version:  []string{"ruby", "--version"},
	Shims:    []string{"*/shims/ruby"},

	DownloadCaches: []string{".bundle/gems", ".bundle/cache"},

	GeneratedLocks: map[string]string{"Gemfile": "Gemfile.lock"},
	OutputFolders:  map[string][]string{"coverage": {"Gemfile"}},
}
