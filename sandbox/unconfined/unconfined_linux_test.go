package unconfined_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
	"github.com/errand-bot/errand/sandbox/unconfined"
)

// The conformance suite is not run here: it does rough things, and relies on the sandbox to contain them.

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestAWorkspace(t *testing.T) {
	t.Setenv("SERVERS_KEY", "secret")
	ctx, dir := t.Context(), t.TempDir()
	backend, err := unconfined.New(unconfined.Config{Dir: dir})
	require.NoError(t, err)
	spec := sandbox.Spec{Workspace: "w", Env: []string{"CACHE=/home/errand/cache"}, Limits: sandbox.Limits{DiskBytes: 1}}
	box := sandboxtest.Open(t, backend, spec)

	require.NoError(t, box.WriteFile(ctx, "file", []byte("text")))
	printed := sandboxtest.Shell(t, box, `echo "$(cat /workspace/file) $PWD $CACHE /workspaces a/workspace $SERVERS_KEY"`)
	assert.Equal(t, "text DIR/workspace DIR/home/cache /workspaces a/workspace \n", strings.ReplaceAll(printed, dir+"/w", "DIR"))
	_, err = box.ReadFile(ctx, "../lock", 10)
	assert.Equal(t, sandbox.CodeOutside, sandbox.CodeOf(err))

	assert.Equal(t, sandbox.Held{Limits: []sandbox.HeldLimit{{Resource: sandbox.Disk, Value: 1, By: sandbox.NotHeld}}}, box.Held())
	assert.Equal(t, sandbox.CodeEgress, sandbox.CodeOf(box.CheckSealed(ctx)))
	assert.Equal(t, sandbox.CodeBusy, sandbox.CodeOf(backend.Remove(ctx, "w")))

	daemon := strings.TrimSpace(sandboxtest.Shell(t, box, "setsid sleep 999 >/dev/null 2>&1 & echo $!"))
	assert.DirExists(t, "/proc/"+daemon)
	require.NoError(t, box.Close())
	assert.NoDirExists(t, "/proc/"+daemon)

	spec.MustExist = true
	box = sandboxtest.Open(t, backend, spec)
	assert.Equal(t, "text", sandboxtest.Shell(t, box, "cat file"))
	require.NoError(t, box.Close())
	require.NoError(t, backend.Remove(ctx, "w"))
	listed, err := backend.List(ctx)
	require.NoError(t, err)
	assert.Empty(t, listed)
}
