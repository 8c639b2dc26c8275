package delta

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// site is a folder in scope, /w, with a file that is excluded and a neighbour that is out of scope.
type site struct {
	dir   string
	scope Scope
}

func newSite(t *testing.T) site {
	s := site{dir: t.TempDir()}
	for _, name := range []string{"w/keep/file", "out/file"} {
		require.NoError(t, os.MkdirAll(filepath.Join(s.dir, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(s.dir, name), []byte("untouched"), 0o644))
	}
	top, err := os.OpenRoot(s.dir)
	require.NoError(t, err)
	root, err := top.OpenRoot("w")
	require.NoError(t, err)
	t.Cleanup(func() { _, _, _ = fsutil.RemoveAll(top, "w"), root.Close(), top.Close() })
	s.scope = Scope{Folders: map[string]*os.Root{"/w": root}, Exclude: []string{"/w/keep/file"}}
	return s
}

// describe lists all that is below a path: modes, contents and the targets of links.
func (s site) describe(t *testing.T, below string) string {
	var all strings.Builder
	require.NoError(t, filepath.Walk(filepath.Join(s.dir, below), func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		require.Zero(t, info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink), name)
		target, _ := os.Readlink(name)
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(name)
		}
		fmt.Fprintf(&all, "%q %s %q %q\n", strings.TrimPrefix(name, s.dir), info.Mode(), target, content)
		return err
	}))
	return all.String()
}

// archiveOf makes an archive from lines of "KIND NAME [TEXT]", where KIND is tar's type flag, or - for a deletion. A
// link leads at most to the site's own folder.
func (s site) archiveOf(script string, mode int64) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	_ = archive.WriteHeader(note(formatEntry, versionRecord, formatVersion))
	for line := range strings.Lines(script) {
		words := append(strings.Fields(line), "0", "", "")
		header := &tar.Header{Typeflag: words[0][0], Name: words[1], Mode: mode&0o7777 | 0o500}
		switch header.Typeflag {
		case '-':
			header = note(words[1], deletedRecord, "true")
		case tar.TypeReg:
			header.Size = int64(len(words[2]))
		case tar.TypeSymlink, tar.TypeLink:
			header.Linkname = filepath.Join(s.dir, filepath.Clean("/"+words[2]))
			if words[2] == "../out" || filepath.IsLocal(words[2]) {
				header.Linkname = words[2]
			}
		}
		if archive.WriteHeader(header) != nil {
			break
		}
		_, _ = archive.Write([]byte(words[2])[:header.Size])
	}
	_ = archive.Close()
	return out.Bytes()
}

// No archive changes what is out of scope or excluded, or makes a special file. What it does leave can be archived and
// applied elsewhere with the same result, and that archive is refused wherever it is cut short.
func FuzzApply(f *testing.F) {
	for _, script := range []string{
		"5 w/a\n0 w/a/b text\n2 w/c a/b\n- w/a/b\n0 w/a/d/e more",
		"2 w/link /out\n0 w/link/file changed\n2 w/up ../out\n5 w/up/new\n- w/up/file",
		"2 w/link keep\n0 w/link/file changed\n- w/keep\n0 w/keep x\n2 w/keep /out\n- w/keep/file\n5 w/keep/file",
		"1 w/hard /out/file\n0 w/hard changed", "0 w/../out/file changed", "0 out/file changed\n- w\n6 w/pipe",
	} {
		f.Add(script, int64(0o6755), uint16(3*512))
	}
	f.Fuzz(func(t *testing.T, script string, mode int64, cut uint16) {
		if len(script) > 1000 {
			t.Skip("its paths could be too long to describe")
		}
		first := newSite(t)
		guarded := first.describe(t, "out") + first.describe(t, "w/keep/file")
		_ = Apply(first.scope, bytes.NewReader(first.archiveOf(script, mode)))
		require.Equal(t, guarded, first.describe(t, "out")+first.describe(t, "w/keep/file"))
		beside, err := os.ReadDir(first.dir)
		require.NoError(t, err)
		require.Len(t, beside, 2)

		var archive bytes.Buffer
		written, err := Write(first.scope, first.scope.Folders["/w"], "keep/file", 1<<20, &archive)
		require.NoError(t, err)
		require.Empty(t, written.LeftOut)
		second := newSite(t)
		require.NoError(t, Apply(second.scope, bytes.NewReader(archive.Bytes())))
		require.Equal(t, first.describe(t, "w"), second.describe(t, "w"))
		require.ErrorIs(t, Apply(second.scope, bytes.NewReader(archive.Bytes()[:int(cut)%archive.Len()])), ErrBadArchive)
	})
}
