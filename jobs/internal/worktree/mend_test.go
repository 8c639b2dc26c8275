package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f *fixture) reopen() {
	f.t.Helper()
	var err error
	f.mirror, err = OpenMirror(f.t.Context(), filepath.Dir(f.mirror.dir), "github.test/1")
	require.NoError(f.t, err)
	f.repo = f.newRepo()
}

func TestADamagedMirrorMendsItself(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage string
		kept   bool
	}{
		"short pack":     {damage: "truncate -s 40 $pack.pack"},
		"altered pack":   {damage: "printf XXXX | dd of=$pack.pack bs=1 seek=30 conv=notrunc"},
		"no pack":        {damage: "rm $pack.*"},
		"no index":       {damage: "rm $pack.idx"},
		"bad index":      {damage: "echo junk >$pack.idx"},
		"loose object":   {damage: "mkdir objects/ab; echo junk >objects/ab/$(printf %038d 7)"},
		"bad ref":        {damage: "for ref in refs/fetched/*; do echo junk >$ref; done"},
		"dangling ref":   {damage: "mkdir -p refs/tags; printf '%040d\\n' 7 >refs/tags/v1"},
		"bad refs file":  {damage: "echo junk >packed-refs"},
		"bad shallow":    {damage: "echo junk >shallow"},
		"no refs folder": {damage: "rm -r refs; touch refs"},
		"a file instead": {damage: "rm -r $PWD; echo junk >$PWD"},
		"bad HEAD":       {damage: ": >HEAD", kept: true},
		"bad config":     {damage: "echo '[junk' >config; rm objects/info/alternates", kept: true},
		"stale locks":    {damage: "touch packed-refs.lock config.lock $(echo refs/fetched/*).lock", kept: true},
		"bad notes":      {damage: "echo junk | tee seal showing mainline", kept: true},
		"renewed pack":   {damage: "touch -d tomorrow $pack.pack", kept: true},
		"one part alone": {damage: "mv shown/objects/pack/* objects/pack; rm -r shown showing seal life mainline", kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "echo a >a")
			f.sh("cd " + f.mirror.dir + "; chmod -R u+w .; pack=$(echo shown/objects/pack/*.pack); pack=${pack%.pack}; " + c.damage)
			f.reopen()
			if c.kept {
				assert.True(t, f.repo.Has(f.base), "nothing need be fetched again")
			}
			next := f.commit("echo b >b")
			assert.Equal(t, map[string]string{"a": "a\n", "b": "b\n"}, f.files(next))
			f.sh("git init -q --bare $PWD/.git/borrower; export GIT_DIR=$PWD/.git/borrower; echo " + f.mirror.Share().HostPath +
				" >$GIT_DIR/objects/info/alternates; git update-ref refs/heads/trunk " + next + "; git fsck --full")
		})
	}
}

func TestVerifyFindsDamageThatChangedNoTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "seq 1000 >a")
	emptied, err := f.mirror.Verify(t.Context())
	require.NoError(t, err)
	require.False(t, emptied)

	mounted, err := os.Stat(f.mirror.Share().HostPath)
	require.NoError(t, err)
	f.sh("pack=$(echo " + packFolder(f.mirror.shownDir()) + "/*.pack); chmod u+w $pack; printf XXXX | dd of=$pack bs=1 seek=600 conv=notrunc")
	require.NoError(t, f.mirror.seal())
	emptied, err = f.mirror.Verify(t.Context())
	require.NoError(t, err)
	assert.True(t, emptied)
	assert.Contains(t, f.files(f.commit("true"))["a"], "\n1000\n")
	now, err := os.Stat(f.mirror.Share().HostPath)
	require.NoError(t, err)
	assert.True(t, os.SameFile(mounted, now), "running sandboxes see what is fetched anew")
}
