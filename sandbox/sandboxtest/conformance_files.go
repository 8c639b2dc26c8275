package sandboxtest

import (
	"bytes"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

func testFiles(t *testing.T, s suite) {
	ctx, box := t.Context(), s.open(t, sandbox.Spec{})

	t.Run("content passes whole, up to the cap", func(t *testing.T) {
		data := randomBytes(1 << 20)
		for _, name := range []string{"new/parents/\xff \n.bin", sandbox.Home + "/.config/file"} {
			require.NoError(t, box.WriteFile(ctx, name, data))
			read, err := box.ReadFile(ctx, name, 1<<20)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(data, read))
			assertCode(t, sandbox.CodeTooLarge, second(box.ReadFile(ctx, name, 1<<20-1)))
		}
		assertCode(t, sandbox.CodeNotFound, second(box.ReadFile(ctx, "missing", 1)))
	})
	t.Run("a write keeps the mode", func(t *testing.T) {
		Shell(t, box, "echo a longer text >script; chmod 750 script")
		require.NoError(t, box.WriteFile(ctx, "script", []byte("new")))
		require.NoError(t, box.WriteFile(ctx, "empty", nil))
		assert.Equal(t, "750 3\n644 0\n", Shell(t, box, `find script empty -printf '%m %s\n'`))
		info, err := box.Stat(ctx, "/workspace/script")
		require.NoError(t, err)
		assert.Equal(t, sandbox.FileInfo{Path: "script", Size: 3, Mode: 0o750, ModTime: info.ModTime}, info)
	})
	t.Run("links inside are followed", func(t *testing.T) {
		Shell(t, box, "ln -s target relative; ln -s /workspace/target absolute")
		require.NoError(t, box.WriteFile(ctx, "relative", []byte("text")))
		read, err := box.ReadFile(ctx, "absolute", 10)
		require.NoError(t, err)
		assert.Equal(t, "text", string(read))
		info, err := box.Stat(ctx, "relative")
		require.NoError(t, err)
		assert.Equal(t, fs.ModeSymlink, info.Mode.Type())
	})
	t.Run("nothing outside is reached", func(t *testing.T) {
		Shell(t, box, "mkdir /tmp/out; echo kept >/tmp/out/file; ln -s /tmp/out dir; ln -s ../tmp/out/file link")
		for _, name := range []string{
			"/tmp/out/file", "../tmp/out/file", "/workspace/../tmp/out/file", "/workspaces", "dir/file",
		} {
			assertCode(t, sandbox.CodeOutside, second(box.ReadFile(ctx, name, 10)))
			assertCode(t, sandbox.CodeOutside, second(box.Stat(ctx, name)))
			assertCode(t, sandbox.CodeOutside, box.WriteFile(ctx, name, randomBytes(1<<20)))
			assertCode(t, sandbox.CodeOutside, box.Remove(ctx, name))
		}
		assertCode(t, sandbox.CodeOutside, second(box.ReadFile(ctx, "link", 10)))
		assertCode(t, sandbox.CodeOutside, box.WriteFile(ctx, "link", nil))
		assertCode(t, sandbox.CodeOutside, second(box.List(ctx, "dir")))
		require.NoError(t, box.Remove(ctx, "dir"))
		assert.Equal(t, "kept\n", Shell(t, box, "test ! -L dir; cat /tmp/out/file"))
	})
	t.Run("special files are refused at once", func(t *testing.T) {
		Shell(t, box, "mkfifo fifo; mkdir folder; ln -s loop loop")
		for _, name := range []string{"fifo", "folder", "loop", "."} {
			assertCode(t, sandbox.CodeInvalid, second(box.ReadFile(ctx, name, 10)))
			assertCode(t, sandbox.CodeInvalid, box.WriteFile(ctx, name, nil))
		}
		assertCode(t, sandbox.CodeInvalid, second(box.List(ctx, "fifo")))
		assertCode(t, sandbox.CodeInvalid, second(box.ReadFile(ctx, "fifo/below", 10)))
		assertCode(t, sandbox.CodeInvalid, box.WriteFile(ctx, "fifo/below", nil))
	})
	t.Run("listing", func(t *testing.T) {
		paths := func(files []sandbox.FileInfo, err error) (paths []string) {
			require.NoError(t, err)
			for _, file := range files {
				paths = append(paths, file.Path)
			}
			return paths
		}
		Shell(t, box, "mkdir -p tree/b many; touch tree/a tree/b/c; ln -s /usr tree/d; cd many; seq 2000 | xargs touch")
		assert.Equal(t, []string{"a", "b", "d"}, paths(box.List(ctx, "tree")))
		assert.Equal(t, []string{"a", "b", "b/c", "d"}, paths(box.Walk(ctx, "tree")))
		assert.Len(t, paths(box.List(ctx, "many")), 2000)
		assertCode(t, sandbox.CodeNotFound, second(box.List(ctx, "missing")))
	})
	t.Run("removal", func(t *testing.T) {
		Shell(t, box, "mkdir -p locked/inner; touch locked/inner/file; chmod 555 locked/inner locked")
		require.NoError(t, box.Remove(ctx, "locked"))
		assertCode(t, sandbox.CodeNotFound, second(box.Stat(ctx, "locked")))
		assert.NoError(t, box.Remove(ctx, "locked/inner"))
		assertCode(t, sandbox.CodeInvalid, box.Remove(ctx, ""))
		assertCode(t, sandbox.CodeInvalid, box.Remove(ctx, sandbox.Home+"/"))
	})
}
