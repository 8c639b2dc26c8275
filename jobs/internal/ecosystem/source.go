package ecosystem

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

// ReadFile returns the text of a file, by its path from the repository's root, or "" if there is none.
type ReadFile func(name string) string

// Source says how tests stand in an ecosystem's source files. Without it a test is looked for by its name, as a
// function or a label, in the files that the globs call tests.
type Source struct {
	// Compiled is set if its toolchain builds all of a project, whatever the tests use of it.
	Compiled bool
	// Frameworks are patterns for code that imports a framework for tests. "^" and "$" match at each line.
	Frameworks []string
	// MustImport are the extensions of files that use nothing without an import or a path.
	MustImport []string
	// FolderModules are the names, without an extension, of files that are imported by the name of their folder.
	FolderModules []string
	// EntryPoints returns text that names the files by which the project at the root is used.
	EntryPoints func(ReadFile) string
	// MayEndUnseen reports whether a test file, given its text and whether the runner passed it as a whole, can end
	// before its last test without failing. The tests that it declares are then counted.
	MayEndUnseen func(text string, passedWhole bool) bool

	// Extension is that of the files for which the rest holds.
	Extension string
	// TestsAreFunctions is set if a test is always a function that has the name which its runner reports.
	TestsAreFunctions bool
	// SuiteIsModule is set if a runner's name for a suite has the file's name among its dotted parts.
	SuiteIsModule bool
	// Packages is set if the files of a folder are built, imported and tested as one.
	Packages *Packages
	// Hooks maps the name of a helper that the runner loads for the tests below it, to what finds the parts of its code
	// that act on all of them. A change to those alters how the tests are run.
	Hooks map[string]func(code string) []string
	// Doctest matches an example in a docstring, which a runner reports under the dotted path of its owner.
	Doctest *regexp.Regexp
	// InlineTests finds the tests in a file of code, so that they can be run against another version of it.
	InlineTests func(text string) source.Inline
	// IsTestModule reports whether other files, in the versions that the base and the head have, make one all tests.
	IsTestModule func(name string, versions func(name string) []string) bool
}

// Packages describes folders that are each one suite, and one process.
type Packages struct {
	// Suite returns the runner's name for a folder, or "" outside a project.
	Suite func(dir string, read ReadFile) string
	// TestSuffix ends the names of the files that only their own package's tests can see.
	TestSuffix string
	// Main is the function in such a file that runs the package's tests, if the package has one.
	Main string
	// PrivateNames lists what a file declares, or nothing if any of that can be reached from outside its package.
	PrivateNames func(text string) []string
}
