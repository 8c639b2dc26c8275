package bwrap_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// leaks lists the files under a folder in which a sandbox can read the word SECRET.
func leaks(t *testing.T, box *sandbox.Sandbox, dir string) string {
	t.Helper()
	_, output := sandboxtest.Try(t, box, "grep -Rls SECRET '"+dir+"'")
	return output
}

func TestOfAFolderThatIsNoInstallationOnlyTheProgramsAreShown(t *testing.T) {
	native, err := os.ReadFile("/usr/bin/true")
	require.NoError(t, err)
	home := tree(t, t.TempDir(), map[string]string{
		"bin/t-native":      string(native),
		"bin/t-wrapper":     "#!/bin/sh\ncat \"$0.jar\"",
		"bin/t-wrapper.jar": "jar",
		"bin/prod-password": "SECRET, marked executable",
		"bin/sourced.sh":    "#!/bin/sh\nKEY=SECRET",
		"bin/old/notes":     "SECRET",
		"bin/lib/keys":      "SECRET",
		"bin/t-private":     "#!/bin/sh\nKEY=SECRET",
		"bin/t-deploy":      "#!/usr/bin/env python3\ntoken = 'SECRET'",
		"bin/t-edited":      "#!/bin/sh\n",
		"bin/t-linked":      "->../work/release",
		"bin/t-data":        "->../work/passwords",
		"work/release":      "#!/bin/sh\ntoken=SECRET",
		"work/passwords":    "SECRET",

		"zig/t-zig":           string(native),
		"zig/lib/std":         "zig",
		"zig/licence-key":     "SECRET",
		".dotnet/dotnet":      string(native),
		".dotnet/sdk/9/data":  "dotnet",
		".dotnet/corefx/cert": "SECRET",
	})
	for name, mode := range map[string]os.FileMode{"sourced.sh": 0o644, "t-private": 0o711} {
		require.NoError(t, os.Chmod(home+"/bin/"+name, mode))
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", strings.Join([]string{home + "/bin", home + "/zig", home + "/.dotnet", "/usr/bin"}, ":"))
	backend := sandboxtest.BackendWith(t, bwrap.Config{
		Layouts:     []sandbox.ToolchainLayout{{Flat: sandbox.Installation{Marks: []string{"dotnet"}, Parts: []string{"sdk"}}}},
		HoldsSecret: func(script []byte) bool { return strings.Contains(string(script), "token") },
	})
	tree(t, home, map[string]string{"bin/t-later": "#!/bin/sh\nprintf later", "bin/t-edited": "#!/bin/sh\ntoken=SECRET"})
	box := sandboxtest.Open(t, backend, sandbox.Spec{})
	tree(t, home, map[string]string{"bin/saved-meanwhile": "SECRET"})

	assert.Equal(t, "jarlaterzigdotnet", sandboxtest.Shell(t, box,
		"t-native; t-zig; dotnet; t-wrapper; t-later; cd '"+home+"'; cat zig/lib/std .dotnet/sdk/9/data"))
	assert.Equal(t, "t-later\nt-native\nt-wrapper\nt-wrapper.jar\n", sandboxtest.Shell(t, box, "find '"+home+"/bin' -type f -printf '%f\\n' | sort"))
	assert.Empty(t, leaks(t, box, home))
}

func TestManyProgramsShareAMountOnlyWhileNothingLiesBesideThem(t *testing.T) {
	files := map[string]string{"t-alias": "->t-0"}
	for i := range 40 {
		files[fmt.Sprint("t-", i)] = "#!/bin/sh\n"
	}
	bin := tree(t, filepath.Join(t.TempDir(), "bin"), files)
	t.Setenv("PATH", bin+":/usr/bin")
	backend := sandboxtest.Backend(t)
	box := sandboxtest.Open(t, backend, sandbox.Spec{})
	assert.Equal(t, "1\n", sandboxtest.Shell(t, box, "t-39; t-alias; grep -c '"+bin+"' /proc/self/mountinfo"))

	for _, name := range []string{"notes", "old/notes"} {
		tree(t, bin, map[string]string{name: "SECRET"})
		box = sandboxtest.Open(t, backend, sandbox.Spec{})
		sandboxtest.Shell(t, box, "t-39; t-alias")
		assert.Empty(t, leaks(t, box, bin))
		require.NoError(t, os.Remove(filepath.Join(bin, name)))
	}
}

func TestHidden(t *testing.T) {
	t.Parallel()
	tools := tree(t, t.TempDir(), map[string]string{
		"bin/t-tool": "#!/bin/sh\necho works", "unhidden": "SECRET", "app.pem": "SECRET", "closed/key": "SECRET",
		"data/signing-key": "SECRET", "data/mirror/object": "shared",
	})
	require.NoError(t, os.Chmod(tools+"/closed", 0o700))
	alias := tree(t, t.TempDir(), map[string]string{"key": "->" + tools + "/app.pem"})
	backend := sandboxtest.BackendWith(t, bwrap.Config{
		Dir: tools + "/workspaces", Toolchains: []string{tools}, Layouts: []sandbox.ToolchainLayout{{Hidden: []string{".npmrc"}}},
		Hide: []string{tools + "/data", tools + "/data/signing-key", alias + "/key", tools + "/closed/key", tools + "/missing"},
	})
	tree(t, tools, map[string]string{".npmrc": "SECRET, from a later login", "workspaces/.other/file": "SECRET"})
	mirror := tools + "/data/mirror"
	box := sandboxtest.Open(t, backend, sandbox.Spec{Shares: []sandbox.Share{{HostPath: mirror, GuestPath: mirror}}})

	assert.Equal(t, "works\nshared", sandboxtest.Shell(t, box, "t-tool; cat '"+mirror+"/object'"))
	assert.Equal(t, tools+"/unhidden\n", leaks(t, box, tools))
}

func TestToolchainsThatCannotBeShown(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for folder, message := range map[string]string{"/": "too much", home: "too much", home + "/missing": "not a folder"} {
		_, err := bwrap.New(bwrap.Config{Dir: t.TempDir(), Toolchains: []string{folder}})
		assert.ErrorContains(t, err, message)
	}
}

// The server's own home may be /home/errand, which puts mount points into a folder that an earlier sandbox wrote.
func TestPlantedLink(t *testing.T) {
	t.Parallel()
	backend, spec := sandboxtest.Backend(t), sandbox.Spec{Workspace: "job"}
	box := sandboxtest.Open(t, backend, spec)
	sandboxtest.Shell(t, box, "mkdir elsewhere; ln -s ../../workspace/elsewhere ~/.cargo")
	require.NoError(t, box.Close())

	shared := tree(t, t.TempDir(), map[string]string{"file": "shared"})
	spec.Shares = []sandbox.Share{{HostPath: shared, GuestPath: sandbox.Home + "/.cargo/bin"}}
	box = sandboxtest.Open(t, backend, spec)
	assert.Equal(t, "shared", sandboxtest.Shell(t, box, "ls elsewhere; cat ~/.cargo/bin/file; touch ~/.cargo/writable"))
}

func TestNoMountsMountsNoWorkspace(t *testing.T) {
	t.Parallel()
	box := sandboxtest.Open(t, sandboxtest.BackendWithoutMounts(t), sandbox.Spec{})
	assert.Equal(t, "tmpfs\ntmpfs\ntmpfs\n", sandboxtest.Shell(t, box, "stat -f -c %T /workspace ~ /tmp"))
}

// This is all that sudo relies on.
func TestSetuidGainsNothing(t *testing.T) {
	id, err := os.ReadFile("/usr/bin/id")
	require.NoError(t, err)
	dir := tree(t, t.TempDir(), map[string]string{"id": string(id)})
	require.NoError(t, os.Chmod(dir+"/id", 0o755|os.ModeSetuid))
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{Shares: []sandbox.Share{{HostPath: dir, GuestPath: "/s"}}})
	assert.Regexp(t, `^uid=[1-9]\d*\(errand\) gid=\d+\(errand\) groups=`, sandboxtest.Shell(t, box, "/s/id"))
}

