// Package ecosystem says what Errand must know of a language and its tools, as the type [Ecosystem].
//
// Each ecosystem is one folder below this one, which fills in one such value: with data where it can, and with a
// function only where it must. Package known lists them and joins their tables, and the rest of Errand asks it. Every
// field but Name may be left empty, so a language can be known by its files alone.
//
// The packages below jobs cannot import this one, so they are handed their parts as data: the egress proxy its
// registries, and a backend the layouts of toolchains.
//
// An ecosystem keeps no state, and runs nothing of a repository's: it reads the files of a commit, and says what to
// run. Only its registry runs anything, to ask the server's own package manager for its settings. What it detects
// is narrowed to the operator's ceiling afterwards. Its names and patterns may add suspicion to a change, but only a
// run can prove one. The conformance suite in package known holds every ecosystem to the rules on this page, with the
// cases in its testdata folder. docs/extending/ecosystem.md is the recipe for a new one.
package ecosystem

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is a language with its package managers and test runners. Globs are those of [policy.Match].
type Ecosystem struct {
	// Name is part of the detected commands' names, as in "test-go", where a repository has several projects.
	Name string
	// Languages are those that its toolchain builds. A file in no ecosystem's language is not a program.
	Languages []source.Language
	// Dialects say how to make mutants and controls in them, and how their code may cheat.
	Dialects []source.Dialect
	// Source says how tests stand in them.
	Source Source

	// Detect returns the project in a folder, or nil if the folder holds none of this kind.
	Detect func(Folder) *Project
	// CI tells what the steps of a repository's workflows add to that.
	CI CI
	// Registry is where its packages come from. A detected project's downloads get its preset, and nothing else.
	Registry *egress.Registry
	// WithoutScripts, if set, makes a step of set-up that installs packages run none of their scripts. Those often
	// download from hosts of their own, and for tools that no test uses. It returns nil for any other step.
	WithoutScripts func(args []string) []string
	// InstallsWithout, if set, reports whether a step of set-up in a folder only installs packages, and is sure to make
	// nothing of a test file of some name. It is false for any step that it does not know.
	InstallsWithout func(f Folder, args []string, testFile string) bool
	// Builtin is a catalog entry that a repository can name with "use".
	Builtin *Builtin

	// TestFiles are the globs of tests and their data, for a repository that names none.
	TestFiles []string
	// Manifests name the files that mark a project's folder, which a runner that starts above it does not enter by itself.
	Manifests []string
	// IsManifest, if set, rules out a file that has such a name and marks no project.
	IsManifest func(name, text string, exists func(name string) bool) bool
	// MemberName, if set, returns the name by which other projects of a workspace depend on the one with this manifest.
	// The tests of those that a change cannot affect are then left out, through [Scope] or [Runner.LeaveOut].
	MemberName func(manifest string) string
	// WorkspaceFiles name further files that list the members of a workspace.
	WorkspaceFiles []string
	// DependencyFiles are the globs of manifests and lock files. A change to one is a change of dependencies.
	DependencyFiles []string

	// RunnerFiles are the globs of what configures a test runner, or is loaded by it before any test. A change to one
	// alters how the tests are run.
	RunnerFiles []string
	// RunnerKeys has such settings in JSON and TOML files that hold much else, by file name. "*" is each entry of a list.
	RunnerKeys map[string][]string
	// RunnerText finds them in files that are not parsed, by glob.
	RunnerText map[string]*regexp.Regexp
	// FailFastFiles name those beside a command that can make its runner stop at the first failure.
	FailFastFiles []string
	// GitHookKeys has the settings that install git hooks, as RunnerKeys does.
	GitHookKeys map[string][]string

	// Calls tell what a command line does.
	Calls Calls
	// Runner adjusts the calls of its test runner.
	Runner Runner
	// Reporter gets results from its runners wherever a script starts them.
	Reporter Reporter
	// TestFormats and CoverageFormats are those that only its tools write. JUnit, TAP, lcov and Cobertura are everyone's.
	TestFormats     []TestFormat
	CoverageFormats []CoverageFormat

	// Toolchains say which package provides each program, and where a repository pins its version.
	Toolchains []*Toolchain
	// Layout is how its tools lie on a host, for the backends that show a sandbox the host's own.
	Layout sandbox.ToolchainLayout
	// Programs are those known to print a version and do nothing else when asked, each with the toolchain behind it
	// or "". A proof records their versions, and a stored set-up is used only while they stay the same.
	Programs map[string]string
	// Launchers are those of the Programs that may start any toolchain.
	Launchers []string
	// Shims are shell patterns for the paths of programs that stay the same when the toolchain behind them changes.
	// Each is asked for its version before a stored set-up is used.
	Shims []string
	// Version is the call that shows whether the toolchain works. Other Programs are asked with --version.
	Version []string
	// Env is set for every command, below the command's own.
	Env map[string]string
	// Flags are put before whatever else a variable holds, for every command.
	Flags map[string]string
	// MemoryFlags, if set, returns more of those for a sandbox with a limit on its memory, in bytes.
	MemoryFlags func(limit int64) map[string]string

	// DownloadCaches are folders under home that set-up fills, and BuildCaches those that commands go on filling. They
	// pass from one commit to another, so their content must be named by hash or by a published version.
	DownloadCaches, BuildCaches []string
	// CacheFilters has a shell script for each of those folders that may hold something else, such as what was built
	// from the project under a name that outlasts its sources. It runs in home, and prints what of "$1" may pass on.
	CacheFilters map[string]string
	// CompilerCaches describes those of the BuildCaches that hold compiled code, and no downloads.
	CompilerCaches map[string]CompilerCache
	// Scratch are further folders under home that are not worth keeping while a job waits.
	Scratch []string

	// Byproducts are .gitignore patterns of what running tests leaves. They never become part of a change.
	Byproducts []string
	// BuildFolders maps a manifest's name to a folder beside it that is a byproduct too, and is not kept while a job waits.
	BuildFolders map[string]string
	// OutputFolders maps a folder's name to the manifests beside which a tool makes it. The agent is asked about a new one.
	OutputFolders map[string][]string
	// GeneratedLocks maps a manifest's name to the lock file that set-up makes, and hides from git, in a project that has none.
	GeneratedLocks map[string]string
}

