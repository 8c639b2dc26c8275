package python

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
)

// needs is what a project declares for its tests.
type needs struct {
	extras, groups, requirements, files []string
}

func (n needs) isEmpty() bool {
	return len(n.extras)+len(n.groups)+len(n.requirements)+len(n.files) == 0
}

// declarations reads a project's manifests. One that cannot be read may be the very bug to fix, so it declares nothing.
type declarations struct {
	folder    ecosystem.Folder
	pyproject table
}

func readDeclarations(f ecosystem.Folder) declarations {
	return declarations{f, readTable(f.Read("pyproject.toml"))}
}

// table is TOML of any shape.
type table map[string]any

func readTable(text string) (t table) {
	_ = toml.Unmarshal([]byte(text), &t)
	return t
}

func (t table) at(keys ...string) any {
	var value any = map[string]any(t)
	for _, key := range keys {
		inner, _ := value.(map[string]any)
		value = inner[key]
	}
	return value
}

func (t table) table(keys ...string) table {
	inner, _ := t.at(keys...).(map[string]any)
	return inner
}

// texts returns the strings in a list.
func (t table) texts(keys ...string) (texts []string) {
	items, _ := t.at(keys...).([]any)
	for _, item := range items {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// The usual names of what is for tests alone, and of what is for all work on a project.
var (
	testNames = []string{"test", "tests", "testing"}
	devNames  = []string{"dev", "develop", "development"}
)

// forTests prefers what is declared for tests alone. What is for all development counts only where that is missing, or
// leaves the runner to it.
func (d declarations) forTests() (n needs, isForAllWork bool) {
	n = d.fromTox()
	if !n.isEmpty() {
		return n, false
	}
	n = d.named(testNames)
	for _, env := range []string{"hatch-test", "test", "tests"} {
		n.addHatch(d, env)
	}
	dev := d.named(devNames)
	dev.addHatch(d, "default")
	dev.requirements = append(dev.requirements, d.pyproject.texts("tool", "uv", "dev-dependencies")...)
	if !n.isEmpty() && (d.asksForPytest(n) || !d.asksForPytest(dev)) {
		return n, false
	}
	return needs{
		extras: append(n.extras, dev.extras...), groups: append(n.groups, dev.groups...),
		requirements: append(n.requirements, dev.requirements...), files: append(n.files, dev.files...),
	}, true
}

// named gathers the extras, groups and requirement files that have one of some names. Of the files one is enough.
func (d declarations) named(names []string) (n needs) {
	legacy := d.folder.Read("setup.py") + d.folder.Read("setup.cfg")
	for _, name := range names {
		inLegacy := strings.Contains(legacy, "extras_require") && regexp.MustCompile(`(?m)["']`+name+`["']\s*[:\]]|(?:^|[\s(])`+name+` ?=`).MatchString(legacy)
		if inLegacy || len(d.extra(name)) > 0 || d.pyproject.at("tool", "poetry", "extras", name) != nil ||
			d.pyproject.at("tool", "setuptools", "dynamic", "optional-dependencies", name) != nil {
			n.extras = append(n.extras, name)
		}
		if d.pyproject.at("dependency-groups", name) != nil || d.pyproject.at("tool", "poetry", "group", name) != nil {
			n.groups = append(n.groups, name)
		}
		n.requirements = append(n.requirements, d.pyproject.texts("tool", "pdm", "dev-dependencies", name)...)
		for _, file := range []string{
			"requirements-%.txt", "requirements_%.txt", "requirements.%.txt", "%-requirements.txt", "%_requirements.txt",
			"requirements/%.txt", "requirements/requirements-%.txt", "%/requirements.txt",
		} {
			file = strings.Replace(file, "%", name, 1)
			if len(n.files) == 0 && len(d.linesOf(file)) > 0 {
				n.files = append(n.files, file)
			}
		}
	}
	return n
}

func (n *needs) addHatch(d declarations, name string) {
	for _, env := range []table{d.pyproject.table("tool", "hatch", "envs", name), readTable(d.folder.Read("hatch.toml")).table("envs", name)} {
		n.extras = append(n.extras, env.texts("features")...)
		n.groups = append(n.groups, env.texts("dependency-groups")...)
		n.addLines(slices.Concat(env.texts("dependencies"), env.texts("extra-dependencies")))
	}
}

var (
	includesFile = regexp.MustCompile(`^(?:-r|--requirement)[ =]*(\S+)$`)
	ownExtras    = regexp.MustCompile(`^(?:-e *)?\./?(?:\[([\w, .-]*)\])?$`)
)

// addLines takes lines such as a requirements file has. Options, and what a tool would fill in, are passed over.
func (n *needs) addLines(lines []string) {
	for _, line := range lines {
		file, own := includesFile.FindStringSubmatch(line), ownExtras.FindStringSubmatch(line)
		switch {
		case strings.Contains(line, "{"):
		case file != nil:
			n.files = append(n.files, path.Clean(file[1]))
		case own != nil:
			n.extras = append(n.extras, strings.FieldsFunc(own[1], isSeparator)...)
		case line != "" && !strings.HasPrefix(line, "-"):
			n.requirements = append(n.requirements, line)
		}
	}
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

var comment = regexp.MustCompile(`(?:^|\s)#.*`)

func plainLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (d declarations) linesOf(file string) []string { return plainLines(d.folder.ReadAt(file)) }

func (d declarations) extra(name string) []string {
	return d.pyproject.texts("project", "optional-dependencies", name)
}

// inGroups spells groups out, with those that they include. Only recent releases of pip can install one by name.
func (d declarations) inGroups(names []string) (requirements []string) {
	names, seen := slices.Clone(names), map[string]bool{}
	for i := 0; i < len(names); i++ {
		if seen[names[i]] {
			continue
		}
		seen[names[i]] = true
		requirements = append(requirements, d.pyproject.texts("dependency-groups", names[i])...)
		items, _ := d.pyproject.at("dependency-groups", names[i]).([]any)
		for _, item := range items {
			inner, _ := item.(map[string]any)
			if included, ok := inner["include-group"].(string); ok {
				names = append(names, included)
			}
		}
	}
	return requirements
}

// listed returns the requirements that can be read from the files.
func (d declarations) listed(n needs) []string {
	all := slices.Concat(n.requirements, d.inGroups(n.groups))
	for _, name := range n.extras {
		all = append(all, d.extra(name)...)
	}
	for _, name := range n.groups {
		all = slices.AppendSeq(all, maps.Keys(d.pyproject.table("tool", "poetry", "group", name, "dependencies")))
	}
	for _, file := range n.files {
		all = append(all, d.linesOf(file)...)
	}
	return all
}

func (d declarations) asksForPytest(n needs) bool {
	return slices.ContainsFunc(d.listed(n), func(requirement string) bool { return strings.HasPrefix(nameOf(requirement), "pytest") })
}

var packageName = regexp.MustCompile(`^[\w.-]*`)

func nameOf(requirement string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(packageName.FindString(requirement)))
}

// tool matches the packages that developers run, and that tests seldom import.
var tool = regexp.MustCompile(`^(?:(?:sphinx|mkdocs|flake8|pylint|tox|types|jupyter|pre-commit|myst|python-lsp)[\w-]*|[\w-]+-stubs|` +
	`doc8|rstcheck|ruff|black|isort|mypy|pyright|basedpyright|ty|pyre-check|pytype|bandit|yapf|autopep8|pydocstyle|pycodestyle|codespell|prek|nox|` +
	`twine|build|hatch|flit|bumpversion|bump2version|bump-my-version|towncrier|commitizen|check-manifest|pip-tools|pip-audit|safety|` +
	`furo|pdoc3?|ipdb|ipykernel|notebook|coveralls|codecov|python-semantic-release)$`)

// withoutTools spells out what is declared for all development, less the linters and the tools for docs and releases.
// What cannot be spelt out stays as it is.
func (d declarations) withoutTools(n needs) needs {
	isTool := func(requirement string) bool { return tool.MatchString(nameOf(requirement)) }
	lean := needs{requirements: slices.Concat(n.requirements, d.inGroups(n.groups))}
	for _, name := range n.extras {
		if slices.ContainsFunc(d.extra(name), isTool) {
			lean.requirements = append(lean.requirements, d.extra(name)...)
		} else {
			lean.extras = append(lean.extras, name)
		}
	}
	for _, file := range n.files {
		lines := d.linesOf(file)
		isPlain := !slices.ContainsFunc(lines, func(line string) bool {
			isOption := strings.HasPrefix(line, "-") && !ownExtras.MatchString(line)
			return strings.HasSuffix(line, `\`) || isOption && (path.Dir(file) != "." || !includesFile.MatchString(line))
		})
		if isPlain && slices.ContainsFunc(lines, isTool) {
			lean.addLines(lines)
		} else {
			lean.files = append(lean.files, file)
		}
	}
	lean.requirements = slices.DeleteFunc(lean.requirements, isTool)
	return lean
}
