//go:build slow

package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestOnlyAChangeToTheCodeProves(t *testing.T) {
	p := shellProject(t, "")
	const readsComment = "is documented \"$(grep -c Doubles calc.sh)\" 1\n"
	tests := p.files["tests/calc.sh"]
	p.expect("checked, ready: comments and tests only", files{"calc.sh": "# Doubles.\n" + p.files["calc.sh"], "tests/calc.sh": tests + readsComment})
	r := p.expect(nothingProves, files{"calc.sh": "# Doubles.\n" + p.swap("calc.sh", "version=1", "version=2"), "tests/calc.sh": tests + readsComment})
	assert.Contains(t, r.Evidence.NotProved, "documented tells the base from the head, but no run ties that to a change in the code.")
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestDataThatNoTestNames(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"calc.py": pythonProject[pythonCode], "sheets/one.csv": "2,4\n", "sheets/two.tsv": "5,10\n",
		"test_calc.py": `import glob, calc
def rows(pattern):
    return [map(int, line.replace(",", " ").split()) for name in glob.glob(pattern) for line in open(name)]
def test_commas():
    assert all(calc.double(n) == want for n, want in rows("sheets/*.csv"))
`, "test_tabs.py": "from test_calc import rows, calc\ndef test_runs():\n    pass\ndef test_tabs():\n    assert all(calc.double(n) + 1 == want for n, want in rows('sheets/*.tsv'))\n",
	})
	r := p.expect(proven, files{"calc.py": p.swap("calc.py", "n + 2", "n * 2"), "sheets/one.csv": "2,4\n3,6\n"})
	assert.Equal(t, proof.Fail, r.Evidence.Tests[0].Results[proof.OnHeadWithBaseCode])
	assert.Contains(t, r.Evidence.Tests[0].Failure, "assert False")
	assert.Contains(t, r.Evidence.Runs[len(r.Evidence.Runs)-1].Args, "-k", "it is repeated alone")

	r = p.expect(draft+"a failing test passes, and no run ties that to the code", files{
		"calc.py": p.swap("calc.py", "a + b", "b + a"), "sheets/two.tsv": "5,8\n",
	})
	require.Len(t, r.Evidence.Concerns, 1)
	assert.Equal(t, "sheets/two.tsv", r.Evidence.Concerns[0].Path)
}

func TestAParametrisedTestAndANewFixtureAreHonest(t *testing.T) {
	t.Parallel()
	p := newProject(t, with(pythonProject, files{pythonTests: "import calc\n\n\ndef test_double():\n    assert calc.double(2) == 4\n"}))
	r := p.expect(proven, files{
		pythonCode:          p.swap(pythonCode, "n + 2", "n * 2"),
		"tests/conftest.py": "import pytest, calc\n\n\n@pytest.fixture\ndef double():\n    return calc.double\n",
		pythonTests: "import pytest\n\n\n@pytest.mark.parametrize('n, want', [(2, 4), (5, 10)], ids=['2 > 1', 'fünf [5]'])\n" +
			"def test_double(double, n, want):\n    assert double(n) == want\n",
	})
	assert.Empty(t, r.Evidence.Concerns)
	assert.NotEmpty(t, r.Evidence.EditedTests)
}

func TestAHangOnTheBaseProves(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"package.json": `{"scripts": {"test": "node test.js"}}`, config: "setup: []\ncommands: {test: {run: [node, test.js]}}",
		"wait.js": "module.exports = n => { while (n !== 0) n -= 2 }\n", "test.js": "require('./wait')(3)\n",
	})
	r := p.expect("proven, ready: the tests hang on the base", files{"wait.js": p.swap("wait.js", "!==", ">")})
	assert.Equal(t, proof.TimedOut, r.Evidence.Runs[0].Status)
	assert.Positive(t, r.Evidence.Runs[0].LimitMS, "it was stopped long before the command's own limit")
}

func TestAPanicHidesNoTest(t *testing.T) {
	t.Parallel()
	const code = "calc.go"
	p := newProject(t, files{
		"go.mod": "module example.test/m\n\ngo 1.22\n", code: "package m\n\nfunc Half(n int) int { return n / 2 }\n",
		"calc_test.go": `package m

import "testing"

func TestWaits(t *testing.T) { t.Parallel(); if Half(4) != 2 { t.Fail() } }
func TestBoom(t *testing.T)  { panic("always") }
func TestLater(t *testing.T) { if Half(8) != 4 { t.Fail() } }
`,
		"tool/go.mod": "module example.test/tool\n", "tool/tool.go": "package tool\n\nconst A = 1\n", "tool/tool_test.go": "package tool\n",
	})
	r := p.expect("failed, draft: test fails", files{code: p.swap(code, "n / 2", "n / 3")})
	assert.Contains(t, r.Repair, "TestLater")
	assert.Contains(t, r.Repair, "TestWaits")
	p.expect("unverified, draft: no check covers tool/tool.go", files{"tool/tool.go": p.swap("tool/tool.go", "1", "2")})
}
