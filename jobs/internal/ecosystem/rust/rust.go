// Package rust is the ecosystem of Rust: Cargo, and cargo test. Rust keeps tests in the files of its code, so the
// package also finds those, for the checks to tell the two apart.
package rust

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "rust",
	Detect:   detect,
	CI:       workflows,
	Registry: registry,

	Languages: []source.Language{
		source.LikeC("rs", source.Span{Open: `r#"`, Close: `"#`}, source.Span{Open: `"`, Close: `"`, Escapes: true}),
	},
	Dialects: dialects,
	Source: ecosystem.Source{
		Compiled: true, MustImport: []string{".rs"}, FolderModules: []string{"mod", "lib"},
		Extension: ".rs", TestsAreFunctions: true, InlineTests: InlineTests, IsTestModule: isTestModule,
		EntryPoints: entryPoints,
	},

	TestFiles:       []string{"**/{tests,*_tests}.rs"},
	Manifests:       []string{"Cargo.toml"},
	MemberName:      memberName,
	DependencyFiles: []string{"**/Cargo.{toml,lock}"},

	RunnerFiles: []string{"**/.cargo/config{,.toml}", "**/.config/nextest.toml"},
	RunnerKeys: map[string][]string{"Cargo.toml": {
		"test", "package.autotests", "profile.test", "workspace.default-members", "workspace.exclude",
		"lib.test", "lib.doctest", "lib.harness", "bin.*.test", "bin.*.harness",
	}},

	Calls: ecosystem.Calls{
		Tests:        []string{`cargo(?: run| \+\S+)? test`},
		OwnTestsOnly: regexp.MustCompile(`^(?:\S*/)?cargo\b`),
		InScript:     regexp.MustCompile(`\bcargo `),
		EveryMember:  []string{`--workspace\b`, `--all\b`},
	},
	Runner:   ecosystem.Runner{IsCall: isTest, AskForResults: askForResults, Narrow: narrow, OnlyPrograms: onlyTargets, LeaveOut: leaveOut, StoppedEarly: stoppedEarly},
	Reporter: ecosystem.Reporter{Shims: map[string]string{"cargo": shim}},
	// Cargo names each binary on standard error, and its tests on standard output.
	TestFormats: []ecosystem.TestFormat{{Name: TestFormat, Read: ReadTests, BothStreams: true, Recognisable: true}},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		// CARGO_HOME stays in the sandbox's own, writable home.
		Manager: &sandbox.ToolchainManager{
			Program: "rustup", Variable: "RUSTUP_HOME", Default: ".rustup", PassOn: []string{"RUSTUP_TOOLCHAIN"},
			Installation: sandbox.Installation{Marks: []string{"toolchains"}, Parts: []string{"toolchains", "settings.toml", "update-hashes"}},
		},
		Hidden:         []string{"credentials.toml", ".cargo/credentials", ".cargo/credentials.toml"},
		PrivateFolders: []string{".cargo"},
		ProjectMarks:   []string{"Cargo.toml"},
	},

	Programs: map[string]string{"cargo": "rustc", "rustc": ""},
	Version:  []string{"cargo", "--version"},
	Shims:    []string{"*/rustc"},
	// Line numbers are enough for a backtrace, and the rest is most of a build's size.
	Env: map[string]string{"CARGO_PROFILE_DEV_DEBUG": "1"},

	DownloadCaches: []string{".cargo/registry", ".cargo/git", ".cache/errand-cargo"},

	BuildFolders:   map[string]string{"Cargo.toml": "target"},
	OutputFolders:  map[string][]string{"target": {"Cargo.toml"}},
	GeneratedLocks: map[string]string{"Cargo.toml": "Cargo.lock"},
}

// TestFormat is the output of cargo test.
const TestFormat policy.Format = "cargo-test"

func entryPoints(read ecosystem.ReadFile) string {
	if read("Cargo.toml") == "" {
		return ""
	}
	return "src/lib.rs"
}
