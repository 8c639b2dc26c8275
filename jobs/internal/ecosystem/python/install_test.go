package python

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/recipe"
)

// detected returns the downloads and the test command for files, given as names and texts.
func detected(t *testing.T, content ...string) (downloads, test string) {
	tree := fstest.MapFS{}
	for i := 0; i < len(content); i += 2 {
		tree[content[i]] = &fstest.MapFile{Data: []byte(content[i+1])}
	}
	found, err := recipe.Find([]*ecosystem.Ecosystem{Ecosystem}, tree)
	require.NoError(t, err)
	var lines []string
	for _, step := range found.Setup[1:] {
		lines = append(lines, strings.TrimPrefix(strings.Join(step.Run, " "), "sh -c "+pythonVenv+" python-"))
	}
	return strings.Join(lines, "; "), strings.Join(found.Commands[0].Run, " ")
}

func TestWhatTestsNeedIsInstalled(t *testing.T) {
	const project = "pyproject.toml"
	for want, content := range map[string][]string{
		"venv -e .[test]":                {project, "[project.optional-dependencies]\ntest = ['pytest-cov']\ndev = ['mypy']\ndocs = ['sphinx']"},
		"venv -e .[testing]":             {"setup.py", "setup(extras_require={'testing': ['mock'], 'docs': ['sphinx']})"},
		"venv --what-builds pytest-mock": {project, "[project.optional-dependencies]\ndev = ['pytest-mock', 'ruff', 'Sphinx>=7']"},
		"venv -e .[cli] pytest>=8 trio": {project, "[project]\nname = 'a_b'\n[dependency-groups]\ndev = ['ruff']\nio = ['trio', {include-group = 'test'}]\n" +
			"test = ['pytest>=8', 'A-B[cli]', {include-group = 'io'}]"},
		"venv -e .[a,b] pytest >= 8 new attrs -r ci/more.txt": {"ci/more.txt", "x", "tox.ini", "[shared]\ndeps = attrs\n[testenv]\nextras = a, b\ndeps =\n" +
			"    {[shared]deps}\n    pytest >= 8  # why\n    py27: old\n    !min: new\n    -r{toxinidir}/ci/more.txt\n[testenv:lint]\ndeps = ruff\n"},
		"venv -e .[all] pytest-xdist": {"tox.toml", "[env_run_base]\nextras = ['all']\ndeps = ['pytest-xdist']", project, ""},
		"venv -e .[fast] freezegun":   {project, "[tool.hatch.envs.hatch-test]\nfeatures = ['fast']\nextra-dependencies = ['freezegun']"},
		"venv -r requirements.txt -r tests/requirements.txt": {
			"requirements.txt", "flask", "tests/requirements.txt", "pytest-flask", "requirements-dev.txt", "ipython",
		},
		"venv --what-builds responses -r requirements.txt": {"requirements.txt", "flask", "requirements-dev.txt", "-r requirements.txt\nblack\nresponses"},
		"venv --try-project": {project, "[build-system]\nrequires = ['hatchling']"},
		"uv sync --frozen --no-default-groups --group tests": {
			project, "[dependency-groups]\ntests = ['pytest']\ndev = ['ruff']", "uv.lock", `name = "pytest"`,
		},
		"poetry install --no-interaction --only main,test": {
			project, "[tool.poetry.group.test.dependencies]\npytest = '*'\n[tool.poetry.group.docs.dependencies]\nsphinx = '*'",
		},
	} {
		downloads, _ := detected(t, append(content, "tests/test_a.py", "")...)
		assert.Equal(t, want, downloads)
	}
}

func TestAProjectWithItsOwnRunner(t *testing.T) {
	django := []string{"manage.py", "import django", "requirements.txt", "Django", "shop/tests/test_a.py", ""}
	downloads, test := detected(t, django...)
	assert.Equal(t, "venv --without-pytest -r requirements.txt", downloads)
	assert.Equal(t, ".venv/bin/python manage.py test --noinput", test)

	_, test = detected(t, append(django, "pytest.ini", "")...)
	assert.Contains(t, test, "-m pytest")
	_, test = detected(t, "setup.cfg", "", "tests.py", "")
	assert.Equal(t, ".venv/bin/python -m unittest discover", test)
}

func FuzzToxINI(f *testing.F) {
	f.Add("[a]\nb = {[testenv]deps}\n[testenv]\ndeps =\n  {[a]b}\n  !x-py: y # z\n")
	f.Fuzz(func(t *testing.T, text string) {
		lines := readINI(text).lines("testenv", "deps")
		require.LessOrEqual(t, len(lines), strings.Count(text, "\n")+1, "no setting is read twice")
		require.NotContains(t, lines, "")
	})
}
