package bare

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func commit(t *testing.T, r Repo, parent, mode string, files map[string]string) string {
	edit := Edit{Base: parent}
	for path, content := range files {
		id, err := r.WriteBlob([]byte(content))
		require.NoError(t, err)
		edit.Entries = append(edit.Entries, Entry{Mode: mode, SHA: id, Path: path})
	}
	tree, err := r.WriteTree(edit)
	require.NoError(t, err)
	who := Identity{Name: "author", Email: "author@example.com", When: time.Now()}
	id, err := r.WriteCommit(Commit{Tree: tree, Parents: strings.Fields(parent), Author: who, Committer: who})
	require.NoError(t, err)
	return id
}

func TestDiffKeepsFilesAndPatchesInStep(t *testing.T) {
	r, err := Init(t.TempDir(), "main")
	require.NoError(t, err)
	base := commit(t, r, "", "100644", map[string]string{"a": "file\n", "b": "same\n", "c": "\nold\n"})
	head := commit(t, r, base, "120000", map[string]string{"a": "target"})
	head = commit(t, r, head, "100755", map[string]string{"b": "same\n", "c": "\ndiff --git a b\n"})

	files, err := r.Diff(base, head)
	require.NoError(t, err)
	require.Len(t, files, 3)
	assert.Equal(t, "changed", files[0].Status)
	assert.Empty(t, files[1].Lines)
	assert.Equal(t, "@@ -1,2 +1,2 @@\n \n-old\n+diff --git a b", files[2].Patch(0, len(files[2].Lines)))
}

func TestNovelty(t *testing.T) {
	r, err := Init(t.TempDir(), "main")
	require.NoError(t, err)
	base := commit(t, r, "", "100644", map[string]string{"known": "far too long"})
	require.NoError(t, r.Apply(Update{Ref: "refs/heads/main", Old: Zero, New: base}))
	head := commit(t, r, base, "100644", map[string]string{"fits": "1234", "large": "12345"})
	large, err := r.WriteBlob([]byte("12345"))
	require.NoError(t, err)

	novelty, err := r.Novelty(head, 4)
	require.NoError(t, err)
	assert.Equal(t, Novelty{Commits: []string{head}, Paths: []string{"fits", "large"}, TooBig: []string{large}}, novelty)
	novelty, err = r.Novelty(base, 4)
	require.NoError(t, err)
	assert.Empty(t, novelty.Commits)
	assert.Empty(t, novelty.Paths)
}
