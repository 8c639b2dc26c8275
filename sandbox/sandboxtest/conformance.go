package sandboxtest

import (
	"bufio"
	"context"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

// waitLimit bounds a wait for something that must happen. It is long because test machines are busy.
const waitLimit = 2 * time.Minute

// Conformance checks the promises of package sandbox on a backend. The sandbox needs sh, coreutils and perl.
func Conformance(t *testing.T, backend sandbox.Backend) {
	open := func(t *testing.T, spec sandbox.Spec) *sandbox.Sandbox {
		if spec.Workspace == "" {
			spec.Workspace = newID()
		}
		t.Cleanup(func() { assert.NoError(t, backend.Remove(context.WithoutCancel(t.Context()), spec.Workspace)) })
		return Open(t, backend, spec)
	}
	for name, group := range map[string]func(*testing.T, suite){
		"commands": testCommands, "stopping": testStopping, "files": testFiles, "network": testNetwork,
		"workspaces": testWorkspaces, "containment": testContainment, "limits": testLimits, "egress": testEgress,
		"snapshot": testSnapshot,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group(t, suite{backend, open})
		})
	}
}

type suite struct {
	backend sandbox.Backend
	open    func(*testing.T, sandbox.Spec) *sandbox.Sandbox
}

func assertCode(t *testing.T, want sandbox.Code, err error) {
	t.Helper()
	assert.Equal(t, want, sandbox.CodeOf(err), "error: %v", err)
}

func second[T any](_ T, err error) error { return err }

type outcome struct {
	sandbox.Result
	err error
}

// background starts a script and waits for the first line that it prints.
func background(ctx context.Context, t *testing.T, box *sandbox.Sandbox, script string) <-chan outcome {
	t.Helper()
	reader, writer := io.Pipe()
	done := make(chan outcome, 1)
	go func() {
		result, err := box.Run(ctx, sandbox.Command{Args: sh(script), Stdout: writer})
		writer.CloseWithError(err)
		done <- outcome{result, err}
	}()
	_, err := bufio.NewReader(reader).ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	return done
}

func testWorkspaces(t *testing.T, s suite) {
	ctx, keeps := t.Context(), s.backend.Traits().Has(sandbox.KeepsWorkspaces)
	listed := func(id string) (workspace sandbox.Workspace, found bool) {
		all, err := s.backend.List(ctx)
		require.NoError(t, err)
		if i := slices.IndexFunc(all, func(w sandbox.Workspace) bool { return w.ID == id }); i >= 0 {
			return all[i], true
		}
		return workspace, false
	}

	t.Run("one sandbox at a time", func(t *testing.T) {
		spec := sandbox.Spec{Workspace: newID()}
		box := s.open(t, spec)
		assertCode(t, sandbox.CodeBusy, second(sandbox.Open(ctx, s.backend, spec)))
		assertCode(t, sandbox.CodeBusy, s.backend.Remove(ctx, spec.Workspace))
		workspace, _ := listed(spec.Workspace)
		assert.True(t, workspace.Running)
		assert.WithinDuration(t, time.Now(), workspace.LastUsed, waitLimit)

		require.NoError(t, box.Close())
		workspace, found := listed(spec.Workspace)
		assert.Equal(t, keeps, found)
		assert.False(t, workspace.Running)
	})
	t.Run("files outlive a sandbox if the backend keeps workspaces", func(t *testing.T) {
		spec := sandbox.Spec{Workspace: newID()}
		box := s.open(t, spec)
		Shell(t, box, "touch kept ~/kept /tmp/scratch; chmod 0 .")
		require.NoError(t, box.Close())

		spec.MustExist = keeps
		found := Shell(t, s.open(t, spec), "for f in kept ~/kept /tmp/scratch; do test ! -e $f || echo $f; done")
		assert.Equal(t, map[bool]string{true: "kept\n/home/errand/kept\n"}[keeps], found)
		Shell(t, s.open(t, sandbox.Spec{}), "test ! -e kept")
	})
	t.Run("attaching creates nothing", func(t *testing.T) {
		spec := sandbox.Spec{Workspace: newID(), MustExist: true}
		assertCode(t, sandbox.CodeNoWorkspace, second(sandbox.Open(ctx, s.backend, spec)))
		_, found := listed(spec.Workspace)
		assert.False(t, found)
	})
	t.Run("removal copes with locked folders and follows no link", func(t *testing.T) {
		canary := newCanary(t)
		spec := sandbox.Spec{Workspace: newID(), Env: []string{"CANARY=" + canary.dir}}
		box := s.open(t, spec)
		Shell(t, box, `for top in . ~ /tmp; do
			mkdir -p $top/a/b/c; touch $top/a/b/c/f; ln -s "$CANARY" $top/a/b/out
			chmod 555 $top/a/b/c $top/a/b; chmod 0 $top/a
		done`)
		require.NoError(t, box.Close())
		require.NoError(t, s.backend.Remove(ctx, spec.Workspace))
		_, found := listed(spec.Workspace)
		assert.False(t, found)
		canary.assertIntact(t)
		assert.NoError(t, s.backend.Remove(ctx, spec.Workspace), "a missing workspace is a success")
	})
	t.Run("an ID is never a path", func(t *testing.T) {
		for _, id := range []string{"", ".", "..", "../other", "a/b", "-rf"} {
			assertCode(t, sandbox.CodeInvalid, second(sandbox.Open(ctx, s.backend, sandbox.Spec{Workspace: id})))
			assertCode(t, sandbox.CodeInvalid, s.backend.Remove(ctx, id))
		}
	})
	t.Run("a share is read-only, or refused", func(t *testing.T) {
		canary := newCanary(t)
		spec := sandbox.Spec{Workspace: newID(), Shares: []sandbox.Share{{HostPath: canary.dir, GuestPath: "/shared/one"}}}
		if !s.backend.Traits().SharesDisk {
			assertCode(t, sandbox.CodeUnsupported, second(sandbox.Open(ctx, s.backend, spec)))
			return
		}
		box := s.open(t, spec)
		assert.Equal(t, canaryText, Shell(t, box, "cat /shared/one/file"))
		_, output := Try(t, box, "rm -rf /shared/one/file")
		assert.Contains(t, output, "Read-only file system")
		canary.assertIntact(t)
	})
}