// Family is that of its languages.
func (e *Ecosystem) Family() source.Family { return source.Family(e.Name) }

// Calls tell what a command line does. A pattern is a regular expression over its words, joined with spaces.
type Calls struct {
	// Tests are patterns for the first whole words of a command that runs tests, without the program's folder.
	Tests []string
	// OwnTestsOnly matches a command that can test no other Family.
	OwnTestsOnly *regexp.Regexp
	// InScript matches the words by which a script shows that it runs this Family's tests.
	InScript *regexp.Regexp
	// EveryMember are patterns for any part of a command that goes through all the members of a workspace.
	EveryMember []string
	// Interpreters are patterns for the names of programs that run the source file which follows them.
	Interpreters []string
	// RunVerbs maps a program to the word after which it runs a source file.
	RunVerbs map[string]string
	// Wrappers are words that run the command which follows them.
	Wrappers []string
	// TaskFiles maps a task runner to the files that it reads. They are runner files once a check calls it.
	TaskFiles map[string][]string
	// Scripts describes the command lines that its manifest can hold.
	Scripts []Scripts
}

// Scripts are named command lines in a manifest. Those that a check leads to are part of how the tests are run.
type Scripts struct {
	// Manifest names the JSON or TOML file that has them under the key "scripts".
	Manifest string
	// Managers run the script that their first argument names, and hand it the rest. Runners only take names.
	Managers, Runners []string
	// Lifecycle names those that may run without being named, as at an install.
	Lifecycle []string
	// Prefixes, before a script's name, give all the scripts that run for it, in order. One is "".
	Prefixes []string
}

// CompilerCache is a cache that notices any change to a source file, but perhaps not one to a file that those include.
type CompilerCache struct {
	// Extension is that of the source files.
	Extension string
	// SeesAllFiles is a shell script that succeeds in a checkout where the cache can miss nothing. For any other, the
	// cache goes only to commits that differ in source files alone.
	SeesAllFiles string
}

// ReportFile tells a report among the files that a command names or writes.
type ReportFile struct {
	Extensions []string
	Content    *regexp.Regexp
}

// TestFormat is a format of test results.
type TestFormat struct {
	Name policy.Format
	// Read fails on what is not in the format, and never takes that for a clean run.
	Read func([]byte) (*report.Tests, error)
	// File is set for a format that tools write to files.
	File ReportFile
	// BothStreams is set where the report is standard output and standard error together, in the order written.
	BothStreams bool
	// Recognisable lets the log of a test command that names no format be tried as this one, if it contains Sign.
	Recognisable bool
	Sign         string
}

// CoverageFormat is a format of coverage reports.
type CoverageFormat struct {
	Name policy.CoverageFormat
	Read func([]byte) (report.Coverage, error)
}

// Builtin is a catalog entry whose steps Errand supplies.
type Builtin struct {
	// Command returns a new copy of the entry. Its Use is the name by which repositories and stored policies know it.
	Command func() policy.Command
	// DetectedBy is the glob of the files, at any depth, that call for the entry.
	DetectedBy string
	// Fallback, if set, is shown the log once a step has failed. It returns nil unless the steps must be run otherwise.
	Fallback func(log []byte) *Fallback
	// ReadScan, if set, reads one step's findings in place of the SARIF reader.
	ReadScan func(c policy.Command, args []string, exitCode int, output []byte) (*report.Scan, error)
}

// Fallback is another way to run the step that failed, and all those after it.
type Fallback struct {
	// Reason is written to the command's log.
	Reason  string
	Rewrite func(policy.Invocation) policy.Invocation
}
