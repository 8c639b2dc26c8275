package census

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func shell(script string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

func attribute(name string) func(*testing.T, string) {
	return func(t *testing.T, dir string) {
		require.NoError(t, unix.Setxattr(filepath.Join(dir, name), "user.note", []byte("planted"), 0))
	}
}

func writeThroughMemory(t *testing.T, dir string) {
	file, err := os.OpenFile(filepath.Join(dir, "a/file"), os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	content, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	require.NoError(t, err)
	content[0]++ // a read first, which maps the page
	require.NoError(t, unix.Munmap(content))
}

// tamper takes a census of a small tree, has it altered, and strips it. It returns the paths that are left.
func tamper(t *testing.T, alter func(*testing.T, string)) (left []string, missing Missing, err error) {
	dir := t.TempDir()
	if !Reliable(dir) {
		t.Skip("spares are not taken back on this file system")
	}
	shell("mkdir a b; echo a >a/file; echo b >b/file; ln -s a link")(t, dir)
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()
	top, err := root.Open(".")
	require.NoError(t, err)
	defer top.Close()
	clock, err := os.Create(filepath.Join(t.TempDir(), "clock"))
	require.NoError(t, err)
	defer clock.Close()
	plain, err := Attributes(int(top.Fd()))
	require.NoError(t, err)
	was, err := Take(top, nil)
	require.NoError(t, err)
	require.NoError(t, AwaitTick(clock, was))

	alter(t, dir)
	missing, err = Strip(root, &was, plain)
	require.NoError(t, fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		left = append(left, name)
		return err
	}))
	return left[1:], missing, err
}

func TestStripKeepsOnlyWhatIsUntouched(t *testing.T) {
	all := []string{"a", "a/file", "b", "b/file", "link"}
	noFile, noFolder := []string{"a", "b", "b/file", "link"}, []string{"b", "b/file", "link"}
	for name, c := range map[string]struct {
		alter         func(*testing.T, string)
		left, missing []string
	}{
		"reading":                     {shell("cat a/file; ls -R"), all, nil},
		"new files":                   {shell("mkdir -p .git/hooks a/new/deep; touch a/.hidden; mkfifo b/pipe; chmod 0 a/new"), all, nil},
		"an edit that keeps the time": {shell("cp -p a/file old; echo x >a/file; touch -r old a/file"), noFile, []string{"a/file"}},
		"a write through memory":      {writeThroughMemory, noFile, []string{"a/file"}},
		"a mode":                      {shell("chmod +x a/file"), noFile, []string{"a/file"}},
		"a second name":               {shell("ln a/file b/other"), noFile, []string{"a/file"}},
		"a file's attribute":          {attribute("a/file"), noFile, []string{"a/file"}},
		"a folder's attribute":        {attribute("a"), noFolder, []string{"a"}},
		"a folder's mode":             {shell("chmod 0 a"), noFolder, []string{"a"}},
		"a link for a folder":         {shell("mv a c; ln -s c a"), noFolder, []string{"a"}},
		"folders swapped":             {shell("mv a c; mv b a; mv c b"), []string{"link"}, []string{"a", "b"}},
		"a link turned":               {shell("ln -sfn b link"), all[:4], []string{"link"}},
	} {
		t.Run(name, func(t *testing.T) {
			left, missing, err := tamper(t, c.alter)
			require.NoError(t, err)
			assert.Equal(t, c.left, left)
			assert.ElementsMatch(t, c.missing, missing.Paths)
			assert.Equal(t, len(all)-len(left), missing.Entries)
		})
	}
}

func TestStripRefusesAFolderThatIsItselfAltered(t *testing.T) {
	for _, alter := range []func(*testing.T, string){shell("chmod g+s ."), attribute(".")} {
		_, _, err := tamper(t, alter)
		assert.Error(t, err)
	}
}
