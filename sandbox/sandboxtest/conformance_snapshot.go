package sandboxtest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

func testSnapshot(t *testing.T, s suite) {
	const describe = `find . ~/kept -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort`
	ctx := t.Context()
	scope := sandbox.Scope{Folders: []string{sandbox.Root, sandbox.Home}, Marks: sandbox.Home + "/.marks"}
	setUp := func() *sandbox.Sandbox {
		box := s.open(t, sandbox.Spec{})
		Shell(t, box, "mkdir again ~/kept; echo old | tee edited gone again/old; head -c 1000000 /dev/zero >unchanged")
		require.NoError(t, box.Mark(ctx, scope))
		return box
	}

	first := setUp()
	Shell(t, first, `echo newer >edited; chmod 750 edited; rm -r gone again; mkdir again; head -c 5000 /dev/urandom >again/new
		ln -s /etc/passwd link; echo home >~/kept/file`)
	want := Shell(t, first, describe)
	var archive bytes.Buffer
	require.NoError(t, second(first.Snapshot(ctx, scope, &archive)))
	assert.Less(t, archive.Len(), 100_000, "it holds only what changed")
	require.NoError(t, first.Close())

	other := setUp()
	require.NotEqual(t, want, Shell(t, other, describe))
	require.NoError(t, other.Restore(ctx, scope, &archive))
	assert.Equal(t, want, Shell(t, other, describe))
}
