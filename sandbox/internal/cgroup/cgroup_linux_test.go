package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

func TestOwnGroup(t *testing.T) {
	const v2 = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
	const v1 = "31 24 0:27 /box /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
	for name, test := range map[string]struct {
		membership, mounts string
		want               parent
	}{
		"a service":     {"0::/system.slice/e.service\n", v2, parent{"/sys/fs/cgroup/system.slice/e.service", true, false}},
		"already moved": {"0::/errand-server\n", v2, parent{"/sys/fs/cgroup", true, true}},
		"hybrid, in a box": {
			"2:cpu,cpuacct:/box/a\n1:cpuset:/\n0::/\n", v2 + v1, parent{"/sys/fs/cgroup/cpu,cpuacct/a", false, false},
		},
		"not mounted": {"2:cpu:/other\n", v1, parent{}},
	} {
		got, ok := ownGroup("cpu", test.membership, test.mounts)
		assert.Equal(t, test.want, got, name)
		assert.Equal(t, test.want != parent{}, ok, name)
	}
}

func TestASharedGroupIsNotRearranged(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"cgroup.controllers": "cpu memory", "cgroup.subtree_control": "", "cgroup.procs": "1\n" + strconv.Itoa(os.Getpid()),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	assert.False(t, enable(parent{dir, true, true}, "memory"))
	assert.NoDirExists(t, filepath.Join(dir, serverLeaf))
}

func TestSweepSparesGroupsInUse(t *testing.T) {
	dir, real := t.TempDir(), parents
	parents = func() map[sandbox.Resource]parent { return map[sandbox.Resource]parent{sandbox.CPU: {dir: dir}} }
	t.Cleanup(func() { parents = real })
	live, err := create(dir)
	require.NoError(t, err)
	defer live.Close()
	stale, err := create(dir)
	require.NoError(t, err)
	require.NoError(t, stale.Close())
	require.NoError(t, os.Mkdir(filepath.Join(dir, "other"), 0o700))

	Sweep()
	assert.DirExists(t, live.Name())
	assert.DirExists(t, filepath.Join(dir, "other"))
	assert.NoDirExists(t, stale.Name())
}
