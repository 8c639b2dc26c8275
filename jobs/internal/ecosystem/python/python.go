// Package python is the ecosystem of Python: pip, uv and Poetry, each of which installs into .venv, and pytest.
package python

import (
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Ecosystem is all that Errand knows of it.
var Ecosystem = &ecosystem.Ecosystem{
	Name:     "python",
	Detect:   detect,
	Registry: egress.PyPI,

	TestFiles: []string{"**/{tests,conftest}.py"},

	Programs: map[string]string{
		"python": "", "python3": "", "pip": "python3", "pytest": "python3", "uv": "python3", "poetry": "python3",
	},
	Version: []string{"python3", "--version"},
	Env:     map[string]string{"PYTHONDONTWRITEBYTECODE": "1"},

	DownloadCaches: []string{".cache/pip", ".cache/uv", ".cache/pypoetry/artifacts", ".cache/pypoetry/cache"},

	Byproducts:     []string{"__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "/.venv/"},
	OutputFolders:  map[string][]string{"build": {"setup.py"}},
	GeneratedLocks: map[string]string{"pyproject.toml": "poetry.lock"},
}
