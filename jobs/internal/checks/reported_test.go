package checks

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

func writeFiles(t *testing.T, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

// launch runs a shell script under the reporters, with no sandbox, and reads what it showed.
func launch(t *testing.T, dir, script string, scope ecosystem.Scope, env ...string) *verdict.Outcome {
	home := t.TempDir()
	reporters := filepath.Join(home, filepath.Base(ecosystem.ReporterDir))
	launcher := filepath.Join(home, "launcher")
	require.NoError(t, os.WriteFile(launcher, []byte(ecosystem.Launcher(known.Ecosystems, scope)), 0o644))
	command := exec.CommandContext(t.Context(), "sh", launcher, "sh", "-c", script)
	command.Dir = dir
	command.Env = append(append(os.Environ(), "CI=true"), env...)
	log, _ := command.CombinedOutput()
	result := workspace.Result{Status: workspace.Ran, ExitCode: command.ProcessState.ExitCode(), Log: log}
	written := os.DirFS(filepath.Join(reporters, "results"))
	require.NoError(t, fs.WalkDir(written, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(written, name)
		result.Reports = append(result.Reports, workspace.Report{Source: ecosystem.ResultsDir + "/" + name, Data: data})
		return err
	}))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("$ %s\n%s", script, log[max(0, len(log)-3000):])
		}
	})
	return read(policy.Command{Launcher: launcher}, result)
}

// summary has a line for each test and each broken suite.
func summary(o *verdict.Outcome) (lines []string) {
	if o.Tests == nil {
		return nil
	}
	for _, c := range o.Tests.Cases {
		lines = append(lines, string(c.Status)+" "+c.ID())
	}
	for _, b := range o.Tests.Broken {
		lines = append(lines, "broken "+b.Name)
	}
	return lines
}

func TestRunnersInAScript(t *testing.T) {
	// runner stands for a shim: it prints its first argument as TAP, and exits with its second.
	const runner = `runner() { (. "${PATH%%/bin:*}/reporter.sh"; new_report tap; run_printing sh -c 'printf "$0"; exit $1' "$@"); }; `
	const passes, fails = `runner 'ok 1 - a\n1..1\n' 0`, `runner 'not ok 1 - b\n1..1\n' 3`
	for _, tc := range []struct {
		name, script string
		status       proof.Status
		stepFails    bool
		want         string
	}{
		{"a later step passes", passes + " && true", proof.Pass, false, "pass a"},
		{"a later step fails", passes + " && false", proof.Fail, true, "pass a"},
		{"a failure hides no later runner", fails + " && " + passes, proof.Fail, false, "fail b, pass a"},
		{"a failure hides no later step", fails + " && false", proof.Fail, true, "fail b"},
		{"a pipe hides no failure", fails + " | cat", proof.Fail, false, "fail b"},
		{"an earlier step fails", "false && " + passes, proof.Fail, true, ""},
		{"a runner fails with no test to blame", fails + `; runner 'ok 1 - a\n1..1\n' 1`, proof.Fail, true, "fail b, pass a"},
		{"a runner says nothing", passes + "; runner '' 0", proof.Incomplete, false, "pass a"},
		{"a runner fails and says nothing", passes + "; runner '' 1", proof.Fail, true, "pass a"},
		{"projects stay apart", passes + "; cd web; " + passes, proof.Pass, false, "pass a, pass web a"},
		{"a script prints results of its own", passes + `; printf 'not ok 1 - own\n1..1\n'`, proof.Fail, false, "pass a, fail own"},
		{"no runner starts", "true", proof.Pass, false, ""},
		{"a program is missing", "no-such-program", proof.NotRun, true, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			o := launch(t, writeFiles(t, files{"web/a": ""}), runner+tc.script, ecosystem.Scope{})
			assert.Equal(t, tc.status, o.Status)
			assert.Equal(t, tc.stepFails, o.StepFails)
			assert.Equal(t, tc.want, strings.Join(summary(o), ", "))
		})
	}
}

func TestWhichCommandsGetReporters(t *testing.T) {
	l := newRecorder(Input{})
	test := policy.Command{Name: "all", Check: true, Run: []string{"make", "test"}}
	assert.NotEmpty(t, l.prepare(test).Launcher)

	narrowed := test
	narrowed.Run = ecosystem.WithScope(test.Run, ecosystem.Selection{{Declared: "it's a+b"}})
	assert.Contains(t, l.prepare(narrowed).Launcher, `'(it'\''s a\+b)'`)

	withSecret := test
	withSecret.Requires.Secrets = []string{"TOKEN"}
	assert.Empty(t, l.prepare(withSecret).Launcher, "its script must hear of a failure")

	l.withoutReporters = true
	assert.Empty(t, l.prepare(test).Launcher, "an older proof is replayed as it ran")
}
