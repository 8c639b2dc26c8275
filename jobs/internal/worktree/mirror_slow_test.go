//go:build slow

package worktree

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompactionKeepsWhatJobsBorrow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo dropped >a")
	assert.Equal(t, "dropped\n", f.files(f.base)["a"])
	f.sh(fmt.Sprintf(`for i in $(seq %d); do for part in %s %s; do
		echo $i $part | git hash-object -w --stdin | git pack-objects -q $part/pack; done; done`,
		maxPacks+1, packFolder(f.mirror.dir), packFolder(f.mirror.shownDir())))
	require.NoError(t, f.mirror.seal())
	f.commit("echo next >a")
	f.commit("git checkout -q --orphan rewritten; echo kept >a")

	for _, part := range []string{f.mirror.dir, f.mirror.shownDir()} {
		packs, err := filepath.Glob(packFolder(part) + "/*.pack")
		require.NoError(t, err)
		assert.Len(t, packs, 1)
	}
	assert.Equal(t, "dropped\n", f.files(f.base)["a"])
	f.repo = f.newRepo()
	assert.Equal(t, "dropped\n", f.files(f.base)["a"])
}
