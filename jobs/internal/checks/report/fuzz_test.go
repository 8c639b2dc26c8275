package report_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/golang"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
	"github.com/errand-bot/errand/jobs/proof"
)

// fuzzTests holds a reader to two properties. Whatever it makes of any input is well formed and bounded. And when
// failing writes that input into a report, as what a failing test printed, the report does not read as a clean one.
func fuzzTests(f *testing.F, read func([]byte) (*Tests, error), failing func(printed string) string, seeds ...string) {
	tests, err := read([]byte(failing("got 1")))
	require.NoError(f, err)
	require.Equal(f, proof.Counts{Failed: 1}, tests.Counts())
	require.Empty(f, tests.Incomplete)
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tests, err := read([]byte(text)); err == nil {
			requireWellFormed(t, tests)
			both := Merge(tests, tests)
			requireWellFormed(t, both)
			require.Equal(t, 2*tests.Counts().Failed, both.Counts().Failed, "a merge loses no failure")
		}
		if tests, err := read([]byte(failing(text))); err == nil {
			require.True(t, tests.Counts().Failed > 0 || len(tests.Broken) > 0 || tests.Incomplete != "", "%+v", tests)
		}
	})
}

func requireWellFormed(t *testing.T, tests *Tests) {
	seen := map[string]bool{}
	for _, c := range tests.Cases {
		require.False(t, seen[c.ID()], "two tests are %q", c.ID())
		require.Contains(t, []proof.Status{proof.Pass, proof.Fail, proof.Skip}, c.Status)
		require.True(t, c.Status == proof.Fail || c.Output == "")
		require.LessOrEqual(t, len(c.ID()), 3*MaxName)
		require.LessOrEqual(t, len(c.Output), MaxOutput+1)
		seen[c.ID()] = true
	}
	for _, b := range tests.Broken {
		require.Contains(t, []proof.Status{proof.NoBuild, proof.Fail}, b.Status)
		require.LessOrEqual(t, len(b.Name), 2*MaxName)
		require.LessOrEqual(t, len(b.Output), MaxOutput+1)
	}
}

func indented(text, by string) string { return by + strings.ReplaceAll(text, "\n", "\n"+by) }

func quoted(text string) []byte {
	encoded, _ := json.Marshal(text)
	return encoded
}

func FuzzGoJSON(f *testing.F) {
	fuzzTests(f, golang.ReadTests, func(printed string) string {
		return fmt.Sprintf(`{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":%s}
{"Action":"fail","Package":"p","Test":"TestA"}
{"Action":"fail","Package":"p"}`, quoted(printed))
	}, fixture(f, "go.json"), `{"Action":"pass","Package":"p","Test":"TestA"}`)
}

func FuzzGoText(f *testing.F) {
	fuzzTests(f, golang.ReadTests, func(printed string) string {
		return "=== RUN   TestA\n" + printed + "\n--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tp\t0.1s\n"
	}, fixture(f, "go-verbose.txt"), fixture(f, "go-plain.txt"), "--- PASS: TestA (0.00s)\nPASS\nok  \tp\t0.1s",
		`{"Action":"pass","Package":"p"}`)
}

func FuzzCargoTest(f *testing.F) {
	fuzzTests(f, rust.ReadTests, func(printed string) string {
		return "running 1 test\ntest a ... FAILED\n\nfailures:\n\n---- a stdout ----\n" + printed +
			"\nfailures:\n    a\n\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\n"
	}, fixture(f, "cargo.txt"), fixture(f, "cargo-broken.txt"), "error: could not compile "+strings.Repeat("a", 2*MaxOutput))
}

func FuzzJUnit(f *testing.F) {
	fuzzTests(f, JUnit, func(printed string) string {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(printed))
		return fmt.Sprintf(`<testsuite><testcase name="%s"><failure message="%[1]s">%[1]s</failure></testcase></testsuite>`, &escaped)
	}, fixture(f, "mocha.xml"), fixture(f, "node.xml"), fixture(f, "pytest.xml"), fixture(f, "pytest-interrupted.xml"), fixture(f, "vitest.xml"))
}

func FuzzTAP(f *testing.F) {
	fuzzTests(f, TAP, func(printed string) string {
		return "not ok 1 - a\n  ---\n  error: |-\n" + indented(printed, "    ") + "\n  ...\n1..1\n"
	}, fixture(f, "node.tap"), "ok a\nok a (2)\nok a\n  ok b\n ok c\n1..3")
}

func requireSoundFindings(t *testing.T, scan *Scan) {
	for _, f := range scan.Findings {
		require.True(t, f.File == "" || filepath.IsLocal(f.File), f.File)
		require.Contains(t, []string{"error", "warning", "note"}, f.Level)
		require.True(t, 0 <= f.StartLine && f.StartLine <= f.EndLine, "lines %d to %d", f.StartLine, f.EndLine)
		require.LessOrEqual(t, len(f.Message), MaxOutput)
	}
}

// A finding is in the repository or nowhere, and no words of its own make an error less than one.
func FuzzSARIF(f *testing.F) {
	f.Add(bicepLog)
	f.Add("file:///workspace/%2e%2e/etc")
	f.Add(`{"runs": [{"tool": {"driver": {"rules": [null, {"id": "r"}]}}, "results": [{"ruleIndex": 1, "locations": [null]}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if scan, err := SARIF([]byte(text), "web", nil); err == nil {
			requireSoundFindings(t, scan)
		}
		scan, err := SARIF(fmt.Appendf(nil, `{"runs": [{"results": [{"ruleId": %s, "level": "error", "message": {"text": %[1]s},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": %[1]s}}}]}]}]}`, quoted(text)), "web", nil)
		require.NoError(t, err)
		requireSoundFindings(t, scan)
		require.Len(t, scan.Findings, 1)
		require.Equal(t, "error", scan.Findings[0].Level)
	})
}

// Coverage is a share of something, and saying everything twice does not change it.
func FuzzCoverage(f *testing.F) {
	f.Add(fixture(f, "cover.out"))
	f.Add(fixture(f, "node.lcov"))
	f.Add(`<coverage><packages><package><classes><class filename="a"><lines><line number="1" hits="2"/></lines></class></classes></package></packages></coverage>`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func([]byte) (Coverage, error){golang.ReadCoverage, LCOV, Cobertura} {
			once, err := read([]byte(text))
			if err != nil {
				continue
			}
			require.True(t, 0 <= once.Covered && once.Covered <= once.Total && once.Total > 0, "%+v", once)
			if !strings.Contains(text, "DA:") || strings.HasPrefix(text, "SF:") {
				twice, err := read([]byte(text + "\n" + text))
				require.NoError(t, err)
				require.Equal(t, once.Total, twice.Total)
			}
		}
	})
}

func FuzzEvents(f *testing.F) {
	fuzzTests(f, Events, func(printed string) string {
		return fmt.Sprintf(`{"event":"fail","name":"a","output":%s}`+"\n"+`{"event":"end"}`, quoted(printed))
	}, `{"event":"start","id":"1","name":"a"}`+"\n"+`{"event":"unloaded","suite":"b"}`)
}

func FuzzProve(f *testing.F) {
	fuzzTests(f, TAP, func(printed string) string {
		return "t/a.t .. \nnot ok 1 - a\n" + indented(printed, "# ") + "\n1..1\nResult: FAIL\n"
	}, "t/a.t .. \nok 1\n1..1\nok\nt/b.t .. skipped: later\nResult: PASS\n")
}
