// Package e2e sets the scene for end-to-end tests: the built binary, run as a server between the stand-in for GitHub
// and the scripted model. The tests are in the folders below it, one for each subject.
package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Binary is the path of the program under test.
var Binary = os.Getenv("ERRAND_BINARY")

// Main builds the program, unless ERRAND_BINARY names one, and runs the tests. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is [Main] for a suite that has more to do afterwards. It returns the exit status.
func Run(m *testing.M) int {
	if Binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "errand-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "errand")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", Binary, "github.com/errand-bot/errand/cmd/errand")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build errand: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

func (o Output) String() string { return fmt.Sprintf("exit %d\n%s%s", o.Code, o.Stdout, o.Stderr) }

// Command returns the program with the world's settings, in an environment that holds nothing of the test's but
// the way to its toolchains and the race detector's settings.
func (w *World) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary, append([]string{"--config", w.ConfigFile}, args...)...)
	cmd.Dir = w.Dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "HOME=" + w.Dir, modelKeyVariable + "=" + ModelKey,
	}, w.options.Env...)
	if w.Adjust != nil {
		w.Adjust(cmd)
	}
	return cmd
}

// Errand runs a command to its end.
func (w *World) Errand(args ...string) Output { return w.Type("", args...) }

// Type runs a command with text on its standard input.
func (w *World) Type(input string, args ...string) Output {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := w.Command(args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		require.NoError(w.T, err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs a command that must succeed, and returns what it printed.
func (w *World) Must(args ...string) string {
	w.T.Helper()
	output := w.Errand(args...)
	require.Zero(w.T, output.Code, "errand %v: %s", args, output)
	return output.Stdout
}
