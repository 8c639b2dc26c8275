package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func randomBytes(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func testCommands(t *testing.T, s suite) {
	ctx, box := t.Context(), s.open(t, sandbox.Spec{Env: []string{"A=spec", "B=spec"}})
	output := func(t *testing.T, command sandbox.Command) string {
		var stdout strings.Builder
		command.Stdout = &stdout
		result, err := box.Run(ctx, command)
		require.NoError(t, err)
		require.Zero(t, result.ExitCode)
		return stdout.String()
	}

	t.Run("use is measured, children included", func(t *testing.T) {
		result, err := box.Run(ctx, sandbox.Command{Args: sh(`perl -e '$x = "a" x (100 << 20)'; true`)})
		require.NoError(t, err)
		assert.Positive(t, result.Used.CPU)
		assert.Greater(t, result.Used.PeakMemory, int64(100<<20))
		assert.Less(t, result.Used.PeakMemory, int64(1<<30))
	})

	t.Run("arguments reach no shell", func(t *testing.T) {
		args := []string{"$(id)", "a b", "", "'\"", "\xff\n*"}
		printed := output(t, sandbox.Command{Args: append([]string{"printf", "%s|"}, args...)})
		assert.Equal(t, strings.Join(args, "|")+"|", printed)
	})
	t.Run("exit code and both outputs", func(t *testing.T) {
		var stdout, stderr strings.Builder
		command := sandbox.Command{Args: sh("echo out; echo err >&2; exit 7"), Stdout: &stdout, Stderr: &stderr}
		result, err := box.Run(ctx, command)
		require.NoError(t, err)
		assert.Equal(t, []any{7, "out\n", "err\n"}, []any{result.ExitCode, stdout.String(), stderr.String()})
		assert.Positive(t, result.Duration)
		assert.Equal(t, "1\n2\n3\n", Shell(t, box, "echo 1; echo 2 >&2; echo 3"))
		result, _ = Try(t, box, "kill -TERM $$")
		assert.Equal(t, 143, result.ExitCode)
	})
	t.Run("folder and environment", func(t *testing.T) {
		assert.Equal(t, "/workspace /home/errand\n", Shell(t, box, `mkdir sub; echo "$(pwd) $HOME"`))
		command := sandbox.Command{Args: sh(`echo "$(pwd) $A $B"`), Dir: "sub", Env: []string{"B=command"}}
		assert.Equal(t, "/workspace/sub spec command\n", output(t, command))
		assertCode(t, sandbox.CodeNotFound, second(box.Run(ctx, sandbox.Command{Args: sh("true"), Dir: "missing"})))
	})
	t.Run("programs are looked up inside", func(t *testing.T) {
		Shell(t, box, `mkdir bin; printf '#!/bin/sh\necho own' >bin/own
			echo '#!/missing' >bin/odd; chmod +x bin/*; touch plain`)
		assert.Equal(t, "own\n", output(t, sandbox.Command{Args: []string{"own"}, Env: []string{"PATH=/workspace/bin"}}))
		assert.Equal(t, "own\n", output(t, sandbox.Command{Args: []string{"./own"}, Dir: "bin"}))
		for _, name := range []string{"own", "./plain", "./bin", "bin/odd"} {
			assertCode(t, sandbox.CodeNoProgram, second(box.Run(ctx, sandbox.Command{Args: []string{name}})))
		}
		path, err := box.LookPath(ctx, "bin/own")
		require.NoError(t, err)
		assert.Equal(t, "/workspace/bin/own", path)
		assertCode(t, sandbox.CodeNoProgram, second(box.LookPath(ctx, "own")))
	})
	t.Run("bad commands are refused", func(t *testing.T) {
		for _, command := range []sandbox.Command{
			{}, {Args: []string{"echo", "a\x00"}}, {Args: []string{"true"}, Env: []string{"NAME"}},
			{Args: []string{"echo", strings.Repeat("a", 1<<20)}}, {Args: []string{"echo", strings.Repeat("a", 8<<20)}},
		} {
			assertCode(t, sandbox.CodeInvalid, second(box.Run(ctx, command)))
		}
	})
	t.Run("binary streams pass whole", func(t *testing.T) {
		data := randomBytes(8 << 20)
		assert.True(t, string(data) == output(t, sandbox.Command{Args: []string{"cat"}, Stdin: bytes.NewReader(data)}))
		assert.Empty(t, output(t, sandbox.Command{Args: []string{"cat"}}))
	})
	t.Run("input need not end or be read", func(t *testing.T) {
		assert.Len(t, output(t, sandbox.Command{Args: []string{"head", "-c", "5"}, Stdin: rand.Reader}), 5)
		silent, writer := io.Pipe()
		defer writer.Close()
		assert.Equal(t, "\n", output(t, sandbox.Command{Args: []string{"echo"}, Stdin: silent}))
	})
	t.Run("a blocked reader holds up its own command alone", func(t *testing.T) {
		reader, writer := io.Pipe()
		go func() {
			_, err := box.Run(ctx, sandbox.Command{Args: sh("head -c 4000000 /dev/zero; touch flooded"), Stdout: writer})
			writer.CloseWithError(err)
		}()
		require.NoError(t, second(reader.Read(make([]byte, 1))))
		Shell(t, box, "sleep 0.3; test ! -e flooded")
		rest, err := io.Copy(io.Discard, reader)
		require.NoError(t, err)
		assert.EqualValues(t, 4000000-1, rest)
	})
	t.Run("concurrent commands keep their codes, and orphans are reaped", func(t *testing.T) {
		var all sync.WaitGroup
		for code := range 24 {
			all.Go(func() {
				result, err := box.Run(ctx, sandbox.Command{Args: sh(fmt.Sprintf("(exit 99) & exit %d", code))})
				assert.NoError(t, err)
				assert.Equal(t, code, result.ExitCode)
			})
		}
		all.Wait()
		awaitShell(t, box, "! grep -qs '^State:.Z' /proc/[0-9]*/status")
	})
	t.Run("a background child holds nothing up, and lives on", func(t *testing.T) {
		printed := Shell(t, box, "mkfifo go; (read x <go; head -c 1000000 /dev/zero; touch survived) & echo started")
		assert.Equal(t, "started\n", printed)
		Shell(t, box, "echo >go")
		awaitShell(t, box, "test -e survived")
	})
}

// awaitShell repeats a script until it succeeds.
func awaitShell(t *testing.T, box *sandbox.Sandbox, script string) {
	t.Helper()
	command := sandbox.Command{Args: sh("until " + script + "; do sleep 0.02; done"), Timeout: waitLimit}
	result, err := box.Run(t.Context(), command)
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, script)
}

