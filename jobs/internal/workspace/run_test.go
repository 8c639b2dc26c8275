package workspace

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestRun(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, backend, "mkdir sub; echo a >sub/a; echo b >b; ln -s /etc/passwd link", `
commands:
	env: {run: [sh, -c, 'echo "$PWD $CI $GOFLAGS $PYTHONDONTWRITEBYTECODE"; exit 4'], dir: sub, env: {GOFLAGS: -tags=x}}
	show: {run: [cat, "{path}"], dir: sub, report: tap, check: false}
	needs: {run: ["true"], reads: [absent]}
	elsewhere: {run: ["true"], dir: absent}
`), t.Context()
		w := f.check()
		result := f.run(w, "env")
		assert.Equal(t, []any{Ran, 4}, []any{result.Status, result.ExitCode})
		assert.Equal(t, "/workspace/sub true -count=1 -tags=x 1\n", string(result.Log))
		assert.Positive(t, result.Duration)

		assert.Equal(t, []Report{
			{Label: "sub/a", Source: "stdout", Data: []byte("a\n")}, {Label: "b", Source: "stdout", Data: []byte("b\n")},
		}, f.run(w, "show", "sub/a", "b").Reports)
		for _, path := range []string{"link", "../etc/passwd", ".git/config", "b; id", "absent"} {
			result := f.run(w, "show", path)
			assert.Equal(t, []any{Refused, 0}, []any{result.Status, len(result.Steps)}, path)
		}
		assert.Equal(t, Refused, f.run(w, "needs").Status)
		assert.Equal(t, CouldNotStart, f.run(w, "elsewhere").Status)

		result, err := w.Shell(ctx, "{path}", 0)
		require.NoError(t, err)
		assert.Equal(t, 127, result.ExitCode, "a script is run as it is written")

		result, err = w.Run(ctx, policy.Command{Run: []string{"sleep", "600"}, Timeout: time.Millisecond})
		require.NoError(t, err)
		assert.Equal(t, TimedOut, result.Status)
		assert.Equal(t, "long", f.shell(w, "#"+strings.Repeat("x", 300_000)+"\necho long"))
	})
}

func TestStepsReportOnTheirOwnStreams(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), "touch main.x", "base: dev")
	both := []string{"sh", "-c", "echo out; echo err >&2; exit 1", "{path}"}
	result, err := f.check().Run(t.Context(), policy.Command{Report: policy.FormatSARIF, Steps: []policy.Step{
		{Name: "build", Run: both, Files: []string{"*.x"}, Stream: policy.Stderr},
		{Name: "lint", Run: both, Files: []string{"*.x"}, Stream: policy.Stdout},
	}})
	require.NoError(t, err)
	assert.Equal(t, []Report{
		{Label: "build main.x", Source: "stderr", Data: []byte("err\n")},
		{Label: "lint main.x", Source: "stdout", Data: []byte("out\n")},
	}, result.Reports)
}

func TestOnlyAFreshReportCounts(t *testing.T) {
	const policyFile = `
commands:
	named: {run: ["true"], report: junit, report_file: named.xml}
	flag: {run: ["true", -c, config.xml, --junitxml=flag.xml], report: junit}
	writes: {run: ["true"], report: junit, writes: ["out/*.xml"]}
	home: {run: [sh, -c, "test -e once || { echo '<testsuite/>' >~/reports/r.xml; touch once; }"], report: junit,
		report_file: /home/errand/reports/r.xml}
	many: {run: [sh, -c, "cd out; echo '<testsuite/>' >new.xml; echo '<coverage/>' >c.xml"], report: junit, writes: [out]}
	link: {run: [ln, -s, config.xml, link.xml], report: junit, report_file: link.xml}
	big-file: {run: [sh, -c, "seq 999 >big.xml"], report: junit, report_file: big.xml}
	big-stream: {run: [seq, "999"], report: tap}
`
	const committed = "mkdir out; for f in named flag out/old config; do echo '<testsuite/>' >$f.xml; done"
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, committed, policyFile)
		f.config.MaxReportBytes = 100
		for _, open := range []func() *Agent{f.check, f.agent} {
			b := open()
			assert.NotEmpty(t, f.run(b, "home").Reports[0].Data)
			for name, why := range map[string]string{
				"named": "did not write", "flag": "did not write", "home": "did not write", "link": "not a regular file",
				"big-file": "limit of 100 bytes", "big-stream": "limit of 100 bytes",
			} {
				report := f.run(b, name).Reports[0]
				assert.Empty(t, report.Data, name)
				assert.Contains(t, report.Unreadable, why, name)
			}
			result := f.run(b, "writes")
			assert.Equal(t, []Report{{Source: "stdout"}}, result.Reports)
			assert.Empty(t, result.Artifacts)
			assert.Equal(t, []Report{{Source: "out/new.xml", Data: []byte("<testsuite/>\n")}}, f.run(b, "many").Reports)

			f.shell(b, "test -f config.xml; rm once")
			capture, err := b.Capture(t.Context(), f.spec.At)
			require.NoError(t, err)
			assert.Equal(t, !b.holdsWork, capture.Changed, "commands neither remove the agent's files nor add to its change")
			require.NoError(t, b.Remove(t.Context()))
		}
	})
}

