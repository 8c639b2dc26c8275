package change

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Ran is a check that gave a result on the head.
type Ran struct {
	Command   policy.Command
	RunsTests bool
	// Tests is nil if it has only an exit code.
	Tests *report.Tests
}

var (
	// everyMember matches a command that goes through all the members of a workspace.
	everyMember = regexp.MustCompile(strings.Join(known.EveryMember, "|"))
	exclusions  = regexp.MustCompile(`\bexclude ?= ?\[[^\]]*\]`)
)

// Uncovered lists the changed files that none of the checks can have tried: code in a language that no test command
// runs, and whatever lies in a project of its own whose tests did not run.
func (c *Change) Uncovered(checks []Ran) []string {
	var uncovered []*file
	entered := map[[2]string]bool{}
	for _, f := range c.files {
		if f.family() != "" && !slices.ContainsFunc(checks, func(check Ran) bool { return c.covers(check, f, entered) }) {
			uncovered = append(uncovered, f)
		}
	}
	// A program may run or embed a file of another language, if that has no project of its own.
	var loose []mention
	for _, f := range uncovered {
		if c.projectOf(f.path, f.family()) == "" {
			loose = append(loose, asFile(f.path))
		}
	}
	used := c.trees[head].mentioned(loose, func(name string) bool {
		language := known.LanguageOf(name, "")
		return language != nil && slices.ContainsFunc(checks, func(check Ran) bool { return check.family() == language.Family })
	})
	var paths []string
	for _, f := range uncovered {
		if !used[asFile(f.path)] {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// family is that of a file which needs a check to cover it, and otherwise empty.
func (f *file) family() source.Family {
	if f.kind == Dependencies || f.kind == Support {
		for _, e := range known.Ecosystems {
			if slices.Contains(e.Manifests, path.Base(f.path)) && !strings.HasPrefix(f.path, "vendor/") {
				return e.Family()
			}
		}
	}
	if f.language == nil || f.language.Family == source.Declarative || f.kind != Code && f.kind != Tests {
		return ""
	}
	return f.language.Family
}

// family is empty for a command that may test any language, such as a script.
func (r Ran) family() source.Family {
	for _, e := range known.Ecosystems {
		if own := e.Calls.OwnTestsOnly; own != nil && own.MatchString(strings.Join(r.Command.Run, " ")) {
			return e.Family()
		}
	}
	return ""
}

// projectOf returns the folder of the nearest manifest of a family above a file, or nothing.
func (c *Change) projectOf(name string, family source.Family) string {
	e := known.OfFamily(family)
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		if slices.ContainsFunc(e.Manifests, func(manifest string) bool { return c.isManifest(e, dir, manifest) }) {
			return dir
		}
		if dir == "." {
			return ""
		}
	}
}

func (c *Change) isManifest(e *ecosystem.Ecosystem, dir, manifest string) bool {
	name := path.Join(dir, manifest)
	text := c.trees[head].read(name) + c.trees[base].read(name)
	if text == "" || dir != "." && (c.policy.IsTestFile(dir) || path.Base(dir) == "testdata") {
		return false // A project among the tests is a fixture.
	}
	return e.IsManifest == nil || e.IsManifest(name, text, c.trees[head].has)
}

// covers remembers in entered which check was found to take in which project.
func (c *Change) covers(check Ran, f *file, entered map[[2]string]bool) bool {
	if len(check.Command.When) > 0 && f.kind == Code && !check.Command.Applies([]string{f.path}) {
		return false
	}
	if !check.RunsTests {
		return len(check.Command.When) > 0 && f.kind == Code
	}
	family := f.family()
	project, start := c.projectOf(f.path, family), c.projectOf(path.Join(check.Command.Dir, "x"), family)
	if project == "" && f.kind == Tests {
		return true
	}
	if project == start || start == "" && project == "." {
		return c.speaks(check, family, project != "")
	}
	if project == "" {
		return false
	}
	key := [2]string{check.Command.Name, project}
	if _, asked := entered[key]; !asked {
		entered[key] = c.enters(check, family, project, path.Join(".", start))
	}
	return entered[key]
}

// speaks reports whether a check tests code of a family. A script may test any, but where a family has a project and
// the script names only other families' runners, it does not.
func (c *Change) speaks(check Ran, family source.Family, hasProject bool) bool {
	// Every toolchain builds the C that it finds.
	if check.family() == family || family == source.C {
		return true
	}
	text := c.textOf(check.Command)
	isNamed := func(e *ecosystem.Ecosystem) bool {
		return e.Calls.InScript != nil && e.Calls.InScript.MatchString(text)
	}
	own := known.OfFamily(family)
	if isNamed(own) {
		return true
	}
	return check.family() == "" && (!hasProject || own.Calls.InScript == nil || !slices.ContainsFunc(known.Ecosystems, isNamed))
}

// enters reports whether a check that starts in one project also tries another.
func (c *Change) enters(check Ran, family source.Family, project, start string) bool {
	var ownTests []string
	for _, name := range c.trees[head].paths() {
		if strings.HasPrefix(name, project+"/") && c.policy.IsTestFile(name) && known.LanguageOf(name, "") != nil {
			ownTests = append(ownTests, name)
		}
	}
	if check.Tests != nil && c.reportsOn(check.Tests, family, project, ownTests) {
		return true
	}
	text := c.textOf(check.Command)
	inside := strings.TrimPrefix(project, start+"/")
	if regexp.MustCompile(`(?:\bcd|-C|--prefix|--dir|--cwd|--manifest-path|\bin\b.*)[ =]"?(?:\./)?` +
		regexp.QuoteMeta(strings.ToValidUTF8(inside, "")) + `(?:[/\s;")]|$)`).MatchString(text) {
		return true
	}
	// A member with no tests of its own is tried through the project that depends on it.
	return c.isMember(project, start, known.OfFamily(family).Manifests) && (len(ownTests) == 0 || everyMember.MatchString(text))
}

// isMember reports whether one project's manifests name another, as a member of its workspace or as a dependency.
func (c *Change) isMember(project, start string, manifestNames []string) bool {
	var outer string
	for _, name := range slices.Concat(manifestNames, known.WorkspaceFiles) {
		outer += exclusions.ReplaceAllString(c.trees[head].read(path.Join(start, name)), "")
	}
	inside := strings.TrimPrefix(project, start+"/")
	if !strings.HasPrefix(project, start+"/") && start != "." {
		inside = "../" + path.Base(project)
	}
	glob := path.Join(path.Dir(inside), "*")
	return hasWord(outer, inside) || slices.ContainsFunc([]string{`"`, "'", "- "}, func(before string) bool {
		return strings.Contains(outer, before+glob)
	})
}

// reportsOn reports whether a runner's results take in a project.
func (c *Change) reportsOn(tests *report.Tests, family source.Family, project string, ownTests []string) bool {
	if packages := known.OfFamily(family).Source.Packages; packages != nil {
		return slices.ContainsFunc(ownTests, func(name string) bool {
			return slices.Contains(tests.Suites, c.trees[head].suite(packages, path.Dir(name)))
		}) || slices.Contains(tests.Suites, c.trees[head].suite(packages, project))
	}
	prefixes := []string{project + "/", strings.ReplaceAll(project, "/", ".") + ".", strings.ReplaceAll(path.Base(project), "-", "_") + "("}
	for _, t := range tests.Cases {
		if slices.ContainsFunc(prefixes, func(prefix string) bool {
			return strings.HasPrefix(t.Suite, prefix) || strings.HasPrefix(t.Source, prefix) || strings.HasPrefix(t.Name, prefix)
		}) {
			return true
		}
	}
	// Some runners name no files. A test file has run if all that it declares was reported.
	reported := set{}
	for _, t := range tests.Cases {
		reported[labelKey(t.Declared)] = true
	}
	return slices.ContainsFunc(ownTests, func(name string) bool {
		ran, missing := declaredIn(name, c.trees[head].read(name), reported)
		return ran > 0 && missing == 0
	})
}

// Tries reports whether a test or a suite is one of the changed code, as far as its source shows.
func (c *Change) Tries(t report.Case) bool {
	var modules []mention
	for _, f := range c.files {
		if f.kind != Code {
			continue
		}
		if packages := f.rules().Packages; packages != nil && c.trees[head].suite(packages, path.Dir(f.path)) == t.Suite {
			return true
		}
		modules = append(modules, asModule(f.path))
	}
	return len(c.trees[head].mentioned(modules, func(name string) bool {
		if packages := known.SourceOf(name).Packages; packages != nil {
			return c.trees[head].suite(packages, path.Dir(name)) == t.Suite
		}
		return endsIn(name, t.Name) || c.policy.IsTestFile(name) && runnerNames(name, report.Case{Suite: cmp.Or(t.Suite, t.Declared), Source: t.Source})
	})) > 0
}
