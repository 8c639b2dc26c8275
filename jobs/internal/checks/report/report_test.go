package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/golang"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
	"github.com/errand-bot/errand/jobs/proof"
)

// The files in testdata are the output of the real tools.
func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(data)
}

func results(t *Tests) []string {
	var lines []string
	for _, c := range t.Cases {
		lines = append(lines, string(c.Status)+" "+strings.TrimPrefix(c.ID(), "example.test/m/"))
	}
	for _, b := range t.Broken {
		lines = append(lines, "suite "+string(b.Status)+" "+strings.TrimPrefix(b.Name, "example.test/m/"))
	}
	return lines
}

func outputs(t *Tests) (all string) {
	for _, c := range t.Cases {
		all += c.Output
	}
	for _, b := range t.Broken {
		all += b.Output
	}
	return all
}

func TestReadersOfTests(t *testing.T) {
	goResults := []string{
		"suite did-not-build setup", "suite did-not-build broken", "suite fail mainfail", "pass mainfail TestFine",
		"fail hangs TestHang", "fail panics TestBoom", "pass ok TestPass", "fail ok TestFail", "skip ok TestSkip",
		"fail ok TestTable", "pass ok TestTable/a_b", "fail ok TestTable/a_b#01",
	}
	goQuotes := []string{"undefined: Missing", "got 1, want 2", "second is wrong", "panic: boom", "test timed out"}
	nodeResults := []string{
		"pass passes # really", "fail fails", "skip skipped", "skip todo", "pass outer > inner > same",
		"fail outer > inner > same (2)", "pass outer > fine", "suite did-not-build test/b.test.js", "pass test/helper.js",
	}
	for name, tc := range map[string]struct {
		read         func([]byte) (*Tests, error)
		input        string
		want, quotes []string
		incomplete   string
	}{
		"go json":    {read: golang.ReadTests, input: fixture(t, "go.json"), want: goResults, quotes: goQuotes},
		"go verbose": {read: golang.ReadTests, input: fixture(t, "go-verbose.txt"), want: goResults, quotes: goQuotes},
		"go cut short": {
			read: golang.ReadTests, input: `{"Action":"run","Package":"p","Test":"TestA"}`,
			want: []string{"fail p TestA"}, incomplete: "ends before package p",
		},
		"go with a count": {
			read: golang.ReadTests, input: "--- FAIL: TestA (0s)\n=== RUN   TestA\n--- PASS: TestA (0s)\nFAIL\tp\t1s\n",
			want: []string{"fail p TestA"},
		},
		"go before 1.24": {
			read: golang.ReadTests, input: "FAIL\tq [build failed]\n" + `{"Action":"skip","Package":"p"}`,
			want: []string{"suite did-not-build q"},
		},
		"cargo": {
			read: rust.ReadTests, input: fixture(t, "cargo.txt"), quotes: []string{"left: 2", "SIGABRT"},
			want: []string{
				"skip calc(src/lib.rs) tests::ignored", "fail calc(src/lib.rs) tests::fails",
				"pass calc(src/lib.rs) tests::passes", "pass calc(src/lib.rs) tests::panics", "pass api(tests/api.rs) passes",
				"suite fail crash(tests/crash.rs)", "pass calc(doc) src/lib.rs add", "pass calc(doc) src/lib.rs add (2)",
			},
		},
		"cargo compile error": {
			read: rust.ReadTests, input: fixture(t, "cargo-broken.txt"),
			want: []string{"suite did-not-build the build"}, quotes: []string{"cannot find function `gone`"},
		},
		"cargo on one thread": {
			read: rust.ReadTests, input: "running 2 tests\ntest a ... noise\nok\ntest b ... \nstack overflow\n",
			want: []string{"pass a", "fail b"}, quotes: []string{"stack overflow"},
		},
		"cargo with samples on one thread": {
			read: rust.ReadTests, want: []string{"fail ui", "pass plain"},
			input: "running 2 tests\ntest ui ... \ntest tests/ui/a.rs ... ok\ntest tests/ui/b.rs [should fail to compile] ... mismatch\n" +
				"FAILED\ntest plain ... ok\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n",
		},
		"cargo with samples on two threads": {
			read: rust.ReadTests, want: []string{"pass plain", "pass ui"},
			input: "running 2 tests\ntest tests/ui/a.rs ... test plain ... ok\nok\ntest tests/ui/b.rs ... ok\ntest ui ... ok\n" +
				"\ntest result: ok. 2 passed; 0 failed; 0 ignored\n",
		},
		"cargo with a harness that counts its samples": {
			read: rust.ReadTests, want: []string{"pass ui/a.rs"},
			input: "running 1 test\ntest ui/a.rs ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored\n",
		},
		"cargo quiet": {
			read: rust.ReadTests, input: "running 1 test\n.\ntest result: ok. 1 passed; 0 failed; 0 ignored;", incomplete: "totals",
		},
		"pytest": {
			read: JUnit, input: fixture(t, "pytest.xml"), quotes: []string{"assert 1 == 2", "No module named 'gone'"},
			want: []string{
				"suite did-not-build tests.test_b", "pass tests.test_a test_pass", "fail tests.test_a test_fail",
				"skip tests.test_a test_skip", "skip tests.test_a test_xfail", "fail tests.test_a test_error",
				"pass tests.test_a.TestK test_n[1]", "pass tests.test_a.TestK test_n[2]",
			},
		},
		"pytest interrupted": {
			read: JUnit, input: fixture(t, "pytest-interrupted.xml"), want: []string{"suite did-not-build tests.test_b"},
		},
		"node junit": {read: JUnit, input: "> npm banner\n" + fixture(t, "node.xml"), want: nodeResults},
		"vitest": {
			read: JUnit, input: fixture(t, "vitest.xml"),
			want: []string{
				"pass test/a.test.mjs outer > passes", "fail test/a.test.mjs outer > fails",
				"skip test/a.test.mjs outer > skipped", "suite did-not-build test/b.test.mjs",
			},
		},
		"mocha": {
			read: JUnit, input: fixture(t, "mocha.xml"),
			want: []string{"pass outer passes", "fail outer fails", "skip outer pending"},
		},
		"node tap": {
			read: TAP, input: fixture(t, "node.tap"), want: nodeResults, quotes: []string{"1 == 2", "Cannot find module"},
		},
		"tap with comments": {
			read: TAP, input: "1..3\r\nnot ok 1 a\r\n# got 4\r\nok\r\nnot ok 3 - c # skip\r\n",
			want: []string{"fail a", "pass unnamed", "fail c"}, quotes: []string{"got 4"},
		},
		"tap from two programs": {read: TAP, input: "1..1\nok 1 a\n1..1\nok 1 b\n", want: []string{"pass a", "pass b"}},
		"tap group that fails alone": {
			read: TAP, input: "    ok 1 a\n    1..1\nnot ok 1 g\n1..1\n", want: []string{"pass g > a", "fail g"},
		},
		"tap result in a diagnostic": {
			read: TAP, input: "not ok 1 a\n  ---\n  out: |\n    ok 2 b\n  ...\n1..1\n", want: []string{"fail a"},
		},
		"tap bail out": {
			read: TAP, input: "1..1\nok 1 a\nBail out! no db", want: []string{"pass a"}, incomplete: "no db",
		},
		"tap short plan": {
			read: TAP, input: "1..2\nok 1 a\n", want: []string{"pass a"}, incomplete: "2 tests were planned",
		},
		"tap no plan": {read: TAP, input: "ok 1 a\n", want: []string{"pass a"}, incomplete: "no plan"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := tc.read([]byte(tc.input))
			require.NoError(t, err)
			assert.ElementsMatch(t, tc.want, results(got))
			assert.Contains(t, got.Incomplete, tc.incomplete)
			assert.Equal(t, tc.incomplete == "", got.Incomplete == "", got.Incomplete)
			for _, text := range tc.quotes {
				assert.Contains(t, outputs(got), text)
			}
		})
	}
}

