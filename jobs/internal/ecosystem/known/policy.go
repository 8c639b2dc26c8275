package known

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/recipe"
	"github.com/errand-bot/errand/jobs/policy"
)

// testsInAnyLanguage are the usual places of tests and their data. A file with another name may still be a test: the
// checks also learn from what the runners report.
var testsInAnyLanguage = []string{
	"**/{test,tests,Test,Tests,_test,_tests,__tests__,testsuite,unittests,e2e,cypress}/*",
	"**/*{.,_,-}{test,tests,Test,Tests,UnitTests,IntegrationTests,Specs}/*",
	"**/src/{androidTest,integrationTest,testFixtures,commonTest,jvmTest}/*",
	"**/{testdata,test_data,test-data,fixtures,__fixtures__,golden,__snapshots__,snapshots,__mocks__}/*",
	"**/*.{snap,golden,expected,feature,bats,phpt,t}",
}

// ForPolicy returns what loading a repository's policy needs of the ecosystems.
func ForPolicy() policy.Ecosystems {
	all := policy.Ecosystems{
		Detect:     func(tree fs.FS) (policy.Recipe, error) { return recipe.Find(Ecosystems, tree) },
		Toolchains: completeToolchains, ToolchainNames: toolchainNames(),
		Presets:   Presets,
		TestFiles: slices.Concat(testsInAnyLanguage, list(func(e *ecosystem.Ecosystem) []string { return e.TestFiles })),
	}
	for _, e := range Ecosystems {
		if e.Builtin != nil {
			all.Builtins = append(all.Builtins, e.Builtin.Command())
		}
	}
	for _, format := range ownTestFormats {
		all.Formats = append(all.Formats, format.Name)
	}
	for _, format := range ownCoverageFormats {
		all.CoverageFormats = append(all.CoverageFormats, format.Name)
	}
	return all
}

// SetsUpWithout reports whether a set-up in a tree is sure to come out the same, whatever some test files hold.
func SetsUpWithout(tree fs.FS, setup []policy.Command, testFiles []string) bool {
	return !slices.ContainsFunc(setup, func(step policy.Command) bool {
		folder, found := ecosystem.Root(tree).At(cmp.Or(step.Dir, "."))
		isBlind := func(e *ecosystem.Ecosystem) bool {
			return found && e.InstallsWithout != nil &&
				!slices.ContainsFunc(testFiles, func(name string) bool { return !e.InstallsWithout(folder, step.Run, name) })
		}
		return !ecosystem.HidesLitter(step.Run) && !slices.ContainsFunc(Ecosystems, isBlind)
	})
}

// WithoutScripts returns a set-up whose installs run no package's scripts, or nil if that would change nothing.
func WithoutScripts(setup []policy.Command) (spare []policy.Command) {
	changed := false
	for _, step := range setup {
		for _, e := range Ecosystems {
			if e.WithoutScripts != nil && e.WithoutScripts(step.Run) != nil {
				step.Run = e.WithoutScripts(step.Run)
				changed = true
			}
		}
		spare = append(spare, step)
	}
	if !changed {
		return nil
	}
	return spare
}

// FlagsFor returns the [Flags] of a sandbox with so many bytes of memory, which is 0 for no limit.
func FlagsFor(memory int64) map[string]string {
	flags := maps.Clone(Flags)
	for _, e := range Ecosystems {
		if e.MemoryFlags != nil && memory > 0 {
			maps.Copy(flags, e.MemoryFlags(memory))
		}
	}
	return flags
}
