package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/egress"
)

func packageWith(script string) string { return `{"scripts": {"test": "` + script + `"}}` }

// downloads lists the set-up steps that have egress.
func downloads(p *Policy) string {
	var lines []string
	for _, c := range p.Setup {
		if !c.Egress.IsClosed() {
			args := c.Run
			if args[0] == "sh" {
				args = args[3:] // A script goes by the name that follows it.
			}
			lines = append(lines, c.Egress.String()+": "+strings.Join(args, " "))
		}
	}
	return strings.Join(lines, "; ")
}

func TestDetectedSetup(t *testing.T) {
	node := func(more ...string) []string { return append([]string{"package.json", packageWith("jest")}, more...) }
	python := func(manifest string, more ...string) []string {
		return append([]string{"pyproject.toml", manifest}, more...)
	}
	for _, c := range []struct {
		want  string
		files []string
	}{
		{"go: go mod download", []string{"go.mod", ""}},
		{"", []string{"go.mod", "", "vendor/modules.txt", ""}},
		{"cargo: cargo fetch --locked", []string{"Cargo.toml", "", "Cargo.lock", ""}},
		{"cargo: cargo fetch", []string{"Cargo.toml", ""}},
		{"npm: npm install --no-package-lock --no-audit --no-fund", node()},
		{"npm: npm ci --no-audit --no-fund", node("package-lock.json", "")},
		{"npm: pnpm install --frozen-lockfile --store-dir /home/errand/.pnpm-store", node("pnpm-lock.yaml", "")},
		{"npm: yarn install --frozen-lockfile", node("yarn.lock", "")},
		{"npm: yarn install --immutable", node("yarn.lock", "", ".yarnrc.yml", "")},
		{"npm: yarn install --no-lockfile", []string{"package.json", `{"packageManager": "yarn@1.22.22"}`}},
		{"pypi: python-venv", []string{"tests/test_a.py", ""}},
		{"pypi: python-venv", python("[project.optional-dependencies]\ntest = ['pytest']")},
		{"pypi: python-venv", python("not toml [")},
		{"pypi: python-venv -e .", python("[project]\ndependencies = ['attrs']")},
		{"pypi: python-venv -e .[test]", python("[project.optional-dependencies]\ntest = ['hypothesis']")},
		{"pypi: python-venv --what-builds mock>=4", python("[dependency-groups]\ndev = ['mock>=4', {include-group = 'test'}]")},
		{"pypi: uv sync --frozen", python("", "uv.lock", `name = "pytest"`)},
		{"pypi: uv sync --frozen; pypi: uv pip install pytest", python("", "uv.lock", "")},
		{"pypi: poetry install --no-interaction", python("[tool.poetry.group.dev.dependencies]\npytest = '*'")},
	} {
		p := load(t, c.files...)
		assert.Equal(t, c.want, downloads(p), c.files)
		for _, command := range p.Commands {
			assert.Equal(t, egress.Closed, command.Egress.Mode)
			assert.Equal(t, command.Coverage == nil, command.Check)
			assert.True(t, command.Detected)
			assert.Positive(t, command.Timeout)
		}
	}
}

func TestDetectedNodeRunners(t *testing.T) {
	for want, files := range map[string][]string{
		"npm test":                               {"package.json", packageWith("jest && eslint .")},
		"bun run test":                           {"package.json", packageWith("vitest"), "bun.lock", ""},
		"bun test":                               {"package.json", "{}", "bun.lock", "", "a.test.ts", ""},
		"npm test --workspaces --if-present":     {"package.json", `{"workspaces": ["p/*"]}`, "p/a/test/a.js", ""},
		"pnpm --recursive --if-present run test": {"package.json", "{}", "pnpm-workspace.yaml", "", "p/a/a.spec.ts", ""},
	} {
		test, found := load(t, files...).Command("test")
		require.True(t, found, want)
		assert.Equal(t, want, strings.Join(test.Run, " "))
		assert.Empty(t, test.Report, "its runners report wherever they start")
	}
	assert.Empty(t, load(t, "package.json", packageWith("echo no test specified && exit 1")).Commands)
}

func TestDetectionInSeveralLanguagesAndFolders(t *testing.T) {
	both := load(t, "go.mod", "", "package.json", packageWith("./check"), "tools/Cargo.toml", "", "infra/a.bicep", "")
	assert.Equal(t, []string{"test-go", "coverage-go", "test-node", "bicep_validate"}, names(both.Commands))
	assert.Equal(t, []string{"setup-1", "setup-2", "setup-3"}, names(both.Setup))

	incidental := load(t, "go.mod", "", "package.json", "{}", "requirements.txt", "mkdocs")
	assert.Equal(t, []string{"test", "coverage"}, names(incidental.Commands))
	assert.Equal(t, "go: go mod download", downloads(incidental))

	nested := load(t, "web/package.json", packageWith("./check"), "services/api/Cargo.toml", "",
		"examples/go.mod", "", "web/node_modules/x/a.bicep", "", "web/inner/go.mod", "")
	require.Equal(t, []string{"test-node-web", "test-rust-services:api"}, names(nested.Commands))
	assert.Equal(t, "services/api", nested.Commands[1].Dir)
	assert.Equal(t, "web", nested.Setup[0].Dir)
}

func TestTheFileReplacesDetectionKeyByKey(t *testing.T) {
	ownCommands := load(t, "go.mod", "", fileName, "commands: {all: {run: [make]}}")
	assert.Equal(t, []string{"all"}, names(ownCommands.Commands))
	assert.Equal(t, "go: go mod download", downloads(ownCommands))

	noSetup := load(t, "go.mod", "", fileName, "setup: []")
	assert.Empty(t, noSetup.Setup)
	assert.Equal(t, []string{"test", "coverage"}, names(noSetup.Commands))

	assert.Empty(t, load(t, "go.mod", "", fileName, "commands: {}").Commands)
}