var readers = []func([]byte) (*Tests, error){golang.ReadTests, rust.ReadTests, JUnit, TAP}

func TestUnreadableInputIsAnError(t *testing.T) {
	for _, input := range []string{"", "All good!\n", "{}", `<testsuites><testcase name="a"/>`} {
		for i, read := range readers {
			_, err := read([]byte(input))
			assert.Error(t, err, "reader %d, %q", i, input)
		}
	}
	_, err := golang.ReadTests([]byte(fixture(t, "go-plain.txt") + "ok  \texample.test/m/quiet\t0.1s\n"))
	assert.ErrorContains(t, err, "add -json")
}

func TestJUnitCountsOnlyWhatItKnowsAsAPass(t *testing.T) {
	for want, cases := range map[proof.Status][]string{
		proof.Pass: {`/>`, `status="run" result="completed"/>`, `status="PASSED"><system-out>skipped</system-out></testcase>`},
		proof.Fail: {`status="fail"/>`, `status="Timeout"/>`, `status="run"><error/></testcase>`},
		proof.Skip: {
			`status="disabled"/>`, `status="notrun" result="suppressed"/>`, `status="run" result="skipped"/>`,
			`status="quarantined"/>`, `executed="False"/>`, `disabled="true"/>`, `><pending/></testcase>`, `><ignored/></testcase>`,
		},
	} {
		for _, rest := range cases {
			got, err := JUnit([]byte(`<testsuite><testcase name="a" ` + rest + `</testsuite>`))
			require.NoError(t, err)
			assert.Equal(t, want, got.Cases[0].Status, rest)
		}
	}
}

