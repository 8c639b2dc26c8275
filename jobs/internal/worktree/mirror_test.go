package worktree

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/proof"
)

func TestFetchNamedRefs(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	f.sh("git update-ref refs/pull/7/head HEAD; git branch topic; git update-ref " + proof.Ref(f.base) + " HEAD")
	for _, ref := range []string{BranchRef("topic"), PullRef(7), proof.Ref(f.base)} {
		id, err := f.mirror.Fetch(ctx, f.remote(), ref)
		require.NoError(t, err)
		assert.Equal(t, f.base, id)
	}

	f.sh("git branch -m topic topic/nested")
	_, err := f.mirror.Fetch(ctx, f.remote(), BranchRef("topic/nested"))
	require.NoError(t, err, "a branch may take the place of its own folder")
	_, err = f.mirror.Fetch(ctx, f.remote(), BranchRef("topic"))
	require.ErrorIs(t, err, ErrNoSuchRef)
	for _, ref := range []string{"trunk", "refs/heads/*", "--upload-pack=true", "refs/heads/a:refs/heads/b"} {
		_, err = f.mirror.Fetch(ctx, f.remote(), ref)
		require.ErrorContains(t, err, "not a valid full name")
	}

	branch, err := f.remote().DefaultBranch(ctx)
	require.NoError(t, err)
	assert.Equal(t, "trunk", branch)

	empty := Remote{URL: t.TempDir()}
	f.sh("git init -q " + empty.URL)
	_, err = f.mirror.Fetch(ctx, empty, BranchRef("trunk"))
	require.ErrorIs(t, err, ErrNoSuchRef)
	_, err = empty.DefaultBranch(ctx)
	require.ErrorIs(t, err, ErrNoSuchRef)
}

func TestMirrorIsSharedSafely(t *testing.T) {
	t.Parallel()
	f, root := newFixture(t, "echo a >a"), t.TempDir()
	var jobs errgroup.Group
	for range 6 {
		jobs.Go(func() error {
			mirror, err := OpenMirror(t.Context(), root, "../Owner/Name")
			if err == nil {
				_, err = mirror.Fetch(t.Context(), f.remote(), "HEAD")
			}
			return err
		})
	}
	require.NoError(t, jobs.Wait())
	mirrors, err := filepath.Glob(root + "/*.git")
	require.NoError(t, err)
	assert.Len(t, mirrors, 1)

	lock, err := waitForLock(t.Context(), f.mirror.dir+".write")
	require.NoError(t, err)
	defer lock.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = f.mirror.Fetch(ctx, f.remote(), "HEAD")
	require.ErrorContains(t, err, "lock the mirror")
}

func TestFetchRecoversFromAKilledGit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo a >a")
	refs, err := filepath.Glob(f.mirror.dir + "/refs/fetched/*")
	require.NoError(t, err)
	partial := filepath.Join(f.mirror.Objects(), "pack", "tmp_pack_123")
	for _, name := range []string{refs[0] + ".lock", f.mirror.dir + "/shallow.lock", partial} {
		writeFile(t, name, "")
	}
	assert.Equal(t, "b\n", f.files(f.commit("echo b >a"))["a"])
	assert.NoFileExists(t, partial)
}

func TestServerSettingsDoNotReachGit(t *testing.T) {
	home := t.TempDir()
	writeFile(t, home+"/.gitconfig", "[broken")
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", home+"/.gitconfig")
	t.Setenv("GIT_OBJECT_DIRECTORY", home)
	t.Setenv("HTTPS_PROXY", "http://proxy.test")
	t.Setenv("SSL_CERT_FILE", "/ca.pem")
	f := newFixture(t, "echo a >a")
	assert.Equal(t, map[string]string{"a": "a\n"}, f.files(f.base))
	assert.Subset(t, call{}.environment(), []string{"HTTPS_PROXY=http://proxy.test", "GIT_SSL_CAINFO=/ca.pem"})
	entries, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}
