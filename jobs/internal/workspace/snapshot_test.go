package workspace

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const (
	historyBase = `mkdir -p a/b c; echo one >a/b/f; echo two >a/f; echo three >c/f; ln -s a/f link; printf 'ignored\ndeps\n' >.gitignore`
	// Set-up makes files that edits may change or delete, and that a snapshot must otherwise leave out.
	historyPolicy = `setup: {run: [sh, -c, "mkdir -p deps/a; echo dep >deps/a/f; echo dep >deps/f"]}`

	// describeAll prints every file's kind, mode, target and content, and what the agent's git would say.
	describeAll = `for top in /workspace ~/notes; do
		find $top -path /workspace/.git -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + 2>/dev/null || true
	done | LC_ALL=C sort; git for-each-ref; git stash list -p; git status --porcelain`
	// describeTracked prints the same of the files that git sees, with the one mode bit that it keeps.
	describeTracked = `find . \( -name .git -o -name ignored -o -name deps \) -prune -o -type l -printf '%p -> %l\n' \
		-o -type f \( -perm -u+x -printf '%p runs\n' -o -true \) -exec cksum {} + | LC_ALL=C sort`
)

// resumer is a job that goes on from its snapshots.
type resumer struct {
	*fixture
	Snapshots
	archive job.Archive
	// intact and damage are what the last start found.
	intact bool
	damage error
	starts int
}

func newResumer(t *testing.T, backend sandbox.Backend) *resumer {
	blobs, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	r := &resumer{fixture: newFixture(t, backend, historyBase, historyPolicy), Snapshots: Snapshots{Blobs: blobs}, archive: job.Archive{Key: "new"}}
	r.spec.OnStart = func(ctx context.Context, w *Agent) error {
		r.intact, r.damage = r.Resume(ctx, w, r.archive)
		return nil
	}
	return r
}

// elsewhere starts a workspace that nothing has used.
func (r *resumer) elsewhere() *Agent {
	r.starts++
	r.spec.Workspace = fmt.Sprint("job-", r.starts)
	w := r.agent()
	require.NoError(r.t, w.Start(r.t.Context()))
	return w
}

func (r *resumer) checkpoint(w *Agent) worktree.Checkpoint {
	now, err := w.Capture(r.t.Context(), r.spec.At)
	require.NoError(r.t, err)
	r.spec.At = now.Checkpoint
	return now.Checkpoint
}

func (r *resumer) stop(w *Agent) {
	r.checkpoint(w)
	var err error
	r.archive, err = r.Take(r.t.Context(), w, r.archive.Key+"+", r.archive.Key)
	require.NoError(r.t, err)
	require.NoError(r.t, w.Close())
}

func TestASnapshotIsUsedOnlyWhereItIsNeededAndSound(t *testing.T) {
	t.Parallel()
	r := newResumer(t, sandboxtest.Backend(t))
	w := r.elsewhere()
	r.stop(w)
	assert.Zero(t, r.archive.Entries)

	w = r.agent()
	// The checkpoint stores this content first, so the stash only borrows it.
	r.shell(w, "echo stashed >c/f")
	r.checkpoint(w)
	r.shell(w, "git stash -q; echo kept >a/f; echo mine >ignored; mkdir -p ~/.cache; echo x >~/.cache/x")
	assert.True(t, r.intact)
	r.stop(w)

	w = r.elsewhere()
	assert.Equal(t, "stashed\nkept\nmine", r.shell(w, "git show stash:c/f; cat a/f ignored; [ ! -e ~/.cache/x ]"))
	assert.False(t, r.intact)

	require.NoError(t, r.Blobs.Put(t.Context(), r.archive.Key, strings.NewReader("rotten")))
	w = r.elsewhere()
	assert.ErrorIs(t, r.damage, ErrDamaged)
	assert.Equal(t, "kept", r.shell(w, "cat a/f; [ ! -e ignored ]"))
}
