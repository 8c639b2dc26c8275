// Package ruby is the ecosystem of Ruby. Errand knows its files and its tools, and detects no commands for it.
package ruby

import "github.com/errand-bot/errand/jobs/internal/ecosystem"

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "ruby",

	Programs:      map[string]string{"ruby": "", "bundle": "ruby"},
	OutputFolders: map[string][]string{"coverage": {"Gemfile"}},
}
