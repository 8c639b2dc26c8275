// Package rust is the ecosystem of Rust: Cargo, and cargo test.
package rust

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "rust",
	Detect:   detect,
	Registry: egress.Cargo,

	TestFiles: []string{"**/{tests,*_tests}.rs"},

	Programs: map[string]string{"cargo": "rustc", "rustc": ""},
	Version:  []string{"cargo", "--version"},

	DownloadCaches: []string{".cargo/registry", ".cargo/git"},

	BuildFolders:   map[string]string{"Cargo.toml": "target"},
	OutputFolders:  map[string][]string{"target": {"Cargo.toml"}},
	GeneratedLocks: map[string]string{"Cargo.toml": "Cargo.lock"},
}
