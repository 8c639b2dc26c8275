package worktree

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestFS(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `mkdir -p docs/deep; echo rules >docs/rules.md; echo x >docs/deep/x; echo y >docs.txt; chmod +x docs.txt
		ln -s docs/rules.md AGENTS.md; ln -s ../rules.md docs/deep/up`)
	tree, err := f.repo.FS(f.base)
	require.NoError(t, err)
	require.NoError(t, fstest.TestFS(tree, "docs/rules.md", "docs/deep/x", "docs.txt", "AGENTS.md"))

	tree, err = f.repo.FS(f.commit("ln -s /etc/passwd absolute; ln -s ../docs.txt out; ln -s loop loop"))
	require.NoError(t, err)
	content, err := fs.ReadFile(tree, "docs/deep/up")
	require.NoError(t, err)
	assert.Equal(t, "rules\n", string(content))
	for _, name := range []string{"absolute", "out", "loop", "missing", "docs.txt/below"} {
		_, err := fs.ReadFile(tree, name)
		require.ErrorIs(t, err, fs.ErrNotExist, name)
	}
	_, err = f.repo.FS(strings.Repeat("1", 40))
	require.ErrorIs(t, err, ErrNoSuchObject)
}

func TestChangesAndPatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `seq 30 >moved; printf 'a\nb\nc\nd\n' >text; printf '\0old' >image; echo run >tool; echo x >gone`)
	head := f.commit(`git mv moved 'new name'; echo 31 >>'new name'; printf 'a\nB\nc\nd\ne' >text
		printf '\0new' >image; chmod +x tool; rm gone; echo fresh >é`)
	changes, err := f.repo.Changes(t.Context(), f.base, head)
	require.NoError(t, err)
	require.Len(t, changes, 6)
	gone, image, renamed, text, tool, added := changes[0], changes[1], changes[2], changes[3], changes[4], changes[5]
	assert.Equal(t, []any{"gone", true, false}, []any{gone.Path, gone.Old.Exists(), gone.New.Exists()})
	assert.Equal(t, []any{true, int64(4), 0}, []any{image.Binary, image.New.Size, len(image.Hunks)})
	assert.Equal(t, []string{"moved", "new name"}, []string{renamed.OldPath, renamed.Path})
	assert.Equal(t, []Hunk{
		{OldStart: 2, NewStart: 2, Removed: []string{"b\n"}, Added: []string{"B\n"}},
		{OldStart: 5, NewStart: 5, Added: []string{"e"}},
	}, text.Hunks)
	assert.Equal(t, []Mode{Regular, Executable}, []Mode{tool.Old.Mode, tool.New.Mode})
	assert.Equal(t, []string{"é", ""}, []string{added.Path, added.OldPath})

	patch, err := f.repo.Patch(t.Context(), f.base, head)
	require.NoError(t, err)
	writeFile(t, f.origin+"/.git/patch", patch)
	tree, err := f.repo.Tree(head)
	require.NoError(t, err)
	assert.Equal(t, tree, f.sh("git reset -q --hard "+f.base+"; git apply --index .git/patch; git write-tree"))
}

func TestRevertingEveryHunkGivesTheOldText(t *testing.T) {
	t.Parallel()
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab\n\n\r")))
	rapid.Check(t, func(t *rapid.T) {
		before, after := text.Draw(t, "before"), text.Draw(t, "after")
		content := []byte(after)
		for _, hunk := range slices.Backward(hunks(before, after)) {
			var err error
			content, err = hunk.Revert(content)
			require.NoError(t, err)
		}
		require.Equal(t, before, string(content))
	})
}

