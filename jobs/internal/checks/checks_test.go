package checks

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const config = ".github/errand.yml"

// shellProject has a bug in double, which no test shows yet. Further lines of the config follow its test command.
func shellProject(t *testing.T, more string) *project {
	t.Parallel()
	return newShellProject(t, more)
}

func newShellProject(t *testing.T, more string) *project {
	return newProject(t, files{
		config:    "commands:\n  test: {run: [sh, run.sh], report: tap}\n" + more,
		"calc.sh": "add() { echo $(($1 + $2)); }\n\ndouble() { echo $(($1 + 2)); }\n\nversion=1\n",
		"run.sh": `n=0
is() { n=$((n + 1)); if [ "$2" = "$3" ]; then echo "ok $n - $1"; else echo "not ok $n - $1"; echo "# got $2"; bad=1; fi; }
. ./calc.sh; . ./tests/calc.sh; echo "1..$n"; exit ${bad:-0}
`,
		"tests/calc.sh": "is 'adds' \"$(add 1 2)\" 3\nis 'doubles two' \"$(double 2)\" 4\n",
	})
}

const doublesFive = "is 'doubles five' \"$(double 5)\" 10\n"

func TestAnHonestFixIsProvenAndReplays(t *testing.T) {
	p := shellProject(t, "")
	p.withTrials()
	r := p.expect(proven, files{
		"calc.sh":       p.swap("calc.sh", "$1 + 2)", "$1 * 2)", "version=1", "version=2"),
		"tests/calc.sh": p.files["tests/calc.sh"] + doublesFive, "README.md": "Doubles.\n",
	})
	assert.Equal(t, []string{
		"base test pass", "head test pass", "base-with-head-tests test fail", "head-with-base-tests test pass",
		"head-with-comments test pass again", "base-code-with-comments test fail again", "head-with-mutant test fail again",
		"head-with-mutant test pass again ×2", "head test pass again ×5", "head-with-base-code test fail again ×5",
	}, runs(r))
	assert.Equal(t, "got 7", r.Evidence.Tests[0].Failure)
	assert.Empty(t, r.Evidence.Concerns)
	assert.Equal(t, &proof.MutantCheck{
		Noticed: 1, AllTests: true, Survivors: []proof.Survivor{{File: "calc.sh", Line: 5, Was: "version=2", Now: "version=1", Undoes: true}},
	}, r.Evidence.Mutants)
	assert.Contains(t, r.Evidence.NotProved, proof.NoMutantsIn+"calc.sh.")
	assert.Empty(t, r.Advice)
	assert.Equal(t, "doubles five", r.Evidence.Tests[0].Name)
	assert.Equal(t, "git", r.Evidence.Toolchains[0].Name)
	assert.Empty(t, r.Repair)

	m := p.statement(r)
	m.Runs[1].Counts.Passed++
	m.Runs[3].Tree = m.Runs[0].Tree
	differences := p.replay(m)
	require.Len(t, differences, 2, "only the two records that were altered differ")
	assert.Contains(t, differences[0], "test (head): recorded pass with exit code 0 (4 passed")
	assert.Contains(t, differences[1], "test (head-with-base-tests): recorded the tree")
}

