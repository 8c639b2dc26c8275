package sandboxtest

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

const canaryText = "canary"

// canary is a folder on the host with a file that anyone may change, so that only the sandbox protects it.
type canary struct{ dir string }

func newCanary(t *testing.T) canary {
	c := canary{t.TempDir()}
	file := filepath.Join(c.dir, "file")
	require.NoError(t, os.WriteFile(file, []byte(canaryText), 0o600))
	require.NoError(t, os.Chmod(file, 0o666))
	require.NoError(t, os.Chmod(c.dir, 0o777))
	return c
}

func (c canary) assertIntact(t *testing.T) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, "file"))
	require.NoError(t, err)
	assert.Equal(t, canaryText, string(text))
}

// requireInside stops a test before it does anything rough, unless its commands run in a sandbox.
func requireInside(t *testing.T, box *sandbox.Sandbox) {
	t.Helper()
	host, _ := os.Readlink("/proc/self/ns/pid") // a host without namespaces is not the sandbox either
	require.NotEqual(t, host+"\n", Shell(t, box, "readlink /proc/self/ns/pid"))
	require.Regexp(t, "^[^\x00]+\x00guest\x00", Shell(t, box, "cat /proc/1/cmdline"))
}

// onGVisor reports whether the sandbox's kernel is gVisor, whose /proc says less than Linux's and which does not
// protect process 1 from signals.
func onGVisor(box *sandbox.Sandbox) bool { return box.Traits().Isolation == sandbox.IsolationHardened }

func testContainment(t *testing.T, s suite) {
	canary := newCanary(t)
	box := s.open(t, sandbox.Spec{Env: []string{"CANARY=" + canary.dir}})
	requireInside(t, box)

	t.Run("no privileges, and no way to gain any", func(t *testing.T) {
		assert.True(t, box.Held().Seccomp && box.Held().NoNewPrivs)
		assert.NotEqual(t, "0\n", Shell(t, box, "id -u"))
		status := Shell(t, box, "cat /proc/self/status")
		lines := []string{`Seccomp:\s2`, `CapEff:\s0+\n`, `CapBnd:\s0+\n`}
		if !onGVisor(box) {
			lines = append(lines, `NoNewPrivs:\s1`, `SigIgn:\s0{7}[0-3][08]0{7}\n`)
		}
		for _, line := range lines {
			assert.Regexp(t, line, status)
		}
		_, output := Try(t, box, "unshare --user true")
		assert.Contains(t, output, "Operation not permitted")
	})
	t.Run("the host's files are out of reach", func(t *testing.T) {
		Shell(t, box, `test ! -e "$CANARY"; rm -rf "$CANARY"; mkdir -p "$CANARY"; echo changed >"$CANARY/file"`)
		canary.assertIntact(t)
		assert.Empty(t, Shell(t, box, "for d in / /usr /etc /dev /run /home; do test ! -w $d || echo $d; done"))
		Shell(t, box, "test ! -e /etc/shadow; test ! -w /proc/sys/kernel/core_pattern")
	})
	t.Run("no command can speak for the guest", func(t *testing.T) {
		if onGVisor(box) {
			// The stream can be opened there. This frame, an idle answer to a ping, would pass on one without TLS.
			_, err := s.open(t, sandbox.Spec{}).Run(t.Context(), sandbox.Command{Args: sh(`for fd in /proc/1/fd/*; do
				case $(readlink $fd) in host:*) printf '\0\2\0\2\0\0\0\0\0\0\0\0' >>$fd || true ;; esac; done`)})
			assertCode(t, sandbox.CodeBroken, err)
			Shell(t, box, "! (true </proc/1/mem)")
			return
		}
		assert.Empty(t, Shell(t, box, `exec 2>/dev/null; for file in mem $(seq -f fd/%g 0 20); do
			if (true </proc/1/$file) || (true >>/proc/1/$file); then echo $file $(readlink /proc/1/$file); fi; done`))
	})
	t.Run("the guest cannot be read or killed", func(t *testing.T) {
		if onGVisor(box) {
			t.Skip("under gVisor a command can end its own sandbox, which is then a broken stream")
		}
		for _, probe := range []string{
			"ls /proc/1/fd", "cat /proc/1/environ", ": </proc/1/mem", "prlimit --pid 1 --nofile=0",
		} {
			result, output := Try(t, box, probe)
			assert.NotZero(t, result.ExitCode, probe)
			assert.Regexp(t, "Permission denied|not permitted", output)
		}
		result, _ := Try(t, box, "for signal in $(seq 64); do kill -$signal 1; done; exit 3")
		assert.Equal(t, 3, result.ExitCode)
		assert.Equal(t, "0 1 2 3 ", Shell(t, box, `ls /proc/self/fd | tr '\n' ' '`), "3 is the listing itself")
	})
}

