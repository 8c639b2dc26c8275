package guest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestCountingLeavesNoAccessTime(t *testing.T) {
	dir, old := t.TempDir(), time.Unix(1e9, 0)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	require.NoError(t, os.Chtimes(dir, old, old))

	counted := usage{seen: map[[2]uint64]bool{}}
	counted.addTree(unix.AT_FDCWD, dir)

	var stat unix.Stat_t
	require.NoError(t, unix.Stat(dir, &stat))
	assert.Equal(t, (max(stat.Blocks, 1)+1)*blockSize, counted.bytes)
	assert.Equal(t, old.Unix(), stat.Atim.Sec)
}