func TestFullWorkspaceCanBeReopened(t *testing.T) {
	t.Parallel()
	backend, spec := sandboxtest.Backend(t), sandbox.Spec{Workspace: "job"}
	box := sandboxtest.Open(t, backend, spec)
	sandboxtest.Shell(t, box, "head -c 8M /dev/zero >big")
	require.NoError(t, box.Close())

	spec.Limits.DiskBytes = 1 << 20
	box = sandboxtest.Open(t, backend, spec)
	sandboxtest.Shell(t, box, "head -c 1M big >saved; sleep 0.5")
	result, err := box.Run(t.Context(), sandbox.Command{Timeout: waitLimit, Args: []string{
		"sh", "-ec", "mkdir hidden; exec >hidden/file; chmod 0 hidden; head -c 32M /dev/zero; sleep 999",
	}})
	require.NoError(t, err)
	assert.Equal(t, sandbox.Disk, result.Limit)
}

func TestAProgramShownBelowTmpIsNotTheSandboxsDiskUse(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "errand-tool-") //nolint:usetesting // it must be below the sandbox's own /tmp
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Mkdir(dir+"/bin", 0o755))
	require.NoError(t, os.WriteFile(dir+"/large", []byte("#!/bin/sh\nexit\n"+strings.Repeat("#", 8<<20)), 0o755))
	require.NoError(t, os.Symlink("../large", dir+"/bin/large"))
	t.Setenv("PATH", dir+"/bin:"+os.Getenv("PATH"))

	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{Limits: sandbox.Limits{DiskBytes: 4 << 20}})
	result, err := box.Run(t.Context(), sandbox.Command{Timeout: waitLimit, Args: []string{
		"sh", "-ec", "large; head -c 8M /dev/zero >big; sleep 999",
	}})
	require.NoError(t, err)
	assert.Equal(t, sandbox.Disk, result.Limit)
}
