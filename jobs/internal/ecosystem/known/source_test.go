package known

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommentsAndLayoutAreNotCode(t *testing.T) {
	for _, tc := range [][3]string{
		{"a.go", "x := 1\n", "// Says why.\n\n\tx  := 1 /* one\nor two */\r\n"},
		{"a.ts", "f('a')\n", "/** @param a */\nf('a') // it's fine\n"},
		{"a.py", "def f():\n    return 1\n", "\"\"\"Sums.\"\"\"\ndef f():  # one\n    r'''Gives\n    one.'''\n    return 1\n"},
		{"a.rs", "fn f<'a>() {}\n", "/// Does.\nfn f<'a>() {} // nothing\n"},
		{"a.sh", "echo $#\n", "# Counts.\necho $# # all\n"},
		{"a.rb", "a = 1\n", "=begin\nno\n=end\na = 1 # one\n"},
		{"a.sql", "select 1\n", "-- One.\nselect 1\n"},
		{"tool", "#!/usr/bin/env python3\nf()\n", "#!/usr/bin/env python3\n# Calls.\nf()\n"},
	} {
		language := LanguageOf(tc[0], tc[1])
		require.NotNil(t, language, tc[0])
		assert.Equal(t, language.Code(tc[1]), language.Code(tc[2]), tc[0])
	}
}

func TestWhatOnlyLooksLikeACommentIsCode(t *testing.T) {
	for name, texts := range map[string][]string{
		"a.go": {`u := "http://X"`, "u := `\n// X\n`", "//go:embed X"},
		"a.js": {`/^https?:\/\/X/`, "`a\n/* X */`", `'\'//X'`, "a = /[^/*]+$/\nX"},
		"a.py": {"s = '#X'", "s = \"\"\"\n# X\n\"\"\"", "f(\n    \"\"\"X\"\"\"\n)"},
		"a.sh": {"echo ${#X}", "echo $#X", "#!/bin/X", "cat <<'END'\n# X\nEND"},
		"a.rs": {"let s = \"\n// X\n\";"},
		"a.c":  {"#define X", `'"' X`},
		"a.rb": {"a =beginX"},
	} {
		for _, text := range texts {
			language := LanguageOf(name, "")
			assert.NotEqual(t, language.Code(text), language.Code(strings.ReplaceAll(text, "X", "Y")), text)
		}
	}
	python := LanguageOf("a.py", "")
	assert.NotEqual(t, python.Code("if a:\n  b\n  c"), python.Code("if a:\n  b\nc"))
	assert.NotEqual(t, python.Code("s = '''\n\n'''"), python.Code("s = '''\n'''"))
}

func TestDataIsNoProgram(t *testing.T) {
	for _, name := range []string{"a.txt", "a.json", "Makefile", "a.html", "a.golden"} {
		assert.Nil(t, LanguageOf(name, "# text\n"), name)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a = '''b\\\n''' # c\n/* d */ `e\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.py", "a.js", "a.rb", "a.tmpl"} {
			require.Len(t, LanguageOf(name, "").Lines(text), strings.Count(text, "\n")+1)
		}
	})
}
