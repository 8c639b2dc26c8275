// Package c is the ecosystem of C and C++: CMake with CTest, Meson, the autotools and a plain Makefile. They have no
// registry, so a project's libraries are those of the sandbox.
//
// Set-up configures and builds, so that each tree is compiled once for all its sandboxes. The test command builds
// again, which finds nothing to do unless the agent has been at work, and reports what does not compile.
package c

import (
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:   string(source.C),
	Detect: detect,
	CI:     workflows,

	Languages: []source.Language{{
		Extensions: "c h cc cpp cxx hh hpp hxx ipp inl m mm cu s", Line: source.Slashes, Blocks: []source.Span{source.StarBlock},
		Long:       []source.Span{{Open: `R"(`, Close: `)"`}},
		Directives: []string{"//go:"}, // such a file may be part of a Go package
	}},
	Dialects: dialects,
	Source:   ecosystem.Source{Frameworks: []string{`#include ?[<"](?:gtest/|catch2/|cmocka|unity\.h|check\.h|CUnit/|doctest)`}},

	TestFiles:   []string{"**/{test,tests,test_*,test-*,*_test,*_tests,*-test,*_unittest,*.test}.{c,cc,cpp,cxx}"},
	RunnerFiles: []string{"**/CTest{Custom,Config}.cmake{,.in}"},

	Calls:    ecosystem.Calls{Tests: []string{`ctest`, `meson test`, `make(?: -\S+)* check`}},
	Runner:   ecosystem.Runner{IsCall: isAutomake, Narrow: narrowAutomake},
	Reporter: reporter,
	TestFormats: []ecosystem.TestFormat{
		{Name: "ctest", Read: readCTest, BothStreams: true, Recognisable: true, Sign: "tests passed"},
		{Name: "automake", Read: readAutomake, BothStreams: true, Recognisable: true, Sign: "# TOTAL:"},
	},

	Toolchains: toolchains,
	Programs:   map[string]string{"cc": "", "cmake": "cc", "ctest": "", "meson": "cc"},
	Launchers:  []string{"cmake"},

	// In its direct mode ccache would miss a new header that hides an old one.
	Env:            map[string]string{"CCACHE_NODIRECT": "1", "CCACHE_MAXSIZE": "800M"},
	DownloadCaches: []string{".cache/ccache"},

	Byproducts:    strings.Fields("*.trs test-suite.log autom4te.cache/ .deps/ .libs/ CMakeFiles/"),
	OutputFolders: map[string][]string{"build": {"CMakeLists.txt", "meson.build"}, "builddir": {"meson.build"}},
}
