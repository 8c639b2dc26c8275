package yamlfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

func TestValuesKeepTheirSpellingAndTheirLines(t *testing.T) {
	root, problem := yamlfile.Parse([]byte("a: &x {v: 1.10, w: no}\n\nb:\n  <<: *x\n  w: |\n    text\nc:\n- *x\n- ~\n"))
	require.Nil(t, problem)
	b, c := root.Entries[1], root.Entries[2]
	assert.Equal(t, 3, b.Line)
	own, merged := b.Value.Entries[0].Value, b.Value.Entries[1].Value
	assert.Equal(t, "text\n", own.Text)
	assert.True(t, own.Block)
	assert.Equal(t, "1.10", merged.Text)
	assert.Equal(t, 8, c.Value.Items[0].Line, "an alias is where it is used")
	assert.Equal(t, yamlfile.Empty, c.Value.Items[1].Kind)
}

var lookAlikes = []struct {
	text string
	line int
	want string
}{
	{"a: 1\nb:\u00a0hush\nc: 2", 2, "U+00A0"},
	{"a:\u00a0\n  b: 1", 1, "U+00A0"},
	{"a:\n\u00a0\u00a0b: 1", 2, "U+00A0"},
	{"a: 1\n\u00a0\nb: 2", 2, "U+00A0"},
	{"a: 1\n\n\u00a0# note\nb: 2", 3, "U+00A0"},
	{"# a: x\u00a0\na: x\u00a0\n", 2, "U+00A0"},
	{"a: 12\u202f", 1, "U+202F"},
	{"a:\n  - x\n  -\u00a0y\n", 3, "U+00A0"},
	{"a: [go,\u00a0test]", 1, "U+00A0"},
	{"a: [sh, -c, make\u00a0all]", 1, "U+00A0"},
	{"a: \"hush\"\u00a0# note", 1, "U+00A0"},
	{"a:\u3000日本語", 1, "U+3000"},
	{"a: de\u200bv", 1, "U+200B"},
	{"a: 1\n\ufeffb: 2", 2, "U+FEFF"},
	{"a: 1\nb: [“hush”, x]", 2, "curly quotes"},
	{"a: ‘hush’", 1, "curly quotes"},
	{"a: 1\nb：hush", 2, "full-width colon"},
	{"a:\n  b：hush", 2, "full-width colon"},
	{"a:\n\tb: 1", 2, "tab"},
	{"a:\n  b: 1\n  \tc: 2", 3, "tab"},
	{"a:\n\t- x", 2, "tab"},
	{"a: 1\nb: \x1b[0m", 2, "U+001B"},
	{"a\x00:\x00", 1, "save the file as UTF-8"},
}

func TestACharacterThatOnlyLooksRightIsNamed(t *testing.T) {
	for _, test := range lookAlikes {
		_, problem := yamlfile.Parse([]byte(test.text))
		if assert.NotNil(t, problem, "%q", test.text) {
			assert.Equal(t, test.line, problem.Line, "%q", test.text)
			assert.ErrorContains(t, problem, test.want, "%q", test.text)
			assert.NotContains(t, problem.Error(), "hush")
		}
	}
}

func TestSuchCharactersAreTextWhereTheyAreMeant(t *testing.T) {
	for _, text := range []string{
		"a: \"x\u00a0\" # y\u00a0\nb: '“x”'",
		"a: 1\nb: Use the 10\u00a0GB disk",
		"a: |\n  x\u00a0\n  \t“y”\nb: > # note\n  c：\u00a0d\n",
		"a: Écris en français\u00a0!\nb: 注意：短く\u3000書く\nc: say “x” or “y”\nd: Note：短く",
		"{\n\t\"a\": [\n\t\t1\n\t]\n}",
	} {
		_, problem := yamlfile.Parse([]byte(text))
		assert.Nil(t, problem, "%q", text)
	}
}

func TestEachBrokenEntryIsReportedAndNoSoundOne(t *testing.T) {
	for text, want := range map[string][]int{
		"a: [x\nb: 1\nc: \"y\nd: \"z\"":                              {1, 3},
		"a:\n  b: {x: 1\n  c: [\n    1,\n  ]\n  d: *.go\n":           {2, 6},
		"a:\n\tb: 1\n\tc: 2\nd: “x”\ne:\u00a01":                      {2, 3, 4, 5},
		"a: 1\nb:\n  c: 1\n  c: 2\na: 3\nb: 4":                       {4, 5, 6},
		"a:\n- 'x\n- y\n- *.go\nb: 1":                                {2, 4},
		"---\na: &x {v: [}\nb:\n  <<: *x\n  c: |\n    [ \"\nd: !x y": {2, 7},
		"a:\n  b: 1\n c: 2\nd: x: y":                                 {3, 4},
		"{\n\"a\": [1,\n\"b\": 2\n}":                                 {2},
	} {
		_, mistakes := yamlfile.ParseAll([]byte(text))
		var lines []int
		for _, mistake := range mistakes {
			lines = append(lines, mistake.Line)
		}
		assert.Equal(t, want, lines, "%q: %v", text, mistakes)
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range lookAlikes {
		f.Add(test.text)
	}
	f.Add("a: &a [*a]\nb: &b {c: !!str 1}\nd: {<<: [*b]}\n? e\n: f")
	f.Fuzz(func(t *testing.T, text string) {
		root, problem := yamlfile.Parse([]byte(text))
		sound, all := yamlfile.ParseAll([]byte(text))
		require.NotNil(t, sound)
		require.Equal(t, problem == nil, len(all) == 0)
		if problem == nil {
			require.NotNil(t, root)
			return
		}
		require.NotEmpty(t, problem.Fix)
		require.False(t, strings.Contains(problem.Error(), "\n"), problem.Error())
	})
}
