// Package other holds what belongs to no one ecosystem: the names for tests that several languages share, and the
// little that Errand knows of languages that have no folder yet.
package other

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name: "other",
	CI:   workflows,

	Detect:   detectPerl,
	Reporter: reporter,

	Languages: languages,
	Source: ecosystem.Source{
		Frameworks: []string{
			`^\s*use Test2?::`, `^\s*import XCTest`,
			`["']not ok\b`, // TAP, written by hand
		},
		MustImport: []string{".sh", ".bash"},
	},

	TestFiles: []string{
		"**/*_test.{go,py,rs,rb,exs,dart,lua,zig,clj,php}",
		"**/test_*.{py,rb,lua,pl}",
		"**/*{Test,Tests,IT}.{java,kt,scala,groovy,cs,fs,vb,php,swift,m,cpp}",
		"**/*Spec.{scala,groovy,hs}",
		"**/{*_SUITE,*_tests}.erl",
		"**/*_spec.{rb,lua,cr,sh}",
		"**/spec/**/*.rb",
		"**/*.Tests.ps1",
		"**/{test,test_*,test-*,*_test,*-test,*.test}.{sh,bash}",
	},

	Calls: ecosystem.Calls{
		Tests:    []string{`make(?: run)? test`, `prove`, `bats`},
		Wrappers: strings.Fields("env exec time timeout nice run xvfb-run if then else do !"),
		TaskFiles: map[string][]string{
			"make": {"Makefile", "makefile", "GNUmakefile"},
			"just": {"justfile", "Justfile", ".justfile"},
			"task": {"Taskfile.yml", "Taskfile.yaml"},
		},
	},

	Programs:      map[string]string{"git": "", "make": ""},
	Launchers:     []string{"git", "make"},
	Scratch:       []string{".cache"},
	OutputFolders: map[string][]string{"_build": {"mix.exs", "rebar.config", "dune-project"}, "deps": {"mix.exs"}},
}
