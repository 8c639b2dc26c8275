//go:build slow

package ops

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func unit(t *testing.T) string {
	text, err := os.ReadFile("../../../../deploy/systemd/errand.service")
	require.NoError(t, err)
	return string(text)
}

func directive(t *testing.T, name string) []string {
	match := regexp.MustCompile(`(?m)^` + name + `=~?(.*)$`).FindStringSubmatch(unit(t))
	require.NotNil(t, match, name)
	return strings.Fields(match[1])
}

func output(t *testing.T, name string, args ...string) string {
	text, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(t, err, "%s", text)
	return string(text)
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "errand.service")
	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(unit(t), "/usr/bin/errand", e2e.Binary)), 0o600))
	require.NoError(t, os.Chmod(file, 0o644))
	// A key that it does not know is only a warning.
	assert.NotContains(t, output(t, "systemd-analyze", "verify", file), "errand.service")
	output(t, "systemd-analyze", "security", "--offline=true", "--threshold=40", file)

	for _, name := range []string{
		"ProtectKernelTunables", "ProtectKernelLogs", "ProtectHostname", "ProcSubset", "ProtectControlGroups",
		"RestrictNamespaces", "RestrictSUIDSGID", "MemoryDenyWriteExecute", "LockPersonality", "DynamicUser",
	} {
		assert.NotContains(t, unit(t), "\n"+name+"=", "docs/operations.md says what this breaks")
	}
}

// systemCalls returns the names in one of systemd's sets.
func systemCalls(t *testing.T, set string) (names []string) {
	for line := range strings.Lines(output(t, "systemd-analyze", "syscall-filter", set)) {
		if words := strings.Fields(line); len(words) == 1 && !strings.HasPrefix(words[0], "@") && words[0] != "#" {
			names = append(names, words[0])
		}
	}
	require.NotEmpty(t, names)
	return names
}

func TestTheDemoMakesNoCallThatTheUnitRefuses(t *testing.T) {
	t.Parallel()
	// pivot_root shows that the trace reaches into the sandboxes. "?" allows a call that this architecture lacks.
	traced := []string{"pivot_root", "socket", "socketpair"}
	for _, set := range directive(t, "SystemCallFilter") {
		for _, name := range systemCalls(t, set) {
			traced = append(traced, "?"+name)
		}
	}
	dir := t.TempDir()
	trace := filepath.Join(dir, "trace")
	demo := exec.Command("strace", "-f", "-qq", "--seccomp-bpf", "-o", trace, "-e", "signal=none",
		"-e", "trace="+strings.Join(traced, ","), e2e.Binary, "demo", "--auto")
	demo.Dir = dir
	demo.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	printed, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", printed)

	calls, err := os.ReadFile(trace)
	require.NoError(t, err)
	require.Contains(t, string(calls), "pivot_root(")
	families := directive(t, "RestrictAddressFamilies")
	for _, call := range regexp.MustCompile(`(?m)^\d+ +(\w+)\((\w*)`).FindAllStringSubmatch(string(calls), -1) {
		// strace also prints, by number, any call that is newer than itself.
		if name := call[1]; name != "pivot_root" && !strings.HasPrefix(name, "syscall_") {
			require.Contains(t, []string{"socket", "socketpair"}, name)
			require.Contains(t, families, call[2])
		}
	}
}
