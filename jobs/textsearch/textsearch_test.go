package textsearch

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func repository(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	require.NoError(t, exec.Command("git", "init", "--quiet", root).Run())
	return root
}

func TestSearch(t *testing.T) {
	root := repository(t, map[string]string{
		".gitignore": "deps/\n", "deps/lib/a.js": "needle\n", ".ci/run": "needle\n", "binary": "needle\x00",
		"src/a.go": "one\nneedle\nthree\nfour\nfive\nsix\nNeedle\n", "src/b.ts": "needle\r\n", "wide.rc": "\xff\xfeo\x00k\x00",
		"long.min": strings.Repeat("é", 5000) + "pin" + strings.Repeat("y", 5000),
	})
	require.NoError(t, os.Symlink("deps/lib/a.js", filepath.Join(root, "link")))
	for want, q := range map[string]Query{
		".ci/run:1: needle\nsrc/a.go:2: needle\nsrc/b.ts:1: needle\n": {Pattern: "^needle$"},
		"deps/lib/a.js:1: needle\n":                                   {Pattern: "needle", Path: "deps"},
		"link:1: needle\n":                                            {Pattern: "needle", Path: "link"},
		"src/a.go: 2\nsrc/b.ts: 1\n":                                  {Pattern: "NEEDLE", IgnoreCase: true, FilesOnly: true, Glob: "*.{go,ts}"},
		"src/b.ts:1: needle\n":                                        {Pattern: "needle", Path: "src", Glob: "!src/*.go"},
		"wide.rc:1: ok\n":                                             {Pattern: "^ok"},
		"":                                                            {Pattern: "repositoryformatversion"},

		"src/a.go-1- one\nsrc/a.go:2: needle\nsrc/a.go:3: three\nsrc/a.go-4- four\nsrc/a.go-6- six\nsrc/a.go:7: Needle\n": {
			Pattern: "[nN]eedle|three", Path: "src/a.go", Context: 1,
		},
	} {
		answer, err := Search(filepath.Join(root, q.Path), q)
		require.NoError(t, err)
		assert.Equal(t, want, answer.Text, "%+v", q)
	}
	answer, err := Search(root, Query{Pattern: "pin"})
	require.NoError(t, err)
	assert.Regexp(t, `^long.min:1: …é{50}piny+…\n$`, answer.Text)

	_, err = Search(filepath.Join(root, "gone"), Query{Pattern: "a"})
	assert.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, Query{Pattern: "("}.Check(), "pattern is not valid")
	assert.ErrorContains(t, Query{Pattern: `needle\r?\n\s*three`}.Check(), "each line is searched alone")
	assert.NoError(t, Query{Pattern: `printf\("[^\n]*\\n`}.Check())
	assert.ErrorContains(t, Query{Pattern: "a", Glob: "*.{a"}.Check(), "glob")
}

func TestAGlobNamesFilesAndFolders(t *testing.T) {
	root := repository(t, map[string]string{
		"a.js": "hit", "src/b.js": "hit", "src/vendor/c.js": "hit", "vendor/chart.js/d.css": "hit", "lib/vendor": "hit",
	})
	t.Chdir(root)
	for _, c := range []struct{ path, glob, want string }{
		{"", "!vendor", "a.js src/b.js"},
		{"", "!vendor/", "a.js lib/vendor src/b.js"},
		{"", "!/vendor", "a.js lib/vendor src/b.js src/vendor/c.js"},
		{"", "!{src,lib}", "a.js vendor/chart.js/d.css"},
		{"", "src/", "src/b.js src/vendor/c.js"},
		{"", "*.js", "a.js src/b.js src/vendor/c.js"},
		{"", "./*.js", "a.js"},
		{"", "/src/*.js", "src/b.js"},
		{"", root + "/src/*.js", "src/b.js"},
		{"vendor", "!vendor", "vendor/chart.js/d.css"},
		{root, "src/*.js", "src/b.js"},
		{root + "/src", "src/vendor/**", "src/vendor/c.js"},
		{"", "*.rs", ""},
	} {
		answer, err := Search(cmp.Or(c.path, "."), Query{Pattern: "hit", Path: c.path, Glob: c.glob, FilesOnly: true})
		require.NoError(t, err)
		assert.Equal(t, c.want, strings.TrimSpace(strings.NewReplacer(root+"/", "", ": 1\n", " ").Replace(answer.Text)), c)
		assert.Equal(t, c.want == "", answer.NoFiles, c)
	}
}

func TestWhatIsNamedIsSearched(t *testing.T) {
	root := repository(t, map[string]string{
		".gitignore": "build/*\n!.gitkeep\n", "build/.gitkeep": "", "build/out": "hit\n", "run.log": "\x00\nhit\n",
	})
	for path, want := range map[string]string{"": "", "build": "build/out:1: hit\n", "run.log": "run.log:2: hit\n"} {
		answer, err := Search(filepath.Join(root, path), Query{Pattern: "hit", Path: path})
		require.NoError(t, err)
		assert.Equal(t, want, answer.Text)
	}
}

func TestAWordHasLettersOfEveryScript(t *testing.T) {
	for pattern, want := range map[string]bool{
		`def \w+\(`: true, `def [\w.]+\(`: true, `gr\W`: false, `gr[^\w]`: false, `^[\w\W]+$`: true, `\\w`: true, `[\\w]w$`: true,
		`\Q\w\E`: true, `[][:digit:]\w]ße`: true,
	} {
		m, err := compile(Query{Pattern: pattern})
		require.NoError(t, err)
		assert.Equal(t, want, m.pattern.MatchString(`def größe(): # \w`), pattern)
	}
}

func TestSubmodulesAreSearched(t *testing.T) {
	root := repository(t, map[string]string{"a": "hit\n", "module/b": "hit\n", "nested/c": "hit\n"})
	for _, args := range [][]string{
		{"add", "a"}, {"update-index", "--add", "--cacheinfo", "160000," + strings.Repeat("1", 40) + ",module"}, {"init", "nested"},
	} {
		require.NoError(t, exec.Command("git", append([]string{"-C", root}, args...)...).Run())
	}
	answer, err := Search(root, Query{Pattern: "hit"})
	require.NoError(t, err)
	assert.Equal(t, "a:1: hit\nmodule/b:1: hit\nnested/c:1: hit\n", answer.Text)
}

func TestEveryMatchIsCountedThoughFewAreShown(t *testing.T) {
	files := map[string]string{}
	for i := range 3 * batch {
		files[fmt.Sprintf("d%d/f%04d", i%3, i)] = "hit\nmiss\nhit\n"
	}
	answer, err := Search(repository(t, files), Query{Pattern: "hit"})
	require.NoError(t, err)
	assert.Equal(t, Answer{Text: answer.Text, Shown: maxShown, Lines: 6 * batch, Files: 3 * batch}, answer)
	assert.True(t, strings.HasPrefix(answer.Text, "d0/f0000:1: hit\nd0/f0000:3: hit\nd0/f0003:1: hit\n"))
}

func FuzzNeedlesLoseNoMatch(f *testing.F) {
	for _, seed := range [][2]string{
		{`(?i)task`, "TAſ\u212a"}, {`(?i)οδος`, "ΟΔΟΣ"}, {"a\uFFFDb", "a\xffb"}, {`foo|\d+`, "7"}, {`(ab)?c`, "c"}, {`Get(?i:name)+|x{0}y`, "GetNAME"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, line string) {
		if m, err := compile(Query{Pattern: pattern}); err == nil && m.pattern.MatchString(line) {
			assert.True(t, m.mayMatch(line), "needles %q", m.needles)
		}
	})
}
