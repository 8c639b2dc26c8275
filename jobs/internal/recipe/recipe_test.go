package recipe_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/errand-bot/errand/jobs/ci/script"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

var update = flag.Bool("update", false, "write what is found into each case's "+wantFile)

const (
	wantFile     = "want.txt"
	workflowFile = ".github/workflows/ci.yml"
	policyFile   = ".github/errand.yml"
)

var ceiling = policy.DefaultCeiling(known.Presets...)

func treeOf(files ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return tree
}

func load(t *testing.T, tree fstest.MapFS) *policy.Policy {
	t.Helper()
	p, err := policy.Load(tree, policy.File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	return p
}

// added describes what a policy has that another lacks, so that a case does not change with the manifests' detection.
func added(p, plain *policy.Policy) string {
	var out strings.Builder
	for _, t := range p.Toolchains {
		if !slices.Contains(plain.Toolchains, t) {
			fmt.Fprintf(&out, "%s %s, from %s\n", t.Name, t.Version, t.From)
		}
	}
	for _, s := range p.Services {
		fmt.Fprintf(&out, "service %s: %s %q on %d with %v, from %s\n", s.Name, s.Use, s.Version, s.Port, s.Env, s.From)
	}
	own := slices.Concat(plain.Setup, plain.Commands)
	for _, c := range slices.Concat(p.Setup, p.Commands) {
		isSame := func(other policy.Command) bool { return describe(other) == describe(c) }
		if !slices.ContainsFunc(own, isSame) && (c.Check || strings.HasPrefix(c.Name, "setup")) {
			fmt.Fprintf(&out, "%s: %s\n", strings.TrimRight(c.Name, "-0123456789"), describe(c))
		}
	}
	return out.String()
}

// describe names a shell script of Errand's, and does not quote it.
func describe(c policy.Command) string {
	run := c.Run
	if len(run) > 3 && run[1] == "-c" {
		run = run[3:]
	}
	text := script.Line(run)
	for _, part := range []struct {
		applies bool
		text    string
	}{
		{c.Dir != "", " in " + c.Dir}, {c.Env != nil, fmt.Sprint(" with ", c.Env)}, {c.When != nil, fmt.Sprint(" when ", c.When)},
		{!c.Egress.IsClosed(), fmt.Sprint(" reaching ", c.Egress.Entries())}, {!c.Required, ", optional"},
	} {
		if part.applies {
			text += part.text
		}
	}
	return text + ", from " + c.From
}

var originLine = regexp.MustCompile(`(?m)^ *# From .*\n`)

// requireWritable holds a detected policy to the rules of a repository's file, through what "config init" writes.
func requireWritable(t *testing.T, tree fstest.MapFS, detected *policy.Policy) {
	t.Helper()
	starter, _, err := policy.Starter(tree, ceiling, known.ForPolicy())
	require.NoError(t, err)
	tree[policyFile] = &fstest.MapFile{Data: starter}
	defer delete(tree, policyFile)
	require.Equal(t, originLine.ReplaceAllString(string(detected.YAML()), ""), originLine.ReplaceAllString(string(load(t, tree).YAML()), ""))
	for _, c := range detected.Commands {
		require.True(t, c.Egress.IsClosed() && c.Requires.Secrets == nil, c.Name)
		require.NotEmpty(t, c.From, c.Name)
	}
}

// TestCases has a small repository in each archive, and what its workflows add to its manifests.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, name := range paths {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			require.NoError(t, err)
			tree, manifests := treeOf(), treeOf()
			for _, file := range archive.Files {
				tree[file.Name] = &fstest.MapFile{Data: file.Data}
				if !strings.HasPrefix(file.Name, ".github/") && !strings.HasPrefix(file.Name, ".devcontainer") {
					manifests[file.Name] = tree[file.Name]
				}
			}
			p := load(t, tree)
			got := added(p, load(t, manifests))
			if *update {
				archive.Files = slices.DeleteFunc(archive.Files, func(file txtar.File) bool { return file.Name == wantFile })
				archive.Files = append(archive.Files, txtar.File{Name: wantFile, Data: []byte(got)})
				require.NoError(t, os.WriteFile(name, txtar.Format(archive), 0o644))
			} else {
				require.Contains(t, tree, wantFile, "run this test with -update")
				assert.Equal(t, string(tree[wantFile].Data), got)
			}
			requireWritable(t, tree, p)
		})
	}
}