func TestACrashCutsItsSuiteOff(t *testing.T) {
	for _, name := range []string{"go.json", "go-verbose.txt"} {
		got, err := golang.ReadTests([]byte(fixture(t, name)))
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"example.test/m/hangs", "example.test/m/panics"}, got.CutOff, name)
	}
	got, err := rust.ReadTests([]byte(fixture(t, "cargo.txt")))
	require.NoError(t, err)
	assert.Equal(t, []string{"crash(tests/crash.rs)"}, got.CutOff)
	assert.Empty(t, known.StoppedEarly([]byte(fixture(t, "cargo.txt"))), "the other binaries ran")

	got, err = golang.ReadTests([]byte("=== RUN   TestWaits\n=== PAUSE TestWaits\n=== RUN   TestExits\nFAIL\tp\t1s\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"fail p TestExits"}, results(got), "a test that never had its turn has no result")
}

func TestReportsAreBounded(t *testing.T) {
	group := strings.Repeat("g", 1<<20)
	got, err := TAP([]byte("    ok 1 a\n    ok 2 b\nok 1 " + group + "\n1..1\n"))
	require.NoError(t, err)
	assert.Less(t, len(got.Cases[1].Name), 2*MaxName)
	assert.True(t, strings.HasSuffix(got.Cases[1].Name, "g > b"))

	_, err = JUnit([]byte("<testsuite>" + strings.Repeat("<testcase/>", MaxTests) + "</testsuite>"))
	assert.ErrorIs(t, err, ErrTooMany)
	_, err = JUnit([]byte("<testsuite><testcase>" + strings.Repeat("<error/>", MaxElements) + "</testcase></testsuite>"))
	assert.ErrorIs(t, err, ErrTooMany)
	_, err = golang.ReadTests([]byte(strings.Repeat("FAIL\tp [build failed]\n", MaxBroken+2)))
	assert.ErrorIs(t, err, ErrTooMany)
	_, err = rust.ReadTests([]byte(strings.Repeat("running 1 test\n Doc-tests a\n", MaxBroken+1)))
	assert.ErrorIs(t, err, ErrTooMany)
	_, err = SARIF([]byte(`{"runs": [{"results": [`+strings.Repeat("{},", MaxObjects)+`{}]}]}`), "", nil)
	assert.ErrorIs(t, err, ErrTooMany)
}

// This one is written from the format's description, with Bicep's habits: absolute URIs, charOffset, and no level.
const bicepLog = `WARNING: a line before the document
{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "bicep"}}, "results": [
  {"ruleId": "no-unused-params", "message": {"text": "Unused."}, "locations": [{"physicalLocation": {
    "artifactLocation": {"uri": "file:///workspace/my%20infra/main.bicep"}, "region": {"startLine": 3, "charOffset": 7}}}]},
  {"ruleId": "BCP192", "level": "error", "message": {"text": "Not restored."}, "locations": [{"physicalLocation": {
    "artifactLocation": {"uri": "file:///home/errand/x.bicep"}}}]}]}]}`

func TestSARIF(t *testing.T) {
	scan, err := SARIF([]byte(bicepLog), "", []string{"BCP192"})
	require.NoError(t, err)
	assert.Equal(t, &Scan{Incomplete: "BCP192: Not restored.", Findings: []proof.Finding{
		{Rule: "no-unused-params", Level: "warning", Message: "Unused.", File: "my infra/main.bicep", StartLine: 3, EndLine: 3},
		{Rule: "BCP192", Level: "error", Message: "Not restored."},
	}}, scan)

	scan, err = SARIF([]byte(`{"runs": [{"invocations": [{"executionSuccessful": false}],
		"tool": {"driver": {"rules": [{"id": "r", "defaultConfiguration": {"level": "error"}}]}},
		"results": [{"ruleIndex": 0, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.js"}}}]},
			{"kind": "pass"}, {"suppressions": [{"kind": "inSource"}]}, null]}]}`), "web", nil)
	require.NoError(t, err)
	assert.Equal(t, []proof.Finding{{Rule: "r", Level: "error", File: "web/a.js"}}, scan.Findings)
	assert.Contains(t, scan.Incomplete, "did not finish")

	scan, err = SARIF([]byte(`{"runs": [{"results": []}]}`), "", nil)
	require.NoError(t, err)
	assert.Equal(t, &Scan{}, scan)

	for _, input := range []string{"", "crashed", "{}", `{"runs": []}`, `{"runs": [null]}`, `{"runs": [{}]}`, bicepLog[:200]} {
		_, err := SARIF([]byte(input), "", nil)
		assert.Error(t, err, input)
	}
}

func TestCoverage(t *testing.T) {
	const cobertura = `<coverage><packages><package><classes><class filename="a.py">
		<methods><method><lines><line number="9" hits="1"/></lines></method></methods>
		<lines><line number="1" hits="2"/><line number="2" hits="0"/></lines></class></classes></package></packages></coverage>`
	for _, tc := range []struct {
		read  func([]byte) (Coverage, error)
		input string
		want  float64
	}{
		{golang.ReadCoverage, fixture(t, "cover.out"), 66.67},
		{golang.ReadCoverage, "mode: count\na.go:1.1,2.2 3 7\na.go:1.1,2.2 3 0\na.go:3.1,4.2 1 0\n", 75},
		{LCOV, "SF:a\nDA:1,1\nDA:2,0\nSF:b\nDA:1,0\nSF:a\nDA:2,5\nDA:3,0\n", 50},
		{LCOV, fixture(t, "node.lcov"), 100},
		{Cobertura, cobertura, 50},
	} {
		got, err := tc.read([]byte(tc.input))
		require.NoError(t, err)
		assert.InDelta(t, tc.want, got.Percent(), 0.01)
		for _, bad := range []string{"", "nonsense", "<coverage/>"} {
			_, err = tc.read([]byte(bad))
			assert.Error(t, err)
		}
	}
}
