package python

import (
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

//go:embed python-venv.sh
var pythonVenv string

type pyproject struct {
	Project struct {
		Dependencies []string            `toml:"dependencies"`
		Dynamic      []string            `toml:"dynamic"`
		Extras       map[string][]string `toml:"optional-dependencies"`
	} `toml:"project"`
	// An item of a group is a requirement, or a table that includes another group.
	Groups map[string][]any `toml:"dependency-groups"`
}

// testGroups are the usual names of the extras and groups that tests need.
var testGroups = []string{"test", "tests", "testing", "dev"}

func detect(f ecosystem.Folder) *ecosystem.Project {
	hasManifest := f.Has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini")
	hasLooseTests := f.Dir() == "." && f.Holds("{test_*,*_test}.py", "{test,tests}/**/{test_*,*_test}.py")
	if !hasManifest && !hasLooseTests {
		return nil
	}
	// A manifest that cannot be read may be the very bug to fix, so it counts as declaring nothing.
	var manifest pyproject
	text := f.Read("pyproject.toml")
	_ = toml.Unmarshal([]byte(text), &manifest)

	p := &ecosystem.Project{
		Litter:     []string{".venv/", "__pycache__/", ".pytest_cache/", "*.egg-info/"},
		Incidental: !hasLooseTests && !f.Holds("**/{test_*,*_test}.py"),
	}
	// A cached module is judged fresh by its size and the second of its last change, which a quick edit can keep.
	env := map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}
	const python = ".venv/bin/python"
	switch {
	case f.Has("uv.lock"):
		p.Download = []policy.Command{{Run: append([]string{"uv", "sync", "--frozen"}, manifest.testFlags("--extra")...)}}
		if !strings.Contains(f.Read("uv.lock"), `name = "pytest"`) {
			p.Download = append(p.Download, policy.Command{Run: []string{"uv", "pip", "install", "pytest"}})
		}
	case f.Has("poetry.lock") || strings.Contains(text, "[tool.poetry"):
		p.Litter = append(p.Litter, f.Anchored("poetry.lock"))
		p.Download = []policy.Command{{
			Run: append([]string{"poetry", "install", "--no-interaction"}, manifest.testFlags("--extras")...),
			Env: map[string]string{"POETRY_VIRTUALENVS_IN_PROJECT": "true", "POETRY_VIRTUALENVS_CREATE": "true"},
		}}
		if !strings.Contains(text, "pytest") {
			p.Download = append(p.Download, policy.Command{Run: []string{python, "-m", "pip", "install", "pytest"}})
		}
	default:
		p.Download = []policy.Command{{Run: append([]string{"sh", "-c", pythonVenv, "python-venv"}, manifest.pipArguments(f)...)}}
		if f.HasFolder("src") { // a project with no dependencies is not installed, as building it needs the network
			env["PYTHONPATH"] = path.Join(sandbox.Root, f.Dir(), "src")
		}
	}
	pytest := []string{python, "-m", "pytest", "-p", "no:cacheprovider", "--continue-on-collection-errors"}
	report := f.Output("junit.xml")
	p.Test = &policy.Command{
		Run: slices.Concat(pytest, []string{"--junitxml=" + report}), Env: env, Report: policy.FormatJUnit, ReportFile: report,
	}
	if strings.Contains(text+f.Read("requirements.txt")+f.Read("requirements-dev.txt"), "pytest-cov") {
		file := f.Output("coverage.xml")
		p.Litter = append(p.Litter, ".coverage")
		p.Coverage = &policy.Command{
			Run:      slices.Concat(pytest, []string{"--cov", "--cov-report=xml:" + file}),
			Env:      env,
			Coverage: &policy.Coverage{Format: policy.CoverageCobertura, File: file},
		}
	}
	return p
}

// testExtras leaves out an extra that asks for nothing but pytest, which set-up provides anyway.
func (m pyproject) testExtras() []string {
	return slices.DeleteFunc(slices.Clone(testGroups), func(name string) bool {
		return !slices.ContainsFunc(m.Project.Extras[name], func(requirement string) bool { return requirement != "pytest" })
	})
}

func (m pyproject) testFlags(flag string) []string {
	var flags []string
	for _, name := range testGroups {
		if len(m.Project.Extras[name]) > 0 {
			flags = append(flags, flag, name)
		}
	}
	return flags
}

var declaresRequirements = regexp.MustCompile(`install_requires|extras_require|ext_modules`)

// pipArguments install what the manifests declare. Requirement files are found when set-up runs.
func (m pyproject) pipArguments(f ecosystem.Folder) []string {
	var args []string
	extras := m.testExtras()
	if declaresRequirements.MatchString(f.Read("setup.py") + f.Read("setup.cfg")) {
		extras = testGroups // pip only warns of those that do not exist
	}
	if len(extras) > 0 {
		args = []string{"-e", ".[" + strings.Join(extras, ",") + "]"}
	} else if len(m.Project.Dependencies) > 0 || slices.Contains(m.Project.Dynamic, "dependencies") {
		args = []string{"-e", "."}
	}
	// Spelt out, because only recent releases of pip can install a group by name.
	for _, name := range testGroups {
		for _, item := range m.Groups[name] {
			if requirement, ok := item.(string); ok && requirement != "pytest" && !strings.HasPrefix(requirement, "-") {
				args = append(args, requirement)
			}
		}
	}
	return args
}
