package worktree

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

const (
	branch = "refs/heads/errand/1-fix"
	token  = "a-token-for-the-test"
)

// server serves the fixture's origin with git's own HTTP backend.
type server struct {
	Remote
	status    atomic.Int32
	loseReply atomic.Bool
}

func TestLocalPushLeavesTheCheckoutAlone(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	commit := f.edit(f.base, "a", "1")
	writeFile(t, f.origin+"/.git/hooks/post-receive", "#!/bin/sh\ntouch ../hook-ran")
	f.sh("echo unsaved >a; git config receive.denyCurrentBranch updateInstead")

	require.NoError(t, f.repo.Push(ctx, f.remote(), branch, commit, ""))
	require.NoError(t, f.repo.Push(ctx, f.remote(), proof.Ref(commit), commit, ""))
	require.NoError(t, f.repo.Push(ctx, f.remote(), proof.Ref(commit), f.base, commit), "a proof may be replaced")
	assert.Equal(t, "## trunk\n M a\nunsaved", f.sh("git status -sb; cat a"))

	f.sh("git checkout -qf errand/1-fix")
	var rejected *RejectedError
	require.ErrorAs(t, f.repo.Push(ctx, f.remote(), branch, f.edit(commit, "a", "2"), commit), &rejected)
	assert.Contains(t, rejected.Reason, "currently checked out")
	assert.Equal(t, "1", f.sh("cat a"))
}
