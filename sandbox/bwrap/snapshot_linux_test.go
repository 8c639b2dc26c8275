package bwrap_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

var everything = sandbox.Scope{Folders: []string{sandbox.Root, sandbox.Home}, Marks: sandbox.Home + "/.marks"}

func names(t *testing.T, archive io.Reader) (all []string) {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return all[1:]
		}
		all = append(all, header.Name)
	}
}

func TestASnapshotHoldsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const setUp = `mkdir -p a b gone/deep ~/cache; for f in same edited a/x b/x gone/deep/f; do echo "$f" | cut -c1 >$f; done`
	scope := everything
	scope.Exclude = []string{sandbox.Home + "/cache"}
	scope.MaxBytes = 1000
	backend := sandboxtest.Backend(t)
	from, to := sandboxtest.Open(t, backend, sandbox.Spec{}), sandboxtest.Open(t, backend, sandbox.Spec{})
	sandboxtest.Shell(t, from, setUp)
	sandboxtest.Shell(t, to, setUp)
	require.NoError(t, from.Mark(t.Context(), scope))
	// The edit keeps the file's size and time, and the swap leaves every file as it was.
	sandboxtest.Shell(t, from, `touch -r edited /tmp/t; echo E >edited; touch -r /tmp/t edited
		mv a c; mv b a; mv c b; rm -r gone; mkfifo fifo; head -c 2000 /dev/zero >large; echo x >~/cache/x; echo n >~/note; chmod 0 ~/note`)

	var archive bytes.Buffer
	archived, err := from.Snapshot(t.Context(), scope, &archive)
	require.NoError(t, err)
	assert.Equal(t, sandbox.Archived{Entries: 7, LeftOut: 1, Examples: []string{"/workspace/large"}}, archived)
	assert.Equal(t, []string{
		"workspace/gone", "home/errand/note", "workspace/a", "workspace/a/x", "workspace/b", "workspace/b/x", "workspace/edited",
	}, names(t, bytes.NewReader(archive.Bytes())))

	require.NoError(t, to.Restore(t.Context(), scope, &archive))
	assert.Equal(t, "a b edited same b a E 0 edited", strings.Join(strings.Fields(
		sandboxtest.Shell(t, to, `ls; cat a/x b/x edited; stat -c %a ~/note; find edited -newer same`)), " "))
}

func TestARestoreWritesNothingOutsideItsScope(t *testing.T) {
	t.Parallel()
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	// The sandbox's user can write to all three, so only the restore's own care protects them.
	const outside = "/tmp/out /home/errand/out /workspace/in/kept"
	scope := sandbox.Scope{Folders: []string{sandbox.Root}, Exclude: []string{"/workspace/in/kept"}}
	state := func() string {
		return sandboxtest.Shell(t, box, "find "+outside+` -printf '%p %y %m %T@\n' -type f -exec cat {} \; ; ls -A /tmp ~`)
	}
	sandboxtest.Shell(t, box, "for d in "+outside+`; do mkdir -p $d; echo safe >$d/f; done`)
	before := state()

	starts := rapid.SampledFrom([]string{"workspace", "workspace", "workspace", "workspace", "/workspace", "tmp", "home/errand", ".."})
	parts := rapid.SampledFrom([]string{"link", "link", "link", "hard", "in", "kept", "out", "f", "f", "..", "."})
	targets := rapid.SampledFrom([]string{"/tmp/out", "/tmp/out/f", "../tmp/out", "/home/errand/out", "in/kept", "in/kept/f", "/", ".."})
	kinds := rapid.SampledFrom([]byte{tar.TypeReg, tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeSymlink, tar.TypeLink, tar.TypeFifo})
	rapid.Check(t, func(rt *rapid.T) {
		sandboxtest.Shell(t, box, `chmod u+rwx in; rm -rf link hard; ln -s /tmp/out link; ln in/kept/f hard`)
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		require.NoError(rt, w.WriteHeader(&tar.Header{Name: "errand-snapshot", PAXRecords: map[string]string{"ERRAND.version": "1"}}))
		for range rapid.IntRange(1, 6).Draw(rt, "entries") {
			header := &tar.Header{
				Name:     starts.Draw(rt, "start") + "/" + strings.Join(rapid.SliceOfN(parts, 1, 3).Draw(rt, "path"), "/"),
				Typeflag: kinds.Draw(rt, "kind"), Linkname: targets.Draw(rt, "target"), Mode: 0o777,
			}
			if rapid.IntRange(0, 3).Draw(rt, "deleted") == 3 {
				header.PAXRecords = map[string]string{"ERRAND.deleted": "true"}
			}
			require.NoError(rt, w.WriteHeader(header))
		}
		require.NoError(rt, w.Close())
		if err := box.Restore(t.Context(), scope, &archive); err != nil {
			require.Equal(rt, sandbox.CodeInvalid, sandbox.CodeOf(err), "%v", err)
		}
		require.Equal(rt, before, state())
	})
}

func TestARestoreRefusesOtherFormats(t *testing.T) {
	t.Parallel()
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	var newer bytes.Buffer
	require.NoError(t, tar.NewWriter(&newer).WriteHeader(&tar.Header{Name: "errand-snapshot", PAXRecords: map[string]string{"ERRAND.version": "2"}}))
	assert.ErrorContains(t, box.Restore(t.Context(), everything, &newer), `format "2"`)
	assert.ErrorContains(t, box.Restore(t.Context(), everything, strings.NewReader(strings.Repeat("junk", 1<<18))), "not a snapshot")
}

func TestATerminalHasASizeAndJobControl(t *testing.T) {
	t.Parallel()
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	screen, display := io.Pipe()
	resized, ended := make(chan sandbox.Window), make(chan sandbox.Result, 1)
	go func() {
		result, err := box.Run(t.Context(), sandbox.Command{
			Args: []string{"sh", "-i"}, Stdin: keys, Stdout: display,
			Terminal: &sandbox.Terminal{Window: sandbox.Window{Rows: 24, Columns: 80}, Resized: resized},
		})
		display.CloseWithError(err)
		ended <- result
	}()
	see := func(want string) {
		t.Helper()
		for seen, next := "", make([]byte, 1); !strings.HasSuffix(seen, want); seen += string(next) {
			_, err := screen.Read(next)
			require.NoError(t, err, "%q", seen)
		}
	}
	fmt.Fprintln(keyboard, `sh -c 'stty size; until [ "$(stty size)" != "24 80" ]; do sleep 0.01; done; stty size; exec sleep 600'`)
	see("24 80\r\n")
	resized <- sandbox.Window{Rows: 50, Columns: 132}
	see("50 132\r\n")
	fmt.Fprint(keyboard, "\x03")
	see("^C")
	fmt.Fprintln(keyboard, "exit 7")
	_, _ = io.Copy(io.Discard, screen)
	assert.Equal(t, 7, (<-ended).ExitCode)
}
