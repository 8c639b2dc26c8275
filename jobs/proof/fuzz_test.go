//go:build unix

package proof

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever a command calls its artifact, and whatever words are in the statement, a proof that was built can be written
// to a folder and to git, verifies there, and no longer does once that file has changed.
func FuzzBuild(f *testing.F) {
	f.Add("out/report.bin", "Fix the sum", []byte("a"))
	f.Add(".git/config", "\xff\x00</details>", []byte{})
	f.Add("GIT~1/gitmod~1", "", []byte("a"))
	f.Add(strings.Repeat("\x01", 255)+"/a", "", []byte("a"))
	key := newKey(f)
	f.Fuzz(func(t *testing.T, name, words string, content []byte) {
		if len(name) > 1000 {
			t.Skip("no temporary folder has room for it")
		}
		statement := bareStatement()
		statement.Reason = words
		statement.Artifacts = []Artifact{{Path: ArtifactsDir + "/" + name}}
		files, err := build(statement, Files{ArtifactsDir + "/" + name: content}, key)
		if err != nil {
			require.ErrorContains(t, err, "is not proof.md or a path under")
			return
		}
		dir := t.TempDir()
		require.NoError(t, files.Write(dir))
		verified, err := Verify(os.DirFS(dir), key.Public())
		require.NoError(t, err)
		require.Equal(t, string([]rune(words)), verified.Reason)
		stored := verified.Artifacts[0].Path
		require.Equal(t, hashOf(content), verified.Files[stored])
		require.NotRegexp(t, `(?i)/\.git|~\d|\\`, stored, "git takes these for its own files")

		files[stored] = append(content[:len(content):len(content)], 0)
		_, err = files.Verify(key.Public())
		require.ErrorIs(t, err, ErrFileChanged)
	})
}
