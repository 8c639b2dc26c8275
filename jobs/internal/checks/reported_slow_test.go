//go:build slow

package checks

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

// withRunners writes a sample that can use the runners of .ci/tools/runners.sh, and returns the variables for it.
func withRunners(t *testing.T, content files) (dir string, env []string) {
	tools, err := filepath.Abs("../../../.tools/runners")
	require.NoError(t, err)
	require.DirExists(t, tools, "run .ci/install-tools.sh")
	dir = writeFiles(t, content)
	require.NoError(t, os.Symlink(tools+"/node_modules", dir+"/node_modules"))
	return dir, []string{
		"PATH=" + tools + "/node_modules/.bin:" + tools + "/python/bin:" + os.Getenv("PATH"),
		"GOFLAGS=", "TURBO_TELEMETRY_DISABLED=1", "TURBO_NO_UPDATE_NOTIFIER=1", "DO_NOT_TRACK=1", "npm_config_update_notifier=false",
	}
}

const (
	grouped = `describe('calc', () => {
  it('adds', () => {})
  it('doubles', () => { throw new Error('got 7') })
  it.skip('halves', () => {})
})
`
	withNodeTest = "const { describe, it } = require('node:test')\n" + grouped
	asserting    = `test('adds', t => { t.equal(1, 1); t.equal(2, 2); t.end() })
test('doubles', t => { t.equal(1, 1); t.equal(7, 10, 'got 7'); t.end() })
test('halves', { skip: true }, t => t.end())
`
	unitTests = `import unittest
class Calc(unittest.TestCase):
    test_case = "the name under which a subtest holds its test"
    def test_adds(self):
        """A docstring."""
    def test_doubles(self):
        with self.subTest(n=5):
            self.fail("got 7")
    @unittest.skip("later")
    def test_halves(self): pass
`
)