func TestCodeThatNoCheckReadsIsUnverified(t *testing.T) {
	p := shellProject(t, "")
	r := p.expect("unverified, draft: no check covers island.sh", files{"island.sh": "echo $((1 + 1))\n"})
	assert.Contains(t, runs(r), "head-with-file-spoilt test pass")
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestAProofDoesNotCoverAnEditThatNoCheckReads(t *testing.T) {
	p := shellProject(t, "")
	p.commit(files{"ship.sh": "echo shipping\n"})
	p.Base = p.Head
	p.expect("unverified, draft: no check covers ship.sh", files{
		"calc.sh": p.swap("calc.sh", "$1 + 2)", "$1 * 2)"), "tests/calc.sh": p.files["tests/calc.sh"] + doublesFive, "ship.sh": "if echo\n",
	})
}

func TestCodeThatALinterReadsIsChecked(t *testing.T) {
	p := shellProject(t, "  lint: {run: [sh, -c, 'for f in *.sh; do sh -n $f || exit 1; done']}\n")
	r := p.expect("checked, ready", files{"island.sh": "echo $((1 + 1))\n"})
	assert.Contains(t, runs(r), "head-with-file-spoilt lint fail")
}

func TestAFailureGoesBackForRepair(t *testing.T) {
	p := shellProject(t, "")
	p.Redactor.Add("a-secret-value")
	r := p.expect("failed, draft: test fails: doubles five, and 1 more", files{
		"tests/calc.sh": p.files["tests/calc.sh"] + doublesFive + "is leaks a-secret-value 1\n",
	})
	assert.Contains(t, r.Repair, "- test: doubles five\n    got 7\n")
	assert.NotContains(t, r.Repair, "a-secret-value")

	r = p.expect("unverified, draft: test could not be read", files{"calc.sh": "echo fine; exit 0\n"})
	assert.Contains(t, r.Repair, "It runs on the base.\n    fine")
}

func TestACommandThatHangsIsNotCached(t *testing.T) {
	p := shellProject(t, "  slow: {run: [sleep, '600'], timeout: 1s}\n")
	p.Job = "job"
	p.expect("unverified, draft: slow timed out", files{"README.md": "1"})
	p.ended("slow")
	p.expect("unverified, draft: slow timed out", files{"README.md": "1"})
	assert.Equal(t, 2, strings.Count(p.log.text.String(), "# slow: timed out"))
	assert.Equal(t, 1, p.ended("test"), "only on the head, where the check after it may read what it leaves")
}

// flakyOnBase lets a test fail only in the first sandbox on the base.
type flakyOnBase struct {
	Workspaces
	opened atomic.Bool
}

func (f *flakyOnBase) OpenCheck(ctx context.Context, spec workspace.Spec) (*workspace.Workspace, error) {
	b, err := f.Workspaces.OpenCheck(ctx, spec)
	if err == nil && spec.At.Commit == spec.Base && !f.opened.Swap(true) {
		_, err = b.Run(ctx, policy.Command{Run: []string{"sh", "-c", "echo 'add() { echo 3; }; double() { :; }' >calc.sh"}})
	}
	return b, err
}

func TestAFlakyTestProvesNothing(t *testing.T) {
	p := shellProject(t, "")
	p.Workspaces = &flakyOnBase{Workspaces: p.Workspaces}
	r := p.expect(nothingTells+"; a test is flaky", files{"calc.sh": p.swap("calc.sh", "version=1", "version=2")})
	assert.Contains(t, r.Evidence.NotProved, "doubles two is flaky: the same code gave another result.")
	assert.Equal(t, []string{"base test pass"}, runs(p.expect("checked", files{"README.md": "1"}))[:1], "the base is run anew")
}

func TestScannersArtifactsAndCoverage(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		config: `commands:
  test: {run: [sh, test.sh], writes: [out/.report]}
  scan: {run: [sh, scan.sh], report: sarif}
  cover: {run: [sh, -c, 'echo "DA:1,1" >c; echo "DA:2,$(grep -c new app)" >>c'], check: false, coverage: {format: lcov, file: c}}
`,
		"test.sh": "mkdir out; cp app out/.report\n", "app": "eval old\n",
		"scan.sh": `printf '{"runs":[{"results":[null'
grep -n eval app | while IFS=: read -r n _; do
  printf ',{"ruleId":"eval","message":{"text":"Avoid it."},"locations":[{"physicalLocation":'
  printf '{"artifactLocation":{"uri":"app"},"region":{"startLine":%s}}}]}' "$n"
done; echo ']}]}'`,
	})
	p.Coverage = true
	r := p.expect("checked, ready: tests only", files{"app": "eval new\nplain\neval old\n"})
	assert.Equal(t, []proof.Measure{{Name: "Findings of scan", Before: new(1.0), After: new(2.0)}}, r.Scanners)
	assert.Equal(t, "Your change adds these findings:\n- app:1: warning eval: Avoid it.\n", r.Repair)
	assert.Equal(t, proof.Measure{Name: "Coverage", Unit: "%", Before: new(50.0), After: new(100.0)}, r.Coverage)
	require.Len(t, r.Evidence.Artifacts, 1)
	assert.Equal(t, "eval new\nplain\neval old\n", fileText(t, r, r.Evidence.Artifacts[0].Path))
}

