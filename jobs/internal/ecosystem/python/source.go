package python

import (
	"path"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

var languages = []source.Language{{
	Extensions: "py pyi pyx pxd", Interpreters: "python", Line: source.Hash, Long: source.BothTriples, Indented: true, Docstrings: true,
}}

var sourceRules = ecosystem.Source{
	Frameworks:    []string{`^\s*(?:import|from) (?:pytest|unittest)\b`},
	MustImport:    []string{".py"},
	FolderModules: []string{"__init__"},

	Extension:         ".py",
	TestsAreFunctions: true,
	SuiteIsModule:     true,
	Hooks:             map[string]func(string) []string{"conftest.py": conftestHooks},
	Doctest:           regexp.MustCompile(`(?m)^[ \t]*>>> .*(?:\n[ \t]*[^\s"'].*|\n[ \t]*["'][^"'].*)*`),
}

// isManifest rules out a setup.py that is a module of a package.
func isManifest(name, _ string, exists func(string) bool) bool {
	return path.Base(name) != "setup.py" || !exists(path.Join(path.Dir(name), "__init__.py"))
}

var (
	topStatement = regexp.MustCompile(`(?m)^[^\s)\]}].*(?:\n[\s)\]}].*)*`)
	// inertStatement matches an import, a new name, and a definition that acts only on the tests that ask for it.
	inertStatement = regexp.MustCompile(`^(?:(?:import|from|def|async def|class) |@|\w+ ?[=:])`)
	pytestHook     = regexp.MustCompile(`\bpytest_\w+ ?[(=]|autouse|collect_ignore`)
)

// conftestHooks returns what a conftest.py does to tests that do not ask for it: its hooks, its automatic fixtures
// and its plain statements. The rest is helpers, which the mixed trees judge as they do any other.
func conftestHooks(code string) []string {
	var hooks []string
	decorated := false
	for _, statement := range topStatement.FindAllString(code, -1) {
		isHook := decorated || !inertStatement.MatchString(statement) || pytestHook.MatchString(statement)
		if isHook {
			hooks = append(hooks, statement)
		}
		decorated = isHook && strings.HasPrefix(statement, "@")
	}
	return hooks
}
