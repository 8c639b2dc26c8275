package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	. "github.com/errand-bot/errand/jobs/policy"
)

func loadPins(namesAndTexts ...string) (*Policy, error) {
	tree := fstest.MapFS{}
	for i := 0; i+1 < len(namesAndTexts); i += 2 {
		tree[namesAndTexts[i]] = &fstest.MapFile{Data: []byte(namesAndTexts[i+1])}
	}
	return Load(tree, File{}, DefaultCeiling(known.Presets...), known.ForPolicy())
}

func TestVersionPins(t *testing.T) {
	for want, files := range map[string][]string{
		"go >=1.22 go.mod":                               {"go.mod", "module m\n\ngo 1.22\n"},
		"go >=1.23.4 go.mod":                             {"go.mod", "module m\ngo 1.9\ntoolchain go1.23.4\n"},
		"go >=1.24.0 go.work":                            {"go.mod", "module m\ngo 1.21\n", "go.work", "go 1.24.0\n"},
		"node 22.1.0 .nvmrc":                             {".nvmrc", "# ours\nv22.1.0\r\n", "package.json", `{"engines": {"node": ">=18"}}`},
		"node 20 .node-version":                          {".node-version", "lts/Iron"},
		"node ^18 || >=20 package.json":                  {"package.json", `{"engines": {"node": "^18 || >=20", "npm": "please-use-yarn"}}`},
		"pnpm 9.1.0 package.json":                        {"package.json", `{"packageManager": "pnpm@9.1.0+sha512.abc"}`},
		"pnpm 8 pnpm-lock.yaml":                          {"package.json", "{}", "pnpm-lock.yaml", "lockfileVersion: '6.0'\n"},
		"yarn >=3 .yarnrc.yml":                           {"package.json", "{}", ".yarnrc.yml", "nodeLinker: pnp\n"},
		"python 3.10 .python-version":                    {".python-version", "3.10\n3.9\n"},
		"python ^3.9, !=3.10.* pyproject.toml":           {"pyproject.toml", "[project]\nrequires-python = '~=3.9, !=3.10.*'"},
		"python 3.11.* pyproject.toml":                   {"pyproject.toml", "[tool.poetry.dependencies]\npython = '==3.11.*'"},
		"python >3.8.0 setup.py":                         {"setup.py", `setup(python_requires=">3.8", name="a")`},
		"rust 1.80.0 rust-toolchain":                     {"rust-toolchain", "1.80.0\n"},
		"rust stable rust-toolchain.toml":                {"rust-toolchain.toml", "[toolchain]\nchannel = 'stable-x86_64-unknown-linux-gnu'"},
		"rust >=1.70 Cargo.toml":                         {"Cargo.toml", "[package]\nrust-version.workspace = true\n[workspace.package]\nrust-version = '1.70'"},
		"java 8 .java-version":                           {".java-version", "1.8"},
		"ruby 3.3.1 .ruby-version":                       {".ruby-version", "ruby-3.3.1"},
		"dotnet >=8.0.204, <=8.0.299 global.json":        {"global.json", `{"sdk": {/* ours */ "version": "8.0.204"}}`},
		"dotnet ~8.0.100 global.json":                    {"global.json", `{"sdk": {"rollForward": "latestFeature", "version": "8.0.100"}}`},
		"node 18 .tool-versions; java 17 .tool-versions": {".tool-versions", "java temurin-17.0.2+8\nzig 0.13\nnodejs 18 16 # two\n"},
		"node 24 web/.nvmrc": {
			".nvmrc", "18", "web/.nvmrc", "24", "docs/.python-version", "3.8", ".github/errand.yml", "commands: {test: {run: [make], dir: web/app}}",
		},
		"node any .github/errand.yml": {".nvmrc", "18", ".github/errand.yml", "toolchains: {node: any}"},
	} {
		p, err := loadPins(files...)
		require.NoError(t, err)
		var got []string
		for _, pin := range p.Toolchains {
			got = append(got, fmt.Sprint(pin.Name, " ", pin.Version, " ", pin.From))
		}
		assert.Equal(t, want, strings.Join(got, "; "))
	}
}

func TestToolchainsAndStockServicesCanBeWrittenDown(t *testing.T) {
	p, err := loadPins(".github/errand.yml", `
toolchains: {python: 3.10}
services:
  db: {use: postgres, version: 16, port: 5433, env: {POSTGRES_DB: app}}`)
	require.NoError(t, err)
	assert.Equal(t, []Toolchain{{Name: "python", Version: "3.10", From: p.File}}, p.Toolchains)
	assert.Equal(t, []Service{{Name: "db", Use: Postgres, Version: "16", Port: 5433, Env: map[string]string{"POSTGRES_DB": "app"}}}, p.Services)
	again, err := loadPins(".github/errand.yml", string(p.YAML()))
	require.NoError(t, err)
	assert.Equal(t, p.Toolchains, again.Toolchains)
	assert.Equal(t, p.Services, again.Services)

	for file, problem := range map[string]string{
		"toolchains: {nod: 22}":                       `did you mean "node"`,
		`toolchains: {node: "other::nodejs=22"}`:      "is not a version",
		"services: {db: {use: oracle}}":               "use cannot be",
		"services: {db: {use: redis, run: [a]}}":      "remove use",
		"services: {db: {use: redis, port: 80}}":      "from 1024",
		"services: {db: {run: [server], version: 7}}": "for a service that has use",
	} {
		_, err := loadPins(".github/errand.yml", file)
		assert.ErrorContains(t, err, problem)
	}
}

func FuzzVersionPins(f *testing.F) {
	f.Add("go 1.22\n[project]\nrequires-python='~=3.9'\n")
	f.Add(`{"sdk": {"version": "8.0.1"}, "packageManager": "yarn@"}`)
	f.Fuzz(func(t *testing.T, text string) {
		tree := fstest.MapFS{}
		for name := range strings.FieldsSeq("go.mod .nvmrc package.json pyproject.toml setup.py rust-toolchain .tool-versions .java-version global.json") {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
		pins, err := known.ForPolicy().Toolchains(tree, nil, nil)
		require.NoError(t, err)
		for _, pin := range pins {
			assert.Contains(t, tree, pin.From)
			assert.Less(t, len(pin.Version), 256)
		}
	})
}