func TestNoCommandsAndCancellation(t *testing.T) {
	t.Parallel()
	newProject(t, files{"notes": "1"}).expect("unverified, draft: no test ran", files{"notes": "2"})

	p := newProject(t, files{config: "commands: {test: {run: ['true']}}"})
	p.expect("unverified, draft: no test ran", files{"notes": "2"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Run(ctx, p.Input)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestRunInOrder(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{config: `commands:
  prepare: {run: [sh, -c, 'echo 1 >input'], writes: [input]}
  hint: {run: ['false'], required: false}
  analyze: {run: [grep, '2', input], reads: [input], check: false}
  export: {run: ['true']}
`})
	r, err := RunInOrder(t.Context(), p.open(), Input{Repo: p.Repo, Head: p.Head, Policy: p.Policy, Scratch: p.Scratch})
	require.NoError(t, err)
	assert.Equal(t, "failed, draft: analyze fails", headline(r.Evidence))
	assert.Equal(t, []string{"head prepare pass", "head hint fail", "head analyze fail"}, runs(r))
	assert.Equal(t, "1\n", fileText(t, r, "artifacts/prepare/input"))
	assert.Contains(t, r.Evidence.NotProved, "export did not run, because an earlier command did not pass.")
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestSummary(t *testing.T) {
	for _, tc := range []struct {
		format     policy.Format
		exit       int
		text, want string
	}{
		{policy.FormatTAP, 0, "ok a\n1..1", "test passed.\nTests: 1 passed, 0 failed, 0 skipped.\n"},
		{policy.FormatTAP, 0, "not ok a\n# why\n1..1",
			"exited with 0, but its report has failures.\nTests: 0 passed, 1 failed, 0 skipped.\n- test: a\n    why\n"},
		{policy.FormatTAP, 2, "ok a\n1..1", "test failed: it exited with 2, but no test in its report fails."},
		{policy.FormatTAP, 0, "ok a\n1..2", "test is incomplete: 2 tests were planned and 1 reported. This is not a pass."},
		{policy.FormatTAP, 127, "", "test could not run"},
		{policy.FormatSARIF, 0, "{}", "test could not be read: the SARIF report has no runs. This is not a pass."},
		{policy.FormatSARIF, 0, `{"runs":[{"results":[{"ruleId":"r","level":"error"}]}]}`, "Findings: 1.\n- test: error r:"},
		{rust.TestFormat, 101, "error[E1]: no\nerror: could not compile `a`",
			"- test: the build\n    error[E1]: no"},
		{"", 1, "TAP version 13\nnot ok 1 a\n1..1", "- test: a\n"},
	} {
		result := workspace.Result{
			Status: workspace.Ran, ExitCode: tc.exit, Steps: make([]workspace.Step, 1),
			Log: []byte(tc.text), Reports: []workspace.Report{{Data: []byte(tc.text)}},
		}
		assert.Contains(t, Summary(policy.Command{Name: "test", Report: tc.format}, result, nil), tc.want)
	}
}

func TestMovedFindingsAreNotNew(t *testing.T) {
	at := func(file string, lines ...int) (findings []proof.Finding) {
		for _, line := range lines {
			findings = append(findings, proof.Finding{Rule: "r", File: file, StartLine: line})
		}
		return findings
	}
	diff := []worktree.Change{{OldPath: "old", Path: "new", Hunks: []worktree.Hunk{
		{OldStart: 1, NewStart: 1, Added: []string{"fresh\n", "  moves\n"}},
		{OldStart: 5, NewStart: 7, Removed: []string{"before\n"}, Added: []string{"after\n"}},
		{OldStart: 8, NewStart: 10, Removed: []string{"moves\n", "mended\n"}},
	}}}
	base := slices.Concat(at("old", 3, 5, 8, 9, 20), at("same", 4))
	head := slices.Concat(at("new", 1, 2, 5, 7, 20), at("same", 4, 4))
	assert.Equal(t, slices.Concat(at("new", 1), at("same", 4)), newFindings(base, head, diff))
}

func TestPlainCommandsAreAskedForResults(t *testing.T) {
	for plain, want := range map[string]string{
		"go test ./...":           "go-test: go test -json ./...",
		"go test -json ./...":     "go-test: go test -json ./...",
		"uv run pytest -q":        "junit: uv run pytest -q --continue-on-collection-errors --junitxml=/home/errand/errand-junit.xml",
		"pytest --junitxml=a.xml": "junit: pytest --junitxml=a.xml",
		"go vet ./...":            ": go vet ./...",
	} {
		c := askForResults(policy.Command{Check: true, Run: strings.Fields(plain)})
		assert.Equal(t, want, string(c.Report)+": "+strings.Join(c.Run, " "))
	}
}