const nodeManifest = `{"scripts": {"test": "vitest", "build": "tsc && npm publish", "lint": "eslint . && npm run release", "test:up": "jest && gh-pages -d x"}}`

func withSteps(steps string) string {
	return "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps: [" + steps + "]\n"
}

func TestWhatCannotOrMustNotRunLeavesTheManifestsRecipe(t *testing.T) {
	files := []string{"package.json", nodeManifest, "Makefile", "lint:\n\tdocker run linter\ngenerate:\n\ttwine upload x\n", "deploy-test.sh", "npx jest\n"}
	plain := load(t, treeOf(files...))
	for _, workflow := range []string{
		"", "on: [", "\xff\xfe\x00", "on: push\njobs: {test: {steps: 4}}", strings.Repeat("[", 100_000),
		withSteps(`{run: "if"}, {run: "${{ secrets.COMMAND }}"}, {uses: ./absent}, {uses: other/action@v1}`),
		withSteps(`{run: sudo npm test}, {run: docker run x npm test}, {run: "npx jest", working-directory: "${{ vars.DIR }}"}`),
		withSteps(`{run: npm run build}, {run: npm run lint}, {run: "npm run test:up"}, {run: npm publish}`),
		withSteps(`{run: make generate}, {run: make lint}, {run: sh deploy-test.sh}`),
		withSteps(`{run: "npx eslint --token ${{ secrets.TOKEN }}"}, {run: "npx eslint '{path}'"}, {run: npx playwright test}`),
	} {
		assert.Empty(t, added(load(t, treeOf(append(files, workflowFile, workflow)...)), plain), "%.200s", workflow)
	}
}

func TestTheRepositorysFileWins(t *testing.T) {
	const workflow = `on: push
jobs:
  test:
    runs-on: ubuntu-latest
    services: {cache: {image: redis}}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "3.11"}}
      - run: mypy . && pytest
`
	with := func(file string) *policy.Policy {
		return load(t, treeOf("test_a.py", "", ".python-version", "3.9", workflowFile, workflow, policyFile, file))
	}
	all := with("{}")
	assert.Equal(t, []policy.Toolchain{{Name: "python", Version: "3.11", From: workflowFile + ":7"}}, all.Toolchains)
	assert.Len(t, all.Services, 1)
	assert.Contains(t, string(all.YAML()), "  # From "+workflowFile+":8\n  lint-mypy:\n")

	assert.Equal(t, "3.13", with(`toolchains: {python: "3.13"}`).Toolchains[0].Version)
	assert.Empty(t, with("services: {}").Services)
	assert.Empty(t, with("setup: []").Setup)
	own := with("commands: {test: {run: [pytest]}}")
	assert.Len(t, own.Commands, 1)
	assert.Empty(t, own.Services)
	assert.Len(t, own.Setup, len(all.Setup)-1, "the linter is not installed")
}

func TestScriptsCannotMultiplyTheWork(t *testing.T) {
	p := load(t, treeOf("go.mod", "module m\n", "test.sh", strings.Repeat("sh test.sh\n", 150), workflowFile, withSteps("{run: sh test.sh}")))
	assert.Len(t, p.Checks(nil), 1)
}

func FuzzFind(f *testing.F) {
	f.Add("npm ci --force && npm run build && npx jest a", `{"image": "node:22", "postCreateCommand": ["npm", "i", "a"]}`)
	f.Add("pip install -e .[a] b; uv run -p 3 pytest -m x .; tox -e lint; make -C a lint", "{}")
	f.Add("+a; cargo +a test --features b; go vet; cp a b; composer x; php -d a; bundle exec rake; mvn test -pl !a", "//")
	f.Fuzz(func(t *testing.T, run, container string) {
		if strings.ContainsFunc(run, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) {
			t.Skip()
		}
		tree := treeOf("package.json", nodeManifest, "test_a.py", "", "go.mod", "", "Cargo.toml", "", "pom.xml", "", "src/test/A.java", "",
			".devcontainer.json", container, workflowFile, withSteps(fmt.Sprintf("{run: %q}", run)))
		requireWritable(t, tree, load(t, tree))
	})
}