func testStopping(t *testing.T, s suite) {
	box := s.open(t, sandbox.Spec{})

	t.Run("a timeout stops a command that reads none of its input", func(t *testing.T) {
		command := sandbox.Command{Args: sh("trap 'exit 0' TERM; sleep 999 & wait"), Stdin: rand.Reader}
		command.Timeout = 200 * time.Millisecond
		result, err := box.Run(t.Context(), command)
		require.NoError(t, err)
		assert.True(t, result.TimedOut)
		assert.NotZero(t, result.ExitCode)
	})
	t.Run("a cancel asks first, then kills the group", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		done := background(ctx, t, box, `trap ': >asked' TERM
			(trap '' TERM; sh -c 'echo $$ >pid; echo; exec sleep 999') & wait`)
		cancel()
		assert.ErrorIs(t, (<-done).err, context.Canceled)
		awaitShell(t, box, "test -e asked && test ! -e /proc/$(cat pid)")
	})
	t.Run("a failing reader or writer stops the command", func(t *testing.T) {
		failure := errors.New("failure")
		full := writerFunc(func([]byte) (int, error) { return 0, failure })
		assert.ErrorIs(t, second(box.Run(t.Context(), sandbox.Command{Args: []string{"yes"}, Stdout: full})), failure)
		command := sandbox.Command{Args: []string{"cat"}, Stdin: iotest.ErrReader(failure)}
		assert.ErrorIs(t, second(box.Run(t.Context(), command)), failure)
	})
	t.Run("closing ends what runs", func(t *testing.T) {
		done := background(t.Context(), t, box, "echo; sleep 999")
		require.NoError(t, box.Close())
		assertCode(t, sandbox.CodeClosed, (<-done).err)
		assertCode(t, sandbox.CodeClosed, second(box.Stat(t.Context(), ".")))
	})
}