func TestArtifacts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), `cat >export <<'END'
mkdir out ~/private; echo private >~/private/file; echo key=a-known-secret >out/summary; seq 99 >out/big
ln -s ~/private/file out/link; mkfifo out/pipe; ln -s ../home/errand/private linked; touch undeclared
mkdir real; touch real/file; ln -s real alias
END`, "commands: {export: {run: [sh, export], writes: [out, linked/file, alias/file]}}")
	f.config.MaxArtifactBytes = 100
	f.config.Redactor = redact.New("a-known-secret")
	result := f.run(f.check(), "export")
	assert.Equal(t, []Artifact{{Path: "out/summary", Content: []byte("key=[redacted]\n")}}, result.Artifacts)
	assert.Subset(t, result.SkippedArtifacts, []string{
		`"alias/file" is not a regular file inside the workspace.`,
		`"out/big" is over the limit of 100 bytes for artifacts.`,
		`"out/link" is not a regular file inside the workspace.`,
		`"out/pipe" is not a regular file inside the workspace.`,
	})
}

func TestOutputStreamsAndCancelStopsTheCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), "", "base: dev")
	f.config.Redactor = redact.New("a-known-secret")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.log.onWrite = func(soFar string) {
		if strings.Contains(soFar, "\n[redacted] 42\n") {
			cancel()
		}
	}
	w := f.agent()
	_, err := w.Shell(ctx, "echo $$ >/tmp/pid; printf a-known-; echo secret $((6*7)); exec sleep 600", 0)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "gone", f.shell(w, "kill -0 $(cat /tmp/pid) 2>/dev/null || echo gone"))
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), "", "commands: {noisy: {run: [seq, '100000']}}")
	f.config.MaxLogBytes = 28
	result := f.run(f.check(), "noisy")
	assert.True(t, result.Truncated)
	assert.Equal(t, "1\n2\n3\n4\n5\n6\n7\n\n[588867 bytes left out: the output is over the limit of 28 bytes]\n\n99999\n100000\n",
		string(result.Log))
	assert.Contains(t, f.log.String(), "99999\n100000\n")
	assert.Less(t, len(f.log.String()), 300)
}

func TestOutputIsTheSameHoweverItIsSplit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "writes")
		var live bytes.Buffer
		out, all := newOutput(&live, 10), bytes.Join(writes, nil)
		for _, p := range writes {
			_, _ = out.Write(p)
		}
		require.Equal(t, string(all[:min(len(all), 10)]), live.String())
		want := string(all)
		if len(all) > 10 {
			want = want[:5] + string(out.gap(int64(len(all)-10))) + want[len(all)-5:]
		}
		require.Equal(t, want, string(out.bytes()))
	})
}

func TestAFullDiskIsALimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), "", "commands: {fill: {run: [sh, -c, "+
		"'for i in 1 2 3 4 5 6; do head -c 1000000 /dev/zero >f$i; done; sleep 600']}}")
	f.config.Limits.DiskBytes = 4 << 20
	result := f.run(f.check(), "fill")
	assert.Equal(t, []any{HitLimit, sandbox.Disk}, []any{result.Status, result.Limit})
}
