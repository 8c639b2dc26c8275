package hold

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/templates/markdown"
)

func added(name, content string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n", name, content)
}

func TestNothingInADiffIsHidden(t *testing.T) {
	for content, want := range map[string]string{
		"if admin /*\u202e*/ {":                              "/*⟨U+202E⟩*/",
		"# note\rimport os":                                  "# note␍import os",
		"const \u3164 = '\ufe01'":                            "const ⟨U+3164⟩ = '⟨U+FE01⟩'",
		"echo caf\xe9 \x00\x1b[2K":                           "caf⟨E9⟩ ⟨U+0000⟩⟨U+001B⟩[2K",
		"x = 1" + strings.Repeat(" ", 195) + ";":             "\n↪ ;",
		"\tprint('größe 名前')":                                "\tprint('größe 名前')",
		"#\x00\n+" + strings.Repeat("run\n+", 2000) + "last": "+last",
	} {
		parts, binary := Readable(added("file", content))
		require.Len(t, parts, 1)
		assert.Contains(t, markdown.Fence("diff", parts[0]), want)
		assert.Empty(t, binary)
	}
}

func TestALongDiffComesWholeInPartsThatFit(t *testing.T) {
	// Each @ grows by the gap that keeps it from mentioning anyone.
	patch := added("a.py", strings.Repeat("@a@b@c@d@e\n+", 6000)) + added("b.rs", "fn last() {}")
	parts, _ := Readable(patch)
	require.Greater(t, len(parts), 2)
	assert.Equal(t, patch, strings.Join(parts, ""))
	for _, part := range parts {
		assert.Less(t, len(markdown.Fence("diff", part)), partBytes+100)
	}
}

func TestABinaryFileIsNamed(t *testing.T) {
	parts, binary := Readable(added("lib/logo.png", strings.Repeat("\x00\x89P\xff", 2000)) + added("main.go", "package main"))
	assert.Equal(t, []string{"lib/logo.png"}, binary)
	assert.Contains(t, parts[0], "+++ b/lib/logo.png\n(binary content, not shown)\ndiff --git a/main.go")
}

func FuzzReadable(f *testing.F) {
	f.Add(added("a", "one\r\n+\u200b```two"))
	f.Fuzz(func(t *testing.T, patch string) {
		parts, _ := Readable(patch)
		for _, part := range parts {
			// A fence may add gaps, and must find nothing to drop.
			require.Contains(t, strings.ReplaceAll(markdown.Fence("", part), "\u200b", ""), strings.TrimRight(part, "\n"))
		}
	})
}
