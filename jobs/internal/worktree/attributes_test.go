package worktree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// againstAttributes commits files first, and then attributes that they do not obey.
const againstAttributes = `printf 'one\r\ntwo\r\n' >Program.cs; printf 'one\r\ntwo\n' >'mixed [1] é*.cmd'; printf 'a\nb\n' >sound.cmd
	printf 'GIF89a\0\r\n' >icon.gif; printf '$Id: abc $\nx\n' >version.c; printf '\377\376h\0i\0' >raw.ps1; printf 'hi\n' >sound.ps1
	printf 'x\r\n' >old.f; printf 'cell\n' >book.ipynb; echo a >main.py; git add -A
	printf '%s\n' '*.cs text' '*.cmd eol=crlf' '*.gif text eol=crlf' '*.c ident' '*.ps1 working-tree-encoding=UTF-16' '*.f crlf' \
		'*.ipynb filter=strip' >.gitattributes
	git add .gitattributes; git commit -qm attributes; git ls-files -z | git update-index -z --assume-unchanged --stdin`

func TestUntouchedFilesStayOutWhateverTheirAttributes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, againstAttributes)
	j := f.start(sandboxtest.Backend(t), f.base)
	assert.Empty(t, j.agent("touch -- *; git status -s"))
	assert.Equal(t, "6 8", j.agent("echo $(wc -c <sound.cmd) $(wc -c <sound.ps1)"), "the others are converted as in a clone")
	for _, script := range []string{"echo b >main.py", "git add -A", "git commit -qam work", "git stash -q; git checkout -q ."} {
		j.agent("touch -- *; " + script)
		assert.Equal(t, []string{"main.py"}, j.changed(), script)
	}
	j.agent("git config filter.strip.clean 'tr a-z A-Z'; touch book.ipynb; git commit -qam filtered")
	assert.Equal(t, []string{"main.py"}, j.changed())

	j.agent("sed -i s/two/three/ Program.cs; printf 'c\\r\\n' >>sound.cmd; printf 'new\\r\\n' >New.cs; git add -A; git commit -qm more")
	files := f.files(j.capture().Commit)
	assert.Equal(t, []string{"one\r\nthree\r\n", "a\nb\nc\n", "new\n"}, []string{files["Program.cs"], files["sound.cmd"], files["New.cs"]})
}

func TestEditingTheAttributesChangesNoOtherFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `printf 'a\r\nb\r\n' | tee one.vb two.vb; echo x >run.bat; echo '*.bat eol=crlf' >.gitattributes`)
	backend := sandboxtest.Backend(t)
	j := f.start(backend, f.base)
	j.agent("echo '*.vb text' >.gitattributes; sed -i s/b/c/ two.vb; touch -- *; git commit -qam attributes")
	assert.Equal(t, []string{".gitattributes", "two.vb"}, j.changed())
	assert.Equal(t, "a\r\nc\r\n", f.files(j.last.Commit)["two.vb"])

	j = f.resume(backend, j.last)
	j.agent("touch -- *; git commit -qam again")
	assert.Equal(t, []string{".gitattributes", "two.vb"}, j.changed())
}

func TestALaterCommitIsSurveyedByWhatDiffers(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, againstAttributes), t.Context()
	first, err := f.repo.unnormalized(ctx, f.base)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"Program.cs", "mixed [1] é*.cmd", "icon.gif", "version.c", "raw.ps1", "old.f"}, first)

	f.repo = f.newRepo()
	next := f.edit(f.base, "Program.cs", "mended\n", "Late.cs", strings.Repeat("x", 4095)+"\r\n")
	_, suspects, err := f.repo.suspects(ctx, next)
	require.NoError(t, err)
	var paths []string
	for _, file := range suspects {
		paths = append(paths, file.Path)
	}
	assert.Equal(t, []string{"Late.cs", "Program.cs"}, paths)
	second, err := f.repo.unnormalized(ctx, next)
	require.NoError(t, err)
	assert.ElementsMatch(t, append(without(first, []string{"Program.cs"}), "Late.cs"), second)
}
