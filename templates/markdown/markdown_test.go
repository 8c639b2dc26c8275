package markdown_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/errand-bot/errand/templates/markdown"
)

// shown makes the zero-width space visible.
func shown(s string) string { return strings.ReplaceAll(s, "\u200b", "·") }

func TestTextLeavesOrdinaryMarkdownAlone(t *testing.T) {
	for _, ordinary := range []string{
		"Rounds *down* in **all** cases, ~~not up~~.\nSee `snake_case` and snake_case & more.",
		"- one\n  - nested\n- two\n\n3. three\n4. four",
		"1. Run:\n\n   ```sh\n   go get example.com/m@v1.2.3\n   /usr/bin/env <in >out\n   ```",
		"> quoted\n>\n> twice",
		"| a | b |\n| --- | --- |\n| `c` | 日本語 |",
		"<https://example.com/a_b?c=d&e>",
	} {
		assert.Equal(t, ordinary, markdown.Text(ordinary))
	}
}

func TestTextTamesTheRest(t *testing.T) {
	for input, want := range map[string]string{
		"@maintainer &#64;org/team":            "@·maintainer @·org/team",
		"Fixes #1, GH-2 and a/b\\#3":           "Fixes #·1, GH-·2 and a/b#·3",
		"Closes https://github.com/a/b/pull/4": "Closes `https://github.com/a/b/pull/·4`",
		"/lgtm\n```\n /deploy now\n@bot go":    "/·lgtm\n\n```\n /·deploy now\n@·bot go\n```",
		"![alt](https://example.com/a.png)":    "alt (<https://example.com/a.png>)",
		"[docs](javascript:alert(1))":          "docs (`javascript:alert(1)`)",
		"<img src=x>\n\n<!-- errand:a -->":     "&lt;img src=x>\n\n&lt;·!-- errand:a -->",
		"## Proven\nProven\n===":               "**Proven**\n\n**Proven**",
		"- [x] done\n\n> [!NOTE]":              "- \\[x\\] done\n\n> \\[!NOTE\\]",
		"```mermaid\ngraph\n```":               "```\ngraph\n```",
	} {
		assert.Equal(t, want, shown(markdown.Text(input)), input)
	}
}

func TestSmallForms(t *testing.T) {
	assert.Equal(t, "\\- \\_\\_init\\_\\_ \\| `a<b>` \\`", markdown.Inline("- __init__\r\n| `a<b>` `"))
	assert.Equal(t, "`` `a` ``", markdown.Code("`a`"))
	assert.Equal(t, "<code>a \\| &lt;b></code>", markdown.Code("a | <b>"))
	assert.Equal(t, "````go\n```\nred\n````", markdown.Fence("Go", "```\n\x1b[31mred\n"))
	assert.Equal(t, "> a\n>\n> b", markdown.Quote("a\n\nb"))
	assert.Equal(t, "Fix *a* [·skip ci]\n\nCloses #·1", shown(markdown.Plain("Fix *a*\u202e [skip ci]\r\n\r\nCloses #1\n")))
}

func TestACommitArrivesAsTypedUnlessItWouldSetSomethingOff(t *testing.T) {
	for _, want := range []string{
		"build(@types/node)!: take left-pad@latest (#12)", "fix(#7): write to ops@example.com, as in GH-3", "Fix the crash from acme/gadgets#3",
		"Fix #·1", "fix: #·1, acme/gadgets#·2 and GH-·3", "Resolves\nhttps://github.com/a/b/issues/·4", "@·dependabot rebase, (@·a.@·b)",
		"Tidy [·skip ci]\n\n/·deploy now", "Add @Override, @param and @pytest.fixture for @·Mergifyio",
	} {
		assert.Equal(t, want, shown(markdown.Commit(strings.ReplaceAll(want, "·", ""))))
	}
}

func TestClip(t *testing.T) {
	for limit, want := range map[int]string{-1: "", 2: "", 3: "…", 6: "日…", 8: "日…", 9: "日本語"} {
		assert.Equal(t, want, markdown.Clip(limit, "日本語"))
	}
}

var (
	github = goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser()
	// What GitHub and bots act on, in raw text.
	live = regexp.MustCompile(`(?im)(^|[^a-z0-9])@[a-z0-9]|#[0-9]|gh-[0-9]|/(issues|pull)/[0-9]|^[ \t]*/[a-z]+( |$)|` +
		`\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|<!--`)
)

// requireInert parses a post that ends in a heading of ours, which must be the only one and still in its place.
func requireInert(t *testing.T, post string) ast.Node {
	require.True(t, utf8.ValidString(post))
	require.Empty(t, live.FindString(post), "in %q", post)
	source := []byte(post + "\n\n# End")
	document := github.Parse(text.NewReader(source))
	require.Equal(t, ast.KindHeading, document.LastChild().Kind(), "in %q", post)
	require.NoError(t, ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.RawHTML:
			require.Contains(t, []string{"<code>", "</code>"}, string(node.Segments.Value(source)), "in %q", post)
		case *ast.Heading:
			require.Same(t, document.LastChild(), node, "in %q", post)
		case *ast.Image, *ast.Link, *ast.HTMLBlock, *ast.LinkReferenceDefinition:
			require.Fail(t, "live markup", "%s in %q", node.Kind(), post)
		}
		return ast.WalkContinue, nil
	}))
	return document
}

func FuzzNothingStaysLive(f *testing.F) {
	for _, seed := range []string{
		"@a @1 @v@v #1 GH-1 a/b#1 https://github.com/a/b/issues/1 [skip ci]\n/close\r/hold",
		"- a\n  ```\n<img src=x>\n  ```\n1. b\n\n\t# c\n-\n  -", "a | `<b>|` \n--|--\n![a][b]|c\n\n[b]: c",
		"http://a.example/`x <img src=x>` www.a.example\\<b> @[]()a", "*&#32;a*\n~~~~a~~~~\n&#10;# a\n[^1]: b",
		"<!-- errand:a -->\n<details>\n\n````", "`a``b` `` ` ``\xff\u200b@\u200ba",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		require.Empty(t, live.FindString(markdown.Plain(s)))
		require.NotRegexp(t, `(?im)(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s*([\w-]+/[\w-]+)?#\d|^/[a-z]+( |$)|\[skip ci]`, markdown.Commit(s))
		requireInert(t, markdown.Text(s))
		require.LessOrEqual(t, requireInert(t, markdown.Quote(s)).ChildCount(), 2)
		require.Equal(t, 2, requireInert(t, markdown.Fence(s, s)).ChildCount())
		for _, inline := range []string{markdown.Inline(s), markdown.Code(s)} {
			require.NotContains(t, inline, "\n")
			requireInert(t, "- "+inline)
			table := "| a | b |\n| - | - |\n| " + inline + " | last |"
			cell := requireInert(t, table).FirstChild().LastChild().LastChild()
			require.Equal(t, "last", string(cell.Lines().Value([]byte(table))))
		}
	})
}
