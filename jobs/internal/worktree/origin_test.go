package worktree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

// follow fetches trunk as it stands, and makes it the base of later restores.
func (f *fixture) follow() string {
	f.t.Helper()
	tip, err := f.mirror.FetchMainline(f.t.Context(), f.remote(), BranchRef("trunk"))
	require.NoError(f.t, err)
	f.repo.SetOrigin(Origin{URL: "https://github.test/acme/widgets.git", Branch: "trunk", Tip: tip})
	return tip
}

func TestAWorktreeLooksLikeAClone(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, project)
		f.sh(`git tag -am One v1.0; git tag moving; git tag doomed; git tag tmp_x.keep
			git tag aside $(git commit-tree -p HEAD -m aside HEAD^{tree})
			id=$(git rev-parse HEAD~0); seq 2000 | sed "s|.*|$id refs/tags/build/&|" >.git/packed-refs
			echo 2 >b; git commit -qam second`)
		tip := f.follow()
		j := f.start(backend, tip)
		assert.Equal(t, "v1.0-1-g"+tip[:7], j.agent("git describe --tags"))
		assert.Equal(t, "aside\n2005", j.agent("git log -1 --format=%s aside; git tag | wc -l"))
		assert.Equal(t, strings.Repeat(tip+"\n", 4)+"origin/trunk", j.agent(
			"git rev-parse trunk origin/trunk origin/HEAD trunk@{upstream} && git symbolic-ref --short refs/remotes/origin/HEAD"))
		assert.Equal(t, "https://github.test/acme/widgets.git", j.agent("git remote get-url origin"))
		assert.Equal(t, "b", j.agent("echo 3 >b; git commit -qam mine; git diff --name-only origin/trunk"))
		assert.Equal(t, bot.Name, j.agent("cd $(mktemp -d); git init -q; git commit -q --allow-empty -m x; git log --format=%an"))

		j.agent("git tag own; git branch side; git pack-refs --all")
		j.capture()
		f.sh("git tag -f moving; git tag -d doomed; git tag doomed/below; git commit -q --allow-empty -m third")
		digest := f.repo.RefsDigest()
		newer := f.follow()
		assert.NotEqual(t, digest, f.repo.RefsDigest())
		assert.False(t, j.restore())
		assert.Equal(t, strings.Join([]string{tip, tip, newer, j.last.Head, j.last.Head}, "\n"),
			j.agent("git fsck --no-dangling && git rev-parse moving doomed/below origin/trunk own side"))

		j.tree.options.Base = tip
		j.agent("rm -rf .git")
		j.restore()
		assert.Equal(t, tip, j.agent("git rev-parse origin/trunk"), "a check names the commit that it is judged against")
	})
}

func TestNoLaterSandboxFindsWhatWasForcePushedAway(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, project), t.Context()
		f.sh("git tag early; echo hunter2 >.env; git add .env; git commit -qm oops; git tag -am late late; git branch errand/9-old")
		purged, secret := f.follow(), f.sh("git rev-parse HEAD:.env")
		_, err := f.mirror.Fetch(ctx, f.remote(), BranchRef("errand/9-old"))
		require.NoError(t, err)
		running, reused := f.start(backend, purged), f.start(backend, purged)
		reused.agent("git branch keep; echo x >b; git stash -q")

		f.sh("git reset -q --hard HEAD~1; echo .env >>.gitignore; git commit -qam ignore")
		_, err = f.mirror.FetchMainline(ctx, f.remote(), BranchRef("trunk"))
		require.NoError(t, err)
		running.agent("echo work >b")
		assert.Equal(t, []string{"b"}, running.changed(), "a job that is at work loses nothing")

		tip := f.follow()
		reused.last, err = f.repo.At(tip)
		require.NoError(t, err)
		reused.restore()
		for _, later := range []*testJob{f.start(backend, tip), reused} {
			objects := later.agent("git fsck --lost-found && test ! -e .env && git cat-file --batch-all-objects --batch-check")
			assert.NotContains(t, objects, purged)
			assert.NotContains(t, objects, secret)
			assert.Equal(t, "early", later.agent("git tag"))
		}

		f.sh("git tag -f late")
		assert.Equal(t, "early\nlate", f.start(backend, f.follow()).agent("git tag"))
	})
}

func FuzzRefsSurviveBeingWritten(f *testing.F) {
	f.Add(strings.Repeat("a", 40) + " refs/tags/v1\njunk\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs := parseRefs(text)
		assert.Equal(t, refs, parseRefs(refs.String()))
	})
}
