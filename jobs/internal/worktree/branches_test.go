package worktree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestARefInTheWayIsFoundAndIsNoOutage(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	f.sh("git branch errand; git branch team/x/y; git tag label; git update-ref refs/errand HEAD")
	taken, err := f.remote().Branches(ctx)
	require.NoError(t, err)
	assert.Equal(t, Branches{"errand", "team/x/y", "trunk"}, taken)
	assert.Equal(t, "errand", taken.Above("errand/1-fix"))
	assert.Empty(t, taken.Above("errands/1-fix"))
	assert.True(t, taken.HasBelow("team"))
	assert.False(t, taken.HasBelow("team/x/y"))

	commit := f.edit(f.base, "a", "1")
	for _, ref := range []string{branch, proof.Ref(commit)} {
		assert.ErrorAs(t, f.repo.Push(ctx, f.remote(), ref, commit, ""), new(*RejectedError), ref)
	}
}

func TestOnlyTroubleThatMayPassIsAnOutage(t *testing.T) {
	const hungUp = "\nfatal: the remote end hung up unexpectedly"
	for said, want := range map[string]error{
		"error: RPC failed; HTTP 413 curl 22" + hungUp:                   ErrRefused,
		"error: RPC failed; HTTP 422 curl 22" + hungUp:                   ErrRefused,
		"fatal: unable to access: The requested URL returned error: 451": ErrRefused,
		"remote: fatal: pack exceeds maximum allowed size" + hungUp:      ErrRefused,
		"error: RPC failed; HTTP 403 curl 22" + hungUp:                   ErrAuth,
		"error: RPC failed; HTTP 408 curl 22" + hungUp:                   ErrTemporary,
		"error: RPC failed; HTTP 429 curl 22" + hungUp:                   ErrTemporary,
		"error: RPC failed; HTTP 503 curl 22" + hungUp:                   ErrTemporary,
	} {
		assert.ErrorIs(t, classify(&gitError{stderr: said}), want, said)
	}
}
