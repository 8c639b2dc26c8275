// Package golang is the ecosystem of Go: modules, and go test.
//
// The glob for *_test.go is one that several languages share, and stands in package other.
package golang

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "go",
	Detect:   detect,
	Registry: egress.Go,

	Programs: map[string]string{"go": ""},
	Version:  []string{"go", "version"},

	DownloadCaches: []string{"go/pkg/mod"},
	BuildCaches:    []string{BuildCache},
	Scratch:        []string{".config/go/telemetry"},
}

// BuildCache is the folder under home in which Go keeps what it has compiled.
const BuildCache = ".cache/go-build"