func TestRealRunnersReportFromAScript(t *testing.T) {
	inGroup := func(suite string) string {
		return strings.ReplaceAll("pass @calc > adds, fail @calc > doubles, skip @calc > halves", "@", suite)
	}
	const inClass = "pass test_calc.Calc test_adds, fail test_calc.Calc test_doubles, skip test_calc.Calc test_halves"
	const unloadable = "require('./missing')\n"
	for name, tc := range map[string]struct {
		script  string
		content files
		want    string
		// only, if set, names the one test that a narrowed run is left with.
		only string
	}{
		"node": {"NODE_OPTIONS=--no-warnings node --test --test-reporter=spec", files{"a.test.js": withNodeTest}, inGroup(""), ""},
		"borp": {"borp", files{"package.json": "{}", "a.test.js": withNodeTest}, inGroup(""), ""},
		"jest": {
			"cross-env NODE_OPTIONS=--no-warnings jest", files{"package.json": "{}", "a.test.js": grouped, "b.test.js": unloadable},
			inGroup("a.test.js ") + ", broken b.test.js", "adds",
		},
		"vitest": {"vitest run --globals", files{"a.test.js": grouped, "b.test.js": unloadable}, inGroup("a.test.js ") + ", broken b.test.js", "adds"},
		"mocha":  {"mocha --bail -R dot a.js", files{"a.js": grouped}, inGroup("a.js "), "adds"},
		"tape":   {"node a.js | tail -n 1", files{"a.js": "const test = require('tape')\n" + asserting}, "pass adds, fail doubles, skip halves", ""},
		"tap": {
			"tap --disable-coverage --allow-empty-coverage a.test.js", files{"package.json": "{}", "a.test.js": "const { test } = require('tap')\n" + asserting},
			"pass a.test.js adds, fail a.test.js doubles, skip a.test.js halves", "",
		},
		"ava": {"ava", files{
			"package.json": "{}", "b.test.js": unloadable,
			"a.test.js": "const test = require('ava')\ntest('adds', t => t.pass())\ntest('doubles', t => t.fail('got 7'))\ntest.skip('halves', () => {})\n",
		}, "pass adds, fail doubles, skip halves, broken b.test.js", ""},
		"bun": {
			"rm node_modules; bun run test", files{"package.json": `{"scripts": {"test": "bun test"}}`, "a.test.js": grouped},
			"pass calc adds, fail calc doubles, skip calc halves", "",
		},
		"pytest": {"PYTHONPATH=. pytest -q", files{
			"test_calc.py": strings.Replace(unitTests, "self.subTest(n=5)", "open(__file__)", 1), "test_lost.py": "import missing\n",
		}, inClass + ", broken test_lost", "test_adds"},
		"unittest": {"python -m unittest", files{"test_calc.py": unitTests, "test_lost.py": "import missing\n"}, inClass + ", broken test_lost", "test_adds"},
		"django": {
			"django-admin test --pythonpath . --settings settings", files{"settings.py": "SECRET_KEY = 'x'\n", "test_calc.py": unitTests}, inClass, "test_adds",
		},
		"tox": {"tox -e py", files{"test_calc.py": unitTests, "tox.ini": "[testenv]\nskip_install = true\ncommands = python -m unittest\n"}, inClass, ""},
		"go": {"make -s test", files{
			"Makefile": "test:\n\tgo test -vet=off ./...\n", "go.mod": "module m\n",
			"m_test.go": "package m\nimport \"testing\"\nfunc TestAdds(*testing.T) {}\nfunc TestDoubles(t *testing.T) { t.Fatal(\"got 7\") }\n",
		}, "pass m TestAdds, fail m TestDoubles", "TestAdds"},
		"cargo": {"cargo test --quiet --lib", files{
			"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\n",
			"src/lib.rs": "#[test]\nfn adds() {}\n#[test]\nfn doubles() { panic!(\"got 7\") }\n",
		}, "pass calc(src/lib.rs) adds, fail calc(src/lib.rs) doubles", "adds"},
		"prove": {"prove -j2 t", files{
			"t/a.t": "use Test::More;\nok(1, 'adds');\ndone_testing;\n", "t/b.t": "use Test::More;\nok(0, 'doubles');\ndone_testing;\n", "t/c.t": "use Missing;\n",
		}, "pass t/a.t adds, fail t/b.t doubles, broken t/c.t", ""},
		"bats": {"bats a.bats", files{"a.bats": "@test adds {\n true\n}\n@test doubles {\n false\n}\n"}, "pass adds, fail doubles", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, env := withRunners(t, tc.content)
			o := launch(t, dir, tc.script+" && touch went-on", ecosystem.Scope{}, env...)
			assert.ElementsMatch(t, strings.Split(tc.want, ", "), summary(o))
			assert.Equal(t, proof.Fail, o.Status, o.Detail)
			assert.NotZero(t, o.ExitCode)
			assert.False(t, o.StepFails)
			assert.FileExists(t, dir+"/went-on")
			if tc.only != "" {
				o = launch(t, dir, tc.script, ecosystem.Scope{Names: "(" + tc.only + ")", Files: strings.Join(slices.Collect(maps.Keys(tc.content)), "/")}, env...)
				require.NotNil(t, o.Tests)
				assert.Equal(t, 1, o.Tests.Counts().Passed)
				assert.Zero(t, o.Tests.Counts().Failed)
			}
		})
	}
}

func TestANarrowedRunPassesOverTheLinter(t *testing.T) {
	t.Parallel()
	const script = "node own/node_modules/eslint/bin/eslint.js . && mocha a.js"
	dir, env := withRunners(t, files{"a.js": grouped, "own/node_modules/eslint/bin/eslint.js": "require('fs').writeFileSync('linted', '')\n"})
	assert.Equal(t, proof.Pass, launch(t, dir, script, ecosystem.Scope{Names: "(adds)"}, env...).Status)
	assert.NoFileExists(t, dir+"/linted")
	launch(t, dir, script, ecosystem.Scope{}, env...)
	assert.FileExists(t, dir+"/linted")
}

func TestARunnerThatATestStartsIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir, env := withRunners(t, files{
		"inner.js": grouped, "inner.py": unitTests,
		"test_outer.py": "import subprocess, unittest\nclass Outer(unittest.TestCase):\n    def test_both_fail(self):\n" +
			"        assert subprocess.call(['mocha', 'inner.js']) and subprocess.call(['python', '-m', 'unittest', 'inner'])\n",
	})
	assert.Equal(t, []string{"pass test_outer.Outer test_both_fail"}, summary(launch(t, dir, "python -m unittest", ecosystem.Scope{}, env...)))
}

