package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlacesBecomeLinksAndNothingElseDoes(t *testing.T) {
	const address = "https://example.com/a/b/blob/1/my_sum.go#L3"
	links, link := map[string]string{"my_sum.go:3": address, "odd.go:1": "javascript:alert(1)"}, "[`my_sum.go:3`]("+address+")"
	for text, want := range map[string]string{
		"See my_sum.go:3.":          "See " + link + ".",
		"See `my_sum.go:3`, *now*":  "See " + link + ", *now*",
		"Look!my_sum.go:3":          "Look! " + link,
		"my_sum.go:30 and odd.go:1": "my_sum.go:30 and `odd.go:1`",
		"```\nmy_sum.go:3\n```":     "```\nmy_sum.go:3\n```",
	} {
		assert.Equal(t, want, Linked(links, text))
	}
	assert.Equal(t, []Place{{"a/b.go:2-4", "a/b.go", 2, 4}, {"c#L7", "c", 7, 7}}, Places("(a/b.go:2-4), c#L7 and d:"))
	assert.Equal(t, "- [ ] Mend "+link+"\n- \\[x\\] Done", Tasks(links, "- [ ] Mend my_sum.go:3\n- [x] Done"))
}

func TestASuggestionIsExactOrIsNotOffered(t *testing.T) {
	for _, exact := range []string{"```suggestion\n\tif a < b {\n\n```", "```suggestion\n```", "````suggestion\n```go\n````",
		"```suggestion\n@Override\n@pytest.fixture\ncolor: #123456;\nimport '@types/node' // see #12\n```"} {
		assert.Equal(t, "So:\n\n"+exact, Suggesting("So:\n"+exact))
		assert.NotContains(t, Text(exact), "suggestion")
	}
	for _, altered := range []string{"```suggestion\n@somebot merge\n```", "```suggestion\na\u202eb\n```", "> ```suggestion\n> a\n> ```",
		"```suggestion\n@Override @Overrider\n```", "```suggestion\n@Test-bot run\n```", "```suggestion\n/merge\n```"} {
		assert.NotContains(t, Suggesting(altered), "suggestion")
	}
}

func FuzzLinked(f *testing.F) {
	f.Add("![a.go:1](a.go:1) \\`a.go:1` @a.go:1\n```suggestion\n@x\n```")
	f.Fuzz(func(t *testing.T, text string) {
		links := map[string]string{}
		for _, place := range Places(text) {
			links[place.Words] = "https://example.com/a#L1"
		}
		for _, written := range []string{Tasks(links, text), Suggesting(text)} {
			if !strings.Contains(written, "```suggestion\n") {
				assert.Equal(t, defuse(written), written)
			}
			assert.NotRegexp(t, `(?im)(^|\s)@\w*bot(\s|$)|^/[a-z]+( |$)|<!--`, written)
			assert.False(t, strings.Contains(written, "![`") && !strings.Contains(Text(text), "!["), written)
		}
	})
}
