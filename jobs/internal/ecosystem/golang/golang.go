// Package golang is the ecosystem of Go: modules, and go test.
//
// The glob for *_test.go is one that several languages share, and stands in package other.
package golang

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:      "go",
	Languages: languages,
	Dialects:  dialects,
	Source:    sourceRules,
	Detect:    detect,
	CI:        workflows,
	Registry:  registry,

	WorkspaceFiles:  []string{"go.work"},
	Manifests:       []string{"go.mod"},
	DependencyFiles: []string{"**/go.{mod,sum,work,work.sum}", "vendor"},

	Calls: ecosystem.Calls{
		Tests:        []string{`go(?: run)? test`},
		OwnTestsOnly: regexp.MustCompile(`^(?:\S*/)?go test\b`),
		InScript:     regexp.MustCompile(`\bgo test\b|gotestsum`),
		RunVerbs:     map[string]string{"go": "run"},
	},
	Runner: ecosystem.Runner{
		IsCall: isTest, AskForResults: askForResults, Narrow: narrow, OnlySuites: onlyPackages, Resume: resume, BaseFirst: true,
		MeasureAlso: measureAlso,
	},
	Reporter:        ecosystem.Reporter{Shims: map[string]string{"go": shim}},
	TestFormats:     []ecosystem.TestFormat{{Name: TestFormat, Read: ReadTests, Recognisable: true, Sign: "=== RUN"}},
	CoverageFormats: []ecosystem.CoverageFormat{{Name: coverageFormat, Read: ReadCoverage}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		Prefix: sandbox.Installation{
			Marks: []string{"src/runtime", "pkg/tool"}, Parts: []string{"pkg", "src", "api", "misc", "VERSION", "go.env"},
		},
		ProjectMarks: []string{"go.mod"},
	},

	Programs: map[string]string{"go": ""},
	Version:  []string{"go", "version"},
	// Without a count, go test may answer from its cache. The repository's own flags come later and win.
	Flags: map[string]string{"GOFLAGS": "-count=1"},

	DownloadCaches: []string{"go/pkg/mod"},
	BuildCaches:    []string{buildCache},
	CacheFilters:   map[string]string{buildCache: expireTestResults},
	CompilerCaches: map[string]ecosystem.CompilerCache{buildCache: {Extension: ".go", SeesAllFiles: includesNothing}},
	Scratch:        []string{".config/go/telemetry"},
}

// TestFormat is the output of go test, with -json or -v.
const TestFormat policy.Format = "go-test"

const coverageFormat policy.CoverageFormat = "go-cover"

const (
	buildCache = ".cache/go-build"
	// expireTestResults does what go clean -testcache does. Where it cannot, the cache is left out.
	expireTestResults = `echo "$(date +%s)999999999" >"$1/testexpire.txt" && echo "$1"`
	// includesNothing fails if there is cgo, SWIG or assembly that may use files outside its package's folder, of which
	// the build cache knows nothing.
	includesNothing = `git grep -qE '^[[:space:]]*(import[[:space:](]*)?"C"' -- '*.go'
[ $? = 1 ] || exit 1
git grep -qE '^[[:space:]]*(#[[:space:]]*include.*"[^"]*/|%module)' -- '*.s' '*.swig' '*.swigcxx'
[ $? = 1 ]`
)