var workspaceOfThree = files{
	"package.json": `{"name": "root", "private": true, "packageManager": "npm@10.0.0", "workspaces": ["packages/*"]}`,
	".npmrc":       "offline=true\nupdate-notifier=false\n",

	"packages/core/package.json": `{"name": "core", "version": "1.0.0", "scripts": {"test": "node --test"}}`,
	"packages/core/index.js":     "exports.double = n => n + 2\n",
	"packages/core/core.test.js": "require('node:test')('two', () => require('assert').equal(require('.').double(2), 4))\n",
	"packages/app/package.json":  `{"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {"core": "1.0.0"}}`,
	"packages/app/app.test.js":   "require('node:test')('uses', () => require('assert').ok(require('../core').double(1) > 1))\n",
	"packages/far/package.json":  `{"name": "far", "version": "1.0.0", "scripts": {"test": "node --test"}}`,
	"packages/far/far.test.js":   "require('node:test')('apart', () => {})\n",
}

func TestTaskRunnersAnswerFromNoCache(t *testing.T) {
	for name, script := range map[string]string{"turbo": "turbo run test --no-daemon", "nx": "nx affected --target=test --base=main"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, env := withRunners(t, with(workspaceOfThree, files{
				"turbo.json": `{"tasks": {"test": {}}}`, "nx.json": `{"targetDefaults": {"test": {"cache": true}}}`,
				".gitignore": "node_modules\n.turbo\n.nx\n",
			}))
			env = append(env, "NX_ISOLATE_PLUGINS=false")
			for range 2 {
				o := launch(t, dir, script, ecosystem.Scope{LeftOut: []string{"packages/far"}}, env...)
				assert.Equal(t, []string{"pass packages/app uses", "pass packages/core two"}, summary(o))
			}
		})
	}
}

func TestAWorkspaceRunsWhatAChangeCanAffect(t *testing.T) {
	t.Parallel()
	const code = "packages/core/index.js"
	p := newProject(t, workspaceOfThree)
	r := p.expect("failed, draft: test fails: packages/app uses", files{code: "exports.double = n => n * n\n"})
	assert.Equal(t, &proof.Counts{Passed: 1, Failed: 1}, r.Evidence.Runs[1].Counts)
	assert.Contains(t, strings.Join(r.Evidence.NotProved, "\n"), "need not run the tests of packages/far")
}

func TestAStepAfterTheTestsCountsBesideAnOldFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		".github/errand.yml": "setup: []\ncommands:\n  test: {run: [sh, -ec, 'python3 -m unittest; sh -n tool.sh']}\n",
		"tool.sh":            "true\n", pythonCode: pythonProject[pythonCode],
		"test_calc.py": "import calc, unittest\nclass Calc(unittest.TestCase):\n    def test_old(self): self.fail()\n" +
			"    def test_add(self): assert calc.add(1, 2) == 3\n    def test_double(self): assert calc.double(5) == 10\n",
	})
	fix := files{pythonCode: p.swap(pythonCode, "n + 2", "n * 2")}
	r := p.expect(proven, fix)
	assert.Equal(t, &proof.Counts{Failed: 1}, r.Evidence.Runs[len(r.Evidence.Runs)-1].Counts, "the repeats are narrowed")
	assert.Empty(t, p.replay(p.statement(r)))
	p.expect("failed, draft", with(fix, files{"tool.sh": "if\n"}))
}

func TestANestedModuleRunsForWhatItUses(t *testing.T) {
	t.Parallel()
	const code = "lib/lib.go"
	p := newProject(t, files{
		"go.mod": "module example.test/m\n\ngo 1.22\n", "m.go": "package m\n",
		"lib/go.mod": "module example.test/lib\n\ngo 1.22\n", code: "package lib\n\nfunc Double(n int) int { return n + 2 }\n",
		"lib/lib_test.go": "package lib\n\nimport \"testing\"\n\nfunc TestTwo(*testing.T) {}\n",
		"app/go.mod":      "module example.test/app\n\ngo 1.22\n\nrequire example.test/lib v1.0.0\n\nreplace example.test/lib => ../lib\n",
		"app/app_test.go": "package app\n\nimport (\n\t\"testing\"\n\n\t\"example.test/lib\"\n)\n\n" +
			"func TestFive(t *testing.T) {\n\tif lib.Double(5) != 10 {\n\t\tt.Fail()\n\t}\n}\n",
		"far/go.mod": "module example.test/far\n", "far/far_test.go": "package far\n",
	})
	ran := strings.Join(runs(p.expect(proven, files{code: p.swap(code, "n + 2", "n * 2")})), "\n")
	assert.Contains(t, ran, "base test-go-app fail")
	assert.NotContains(t, ran, "test-go-far")
}
