// Package python is the ecosystem of Python: pip, uv and Poetry, each of which installs into .venv, with pytest, unittest
// and Django's runner.
package python

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:      "python",
	Languages: languages,
	Dialects:  dialects,
	Source:    sourceRules,
	Detect:    detect,
	CI:        workflows,
	Registry:  registry,

	TestFiles:       []string{"**/{tests,conftest}.py"},
	Manifests:       []string{"pyproject.toml", "setup.py"},
	IsManifest:      isManifest,
	DependencyFiles: []string{"**/{uv,poetry,Pipfile}.lock", "**/{pyproject.toml,Pipfile}", "**/{requirements,constraints}*.txt"},

	RunnerFiles:     []string{"**/{sitecustomize,usercustomize}.py", "pytest.py", "**/{,.}pytest.{ini,toml}"},
	InstallsWithout: installsWithout,

	RunnerKeys: map[string][]string{
		"pyproject.toml": {"tool.pytest", "project.entry-points.pytest11", "tool.poetry.plugins.pytest11"},
	},
	RunnerText: map[string]*regexp.Regexp{
		"**/{setup.cfg,tox.ini}": regexp.MustCompile(`(?m)^\[(?:tool:)?pytest\].*(?:\n(?:[^\[\n].*)?$)*`),
	},

	Calls: ecosystem.Calls{
		Tests:        []string{`(?:(?:uv|poetry) run )?(?:python[\d.]* -m )?(?:pytest|unittest)`, `(?:python[\d.]* )?\S*manage\.py test`},
		OwnTestsOnly: regexp.MustCompile(pytestCall + `\b`),
		InScript:     regexp.MustCompile(`\b(?:pytest|python[\d.]*|tox|nox)\b`),
		Interpreters: []string{`python[\d.]*`},
		Wrappers:     []string{"uv", "poetry", "pipenv"},
		TaskFiles:    map[string][]string{"tox": {"tox.ini", "tox.toml"}, "nox": {"noxfile.py"}},
	},
	Reporter: reporter,
	Runner:   ecosystem.Runner{IsCall: isPytest, AskForResults: askForResults, Narrow: narrow, OnlyFiles: onlyFiles, StoppedEarly: stoppedEarly},

	Toolchains: toolchains,

	Layout: sandbox.ToolchainLayout{
		PrefixParts: []string{"pyvenv.cfg"},
		EtcFiles:    []string{"python3*/*"},
		// After every install, the hook of pyenv's would fail on the read-only shims.
		Hidden:       []string{"pip.conf", "etc/pip.conf", ".pypirc", "uv.toml", "pyenv.d/exec/pip-rehash.bash"},
		ProjectMarks: []string{"pyproject.toml"},
	},

	Programs: map[string]string{
		"python": "", "python3": "", "pip": "python3", "pytest": "python3", "uv": "python3", "poetry": "python3",
	},
	Version:   []string{"python3", "--version"},
	Launchers: []string{"python"}, // whichever one its shim chooses
	Shims:     []string{"*/shims/python3"},
	Env:       map[string]string{"PYTHONDONTWRITEBYTECODE": "1"},

	DownloadCaches: []string{".cache/pip", ".cache/uv", ".cache/pypoetry/artifacts", ".cache/pypoetry/cache"},
	CacheFilters:   map[string]string{".cache/pip": fetchedByPip, ".cache/uv": fetchedByUV},

	Byproducts:     []string{"__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "/.venv/", ".tox/", ".nox/"},
	OutputFolders:  map[string][]string{"build": {"setup.py"}},
	GeneratedLocks: map[string]string{"pyproject.toml": "poetry.lock"},
}

// These leave out the wheels that were built from the project's own files.
const (
	fetchedByPip = `find "$1" -mindepth 1 -maxdepth 1 ! -name wheels
[ ! -d "$1/wheels" ] || find "$1/wheels" -name origin.json -exec grep -l '"url": *"http' {} + | sed 's|/[^/]*$||'`
	fetchedByUV = `find "$1" -mindepth 1 -maxdepth 1 ! -type d
find "$1" -mindepth 2 -maxdepth 2 ! -name path ! -name editable`
)