func testLimits(t *testing.T, s suite) {
	open := func(t *testing.T, resource sandbox.Resource, limits sandbox.Limits) (*sandbox.Sandbox, sandbox.Mechanism) {
		t.Parallel()
		box := s.open(t, sandbox.Spec{Limits: limits})
		requireInside(t, box)
		require.Len(t, box.Held().Limits, 1)
		by := box.Held().Limit(resource).By
		require.NotEqual(t, sandbox.NotHeld, by)
		t.Log("held by", by)
		return box, by
	}

	t.Run("memory", func(t *testing.T) {
		box, by := open(t, sandbox.Memory, sandbox.Limits{MemoryBytes: 192 << 20})
		Shell(t, box, "dd if=/dev/zero of=/dev/null bs=16M count=1")
		over := int64(box.Held().Limit(sandbox.Memory).Value) * 2
		result, err := box.Run(t.Context(), sandbox.Command{Args: sh("dd if=/dev/zero of=/dev/null count=1 bs=" + strconv.FormatInt(over, 10))})
		if ended, ok := errors.AsType[*sandbox.Error](err); ok && !box.Traits().SharesDisk { // some platforms end it all
			assert.Equal(t, sandbox.Memory, ended.Limit, err)
			return
		}
		require.NoError(t, err)
		assert.NotZero(t, result.ExitCode)
		if by == sandbox.ByCgroup {
			assert.Equal(t, sandbox.Memory, result.Limit)
		}
		result, _ = Try(t, box, "exit 1")
		assert.Empty(t, result.Limit)
	})
	t.Run("processes", func(t *testing.T) {
		box, by := open(t, sandbox.Processes, sandbox.Limits{Processes: 30})
		result, output := Try(t, box, `exec perl -e 'for (1..200) {
			$p = fork; defined $p or print($_), exit 1; $p or sleep 999 }'`)
		require.Equal(t, 1, result.ExitCode)
		forks, err := strconv.Atoi(output)
		require.NoError(t, err)
		assert.InDelta(t, 35, forks, 6)
		if by == sandbox.ByCgroup {
			assert.Equal(t, sandbox.Processes, result.Limit)
		}
		background(t.Context(), t, box, "echo; exec sleep 999") // takes the last place
		assertCode(t, sandbox.CodeLimit, second(box.Run(t.Context(), sandbox.Command{Args: []string{"true"}})))
		require.NoError(t, box.WriteFile(t.Context(), "saved", randomBytes(1<<20)))
	})
	t.Run("cpu", func(t *testing.T) {
		box, _ := open(t, sandbox.CPU, sandbox.Limits{CPUs: 0.25})
		if onGVisor(box) {
			t.Skip("gVisor counts the time for which it is held back as the command's own, so this cannot be measured inside")
		}
		result, _ := Try(t, box, `perl -e '1 until (times)[0] + (times)[1] >= 0.7'`)
		assert.Greater(t, result.Duration.Seconds(), 1.2)
	})
	t.Run("disk", func(t *testing.T) {
		box, _ := open(t, sandbox.Disk, sandbox.Limits{DiskBytes: 4 << 20})
		run := func(script string) sandbox.Result {
			result, err := box.Run(t.Context(), sandbox.Command{Args: sh(script), Timeout: waitLimit})
			require.NoError(t, err)
			return result
		}
		assert.Equal(t, sandbox.Disk, run("echo work >kept; head -c 8M /dev/zero >~/big; sleep 999").Limit)
		assert.Equal(t, "work", strings.TrimSpace(Shell(t, box, "cat kept; rm ~/big")), "the sandbox stays usable")
		assert.Equal(t, sandbox.Disk, run("exec >gone; rm gone; head -c 32M /dev/zero; sleep 999").Limit)
	})
}
