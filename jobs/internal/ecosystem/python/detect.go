package python

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

const python = ".venv/bin/python"

func detect(f ecosystem.Folder) *ecosystem.Project {
	hasManifest := f.Has("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "tox.ini", "manage.py")
	hasLooseTests := f.Dir() == "." && f.Holds("{test_*,*_test}.py", "{test,tests}/**/{test_*,*_test}.py")
	if !hasManifest && !hasLooseTests {
		return nil
	}
	d, text := readDeclarations(f), f.Read("pyproject.toml")
	declared, _ := d.forTests()
	hasUsualTests := hasLooseTests || f.Holds("**/{test_*,*_test}.py")
	ownRunner := d.ownRunner(declared, hasUsualTests)
	p := &ecosystem.Project{
		Litter:     []string{".venv/", "__pycache__/", ".pytest_cache/", "*.egg-info/"},
		Incidental: !hasUsualTests && ownRunner == nil,
	}
	// A cached module is judged fresh by its size and the second of its last change, which a quick edit can keep.
	env := map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}
	// Tests start the project's own programs by name.
	env["PATH"] = path.Join(sandbox.Root, f.Dir(), ".venv/bin") + ":$PATH"
	switch {
	case f.Has("uv.lock"):
		p.Download = d.withUV()
	case f.Has("poetry.lock") || strings.Contains(text, "[tool.poetry"):
		p.Litter = append(p.Litter, f.Anchored("poetry.lock"))
		p.Download = d.withPoetry()
	default:
		p.Download = d.withPip(ownRunner == nil)
		if f.HasFolder("src") { // for a project that is not installed
			env["PYTHONPATH"] = path.Join(sandbox.Root, f.Dir(), "src")
		}
	}
	if ownRunner != nil {
		p.Test = &policy.Command{Run: ownRunner, Env: env}
		return p
	}
	pytest := []string{python, "-m", "pytest", "-p", "no:cacheprovider", "--continue-on-collection-errors"}
	report := f.Output("junit.xml")
	p.Test = &policy.Command{
		Run: slices.Concat(pytest, []string{"--junitxml=" + report}), Env: env, Report: policy.FormatJUnit, ReportFile: report,
	}
	if strings.Contains(text+f.Read("requirements.txt")+strings.Join(d.listed(declared), " "), "pytest-cov") {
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

// ownRunner returns the call of Django's runner or unittest's, for a project whose tests pytest would not find or set up.
func (d declarations) ownRunner(declared needs, hasUsualTests bool) []string {
	f := d.folder
	settings := f.Read("pyproject.toml") + f.Read("setup.cfg") + f.Read("tox.ini") + f.Read("requirements.txt") + strings.Join(d.listed(declared), " ")
	usesPytest := f.Has("pytest.ini", "conftest.py") || strings.Contains(settings, "pytest")
	switch {
	case strings.Contains(f.Read("manage.py"), "django") && !usesPytest && f.Holds("**/test*.py"):
		return []string{python, "manage.py", "test", "--noinput"}
	case hasUsualTests || usesPytest:
		return nil
	case f.Holds("test*.py") || f.Holds("*/__init__.py") && f.Holds("*/test{,s}.py", "test{,s}/test*.py"):
		return []string{python, "-m", "unittest", "discover"}
	}
	return nil
}