func TestAddedSeesWhatALaterCommitRemoves(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo old >a"), t.Context()
	leak := f.edit(f.base, "a", "old\nsecret\n", "bin", "\x00key")
	upstream := f.commit("echo theirs >b")
	merge, err := f.repo.Merge(ctx, f.edit(leak, "a", "old\n"), upstream, "merge", bot)
	require.NoError(t, err)

	commits, err := f.repo.Commits(ctx, merge, upstream)
	require.NoError(t, err)
	require.Len(t, commits, 3)
	var found []Addition
	for _, commit := range commits {
		require.NoError(t, f.repo.Added(ctx, commit, func(a Addition) { found = append(found, a) }))
	}
	assert.Equal(t, []Addition{
		{"a", []byte("old\nsecret\n"), []byte("old\n")}, {"bin", []byte("\x00key"), nil},
		{"a", []byte("old\n"), []byte("old\nsecret\n")},
	}, found)
	touched, err := f.repo.Touched(ctx, commits[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "bin"}, touched)
}

func TestCommitEditsAndFiles(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "mkdir dir; echo 1 >dir/a; echo 2 >file; echo 3 >gone"), t.Context()
	head, err := f.repo.CommitEdits(ctx, f.base, []Edit{
		{Path: "dir", Content: []byte("file now")}, {Path: "file/a\nb", Content: []byte("folder now")}, Put("gone", Entry{}),
	}, "edit", Signature{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"dir": "file now", "file/a\nb": "folder now"}, f.files(head))
	for _, path := range []string{".git/config", "../x", "/x", ""} {
		_, err := f.repo.CommitEdits(ctx, f.base, []Edit{{Path: path}}, "edit", bot)
		require.ErrorContains(t, err, "cannot store", path)
	}

	proof, err := f.repo.CommitFiles(ctx, fstest.MapFS{"proof.json": {Data: []byte("{}")}, "logs/1": {Data: []byte("a\r\n")}},
		"Proof", bot)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"proof.json": "{}", "logs/1": "a\r\n"}, f.files(proof))
	_, err = f.repo.MergeBase(ctx, proof, head)
	require.ErrorIs(t, err, ErrNoMergeBase)
}

func TestMerge(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "seq 20 >a; seq 50 70 >old; echo kept >kept"), t.Context()
	ours := f.edit(f.base, "a", "first\n"+f.files(f.base)["a"], "old", f.files(f.base)["old"]+"71\n")
	theirs := f.commit("echo last >>a; git mv old new; ln -s kept link")

	merged, err := f.repo.Merge(ctx, ours, theirs, "Merge", bot)
	require.NoError(t, err)
	files := f.files(merged)
	assert.Equal(t, "first\n"+f.files(theirs)["a"], files["a"])
	assert.Equal(t, f.files(ours)["old"], files["new"])
	assert.Len(t, files, 3, "the link is still a link")
	commit, err := f.repo.Commit(merged)
	require.NoError(t, err)
	assert.Equal(t, []string{ours, theirs}, commit.Parents)

	again, err := f.repo.Merge(ctx, merged, theirs, "Merge", bot)
	require.NoError(t, err)
	assert.Equal(t, merged, again)
	_, err = f.repo.Merge(ctx, f.edit(f.base, "a", "other"), theirs, "Merge", bot)
	assert.Equal(t, &ConflictError{Paths: []string{"a"}}, err)
}

func TestImportIsStrict(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, "echo a >a"), t.Context()
	mirrored := readAll(t, os.DirFS(f.mirror.dir))
	parent := f.edit(f.base, "a", "1")
	head := f.edit(parent, "b", "2")
	var whole, partial bytes.Buffer
	require.NoError(t, f.repo.Pack(ctx, &whole, head, f.base))
	require.NoError(t, f.repo.Pack(ctx, &partial, head, parent))
	f.sh(`tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:a) | git mktree)
		git commit-tree -m bad $tree | git pack-objects -q --revs --stdout >.git/bad.pack`)
	malformed, err := os.ReadFile(f.origin + "/.git/bad.pack")
	require.NoError(t, err)

	f.repo = f.newRepo()
	for _, pack := range [][]byte{partial.Bytes(), whole.Bytes()[:whole.Len()-30], malformed, nil} {
		require.ErrorIs(t, f.repo.Import(ctx, bytes.NewReader(pack), 1<<20), ErrBadPack)
	}
	require.EqualError(t, f.repo.Import(ctx, bytes.NewReader(whole.Bytes()), 100),
		"the change is over the limit of 100 packed bytes")
	assert.False(t, f.repo.Has(head))

	require.NoError(t, f.repo.Import(ctx, &whole, 1<<20))
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, f.files(head))
	assert.Equal(t, mirrored, readAll(t, os.DirFS(f.mirror.dir)))
}

