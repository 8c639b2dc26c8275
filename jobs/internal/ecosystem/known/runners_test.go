package known

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

func TestNarrow(t *testing.T) {
	function := report.Case{Suite: "m/p", Name: "tests::adds", Declared: "adds"}
	title := report.Case{Name: "sums a+b", Declared: "a+b"}
	for _, tc := range []struct {
		args, script string
		test         report.Case
		want         string
	}{
		{"go test -json ./...", "", function, "go test -run=^(adds)$ -json m/p"},
		{"go test -tags x ./...", "", function, "go test -run=^(adds)$ -tags x ./..."},
		{"go test -json ./...", "", report.Case{Suite: "m/p"}, "go test -json m/p"},
		{"uv run pytest -q", "", function, "uv run pytest -q -k adds"},
		{"pytest -k slow", "", function, ""},
		{"pytest", "", title, ""},
		{"cargo test --offline", "", function, "cargo test --offline -- --exact tests::adds"},
		{"npm test -- --reporter xunit", "c8 mocha test/", title, `npm test -- --reporter xunit --grep=(a\+b)$`},
		{"pnpm test", "tsc && vitest run", title, `pnpm test --testNamePattern=(a\+b)$`},
		{"npm test", "jest", title, ""},
		{"pnpm test", "jest && eslint .", title, ""},
		{"sh run.sh", "", title, ""},
	} {
		got, ok := Narrow(strings.Fields(tc.args), tc.script, []report.Case{tc.test})
		if assert.Equal(t, tc.want != "", ok, tc.args) && ok {
			assert.Equal(t, tc.want, strings.Join(got, " "))
		} else {
			assert.Equal(t, tc.args, strings.Join(got, " "))
		}
	}
}

func TestResume(t *testing.T) {
	done := []report.Case{{Declared: "TestA"}, {Declared: "TestA", Variant: "x"}, {Declared: "TestB"}}
	got, ok := Resume(strings.Fields("go test -json -tags x ./a/... m/b"), "m/p", done)
	assert.True(t, ok)
	assert.Equal(t, "go test -skip=^(TestA|TestB)$ -json -tags x m/p", strings.Join(got, " "))
	_, ok = Resume(strings.Fields("make test"), "m/p", done)
	assert.False(t, ok)
}

func TestARunnerThatSaysItStoppedEarly(t *testing.T) {
	assert.Contains(t, StoppedEarly([]byte("F\n!!!!!! stopping after 1 failures !!!!!!\n1 failed\n")), "stopping after 1")
	assert.Contains(t, StoppedEarly([]byte("!! _pytest.outcomes.Exit: no database !!\n")), "no database")
	assert.Contains(t, StoppedEarly([]byte("error: test failed, to rerun pass `--lib`\n")), "--no-fail-fast")
}
