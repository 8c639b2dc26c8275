// Package ecosystem says what Errand must know of a language and its tools, as the type [Ecosystem].
//
// Each ecosystem is one folder below this one, which fills in one such value: with data where it can, and with a
// function only where it must. Package known lists them and joins their tables, and the rest of Errand asks it. Every
// field but Name may be left empty, so a language can be known by its files alone.
//
// An ecosystem runs nothing and keeps no state: it reads the files of a commit, and says what to run. What it detects
// is narrowed to the operator's ceiling afterwards. Its names and patterns may add suspicion to a change, but only a
// run can prove one. The conformance suite in package known holds every ecosystem to the rules on this page, with the
// cases in its testdata folder. docs/extending/ecosystem.md is the recipe for a new one.
package ecosystem

import (
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is a language with its package managers and test runners. Globs are those of [policy.Match].
type Ecosystem struct {
	// Name is part of the detected commands' names, as in "test-go", where a repository has several projects.
	Name string

	// Detect returns the project in a folder, or nil if the folder holds none of this kind.
	Detect func(Folder) *Project
	// Registry is the egress preset that a project's downloads get.
	Registry egress.Preset
	// Builtin is a catalog entry that a repository can name with "use".
	Builtin *Builtin

	// TestFiles are the globs of tests and their data, for a repository that names none.
	TestFiles []string

	// Programs are those known to print a version and do nothing else when asked, each with the toolchain behind it
	// or "". A proof records their versions, and a stored set-up is used only while they stay the same.
	Programs map[string]string
	// Version is the call that shows whether the toolchain works. Other Programs are asked with --version.
	Version []string
	// Env is set for every command, below the command's own.
	Env map[string]string

	// DownloadCaches are folders under home that set-up fills, and BuildCaches those that commands go on filling. They
	// pass from one commit to another, so their content must be named by hash or by a published version.
	DownloadCaches, BuildCaches []string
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
