//go:build slow

package core

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// ordinaryID is a user and a group that no account is likely to have.
const ordinaryID = 61234

func TestAnOrdinaryUserRunsErrandFromAPrivateHome(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Stopped: true,
		Script:  modeltest.Steps(e2e.Fix(modeltest.Bash(`greet; find "$(dirname "$(command -v greet)")/../.." -type f`))...),
	})
	binary := filepath.Join(w.Dir, "errand")
	require.NoError(t, exec.Command("cp", e2e.Binary, binary).Run())
	tools := filepath.Join(w.Dir, "tools", "bin")
	require.NoError(t, os.MkdirAll(tools, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(tools, "greet"), []byte("#!/bin/sh\necho hello from the home folder\n"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(w.Dir, ".netrc"), []byte("private\n"), 0o600))

	var user *syscall.Credential
	if os.Getuid() == 0 {
		user = &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}
		require.NoError(t, os.Chmod(filepath.Dir(w.Dir), 0o711))
		require.NoError(t, filepath.WalkDir(w.Dir, func(path string, _ fs.DirEntry, _ error) error {
			return os.Lchown(path, ordinaryID, ordinaryID)
		}))
	}
	w.Adjust = func(cmd *exec.Cmd) {
		cmd.Path = binary
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		cmd.Env = append(cmd.Env, "PATH="+tools+":"+systemPath(t))
	}
	w.Start()
	issue := w.Label()
	w.AwaitComment(issue, "**Done")

	seen := w.Model.Requests()[1].Last()
	assert.Contains(t, seen, "hello from the home folder")
	assert.Contains(t, seen, "bin/greet")
	assert.NotRegexp(t, `\.netrc|app\.pem|errand\.db`, seen)
	assert.Contains(t, w.Must("verify", "--key", publicKey(w, user), w.Pull().View().URL), "proven")
	w.Stop()
}

func publicKey(w *e2e.World, owner *syscall.Credential) string {
	file := w.KeyFile()
	if owner != nil {
		require.NoError(w.T, os.Chown(file, int(owner.Uid), int(owner.Gid)))
	}
	return file
}