func TestValidate(t *testing.T) {
	t.Parallel()
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 9\n"
	f, ctx := newFixture(t, `mkdir assets lib; echo '*.psd filter=lfs -text' >assets/.gitattributes
		printf '`+pointer+`' >assets/logo.psd; git update-index --add --cacheinfo 160000,`+strings.Repeat("1", 40)+`,lib`), t.Context()
	file := func(path, content string) Edit { return Edit{Path: path, Content: []byte(content)} }
	link := func(path string) Edit { return Edit{Path: path, Mode: Gitlink, ID: f.base} }
	for _, c := range []struct {
		edits []Edit
		want  string
	}{
		{[]Edit{file("a", "12345"), file("elsewhere.psd", "12345")}, ""},
		{[]Edit{{Path: "assets/logo.psd", Remove: true}, file("assets/moved.psd", pointer)}, ""},
		{[]Edit{{Path: "lib", Remove: true}, file(".gitmodules", "")}, ""},
		{[]Edit{file("a", ""), file("b", ""), file("c", "")}, "has 3 files, over the limit of 2 files"},
		// The files are counted before any is looked up, and this one could not be.
		{[]Edit{file("a", ""), file("b", ""), {Path: "c", ID: strings.Repeat("1", 40)}}, "has 3 files"},
		{[]Edit{file("a", "12345678901")}, "has 11 bytes, over the limit of 10 bytes"},
		{[]Edit{link("nested")}, `"nested" is a new or changed submodule`},
		{[]Edit{link("lib")}, `"lib" is a new or changed submodule`},
		{[]Edit{{Path: "lib", Remove: true}}, `"lib" is a submodule that was removed`},
		{[]Edit{file("assets/logo.psd", "raw")}, `"assets/logo.psd" is stored in Git LFS`},
		{[]Edit{file("assets/new.psd", "raw")}, `"assets/new.psd" matches a Git LFS pattern`},
	} {
		head, err := f.repo.CommitEdits(ctx, f.base, c.edits, "edit", bot)
		require.NoError(t, err)
		if err := f.repo.Validate(ctx, f.base, head, Limits{Files: 2, Bytes: 10}); c.want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, c.want)
		}
	}
}

func TestChangesMissNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo same >a; echo same >b; mkdir dir; echo x >dir/x; echo y >file")
	head := f.commit(`rm -r a b dir file; for n in c d e; do echo same >$n; done; chmod +x e; echo z >dir
		mkdir file 'back\slash'; echo w >file/w; echo v >'back\slash/aux'; echo u >"$(printf 'new\nline')"`)
	changes, err := f.repo.Changes(t.Context(), f.base, head)
	require.NoError(t, err)
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
		if c.OldPath != "" {
			paths = append(paths, c.OldPath)
		}
	}
	assert.ElementsMatch(t, splitNUL(f.sh("git diff --name-only --no-renames -z HEAD~ HEAD")), paths)
}

func TestATreeWithBillionsOfPathsIsOverALimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "echo a >a")
	f.sh(`entry="100644 blob $(git rev-parse HEAD:a)"
		for level in 1 2 3 4 5; do
			tree=$(for i in $(seq 100); do printf '%s\t%s\n' "$entry" $i; done | git mktree); entry="040000 tree $tree"
		done
		git branch huge $(git commit-tree -p HEAD -m huge $tree)`)
	head, err := f.mirror.Fetch(t.Context(), f.remote(), BranchRef("huge"))
	require.NoError(t, err)
	var limit *LimitError
	require.ErrorAs(t, f.repo.Validate(t.Context(), f.base, head, Limits{}), &limit)
}
