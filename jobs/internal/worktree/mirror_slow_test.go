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
	f.sh(fmt.Sprintf(`export GIT_DIR=%s; for i in $(seq %d); do
		echo $i | git hash-object -w --stdin | git pack-objects -q $GIT_DIR/objects/pack/pack; done`, f.mirror.dir, maxPacks))
	f.commit("git checkout -q --orphan rewritten; echo kept >a")

	packs, err := filepath.Glob(f.mirror.Objects() + "/pack/*.pack")
	require.NoError(t, err)
	assert.Len(t, packs, 1)
	assert.Equal(t, "dropped\n", f.files(f.base)["a"])
	f.repo = f.newRepo()
	assert.Equal(t, "dropped\n", f.files(f.base)["a"])
}
