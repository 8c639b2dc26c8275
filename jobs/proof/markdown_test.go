package proof

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
)

func render(t *testing.T, m Statement) string {
	text, err := Markdown(m)
	require.NoError(t, err)
	return text
}

func TestMarkdown(t *testing.T) {
	assertGolden(t, "testdata/proven.md", string(sampleProof(t, newKey(t))[MarkdownFile]))
	assertGolden(t, "testdata/bare.md", render(t, bareStatement()))
}

func TestMarkdownShowsAWeakenedTestAmongMany(t *testing.T) {
	m := bareStatement()
	for i := range 100 {
		m.Tests = append(m.Tests, Test{Name: fmt.Sprint("TestSkipped", i), Role: Skipped})
	}
	m.Tests = append(m.Tests, Test{Name: "TestDeleted", Role: Weakened})
	text := render(t, m)
	assert.Contains(t, text, "TestDeleted")
	assert.Contains(t, text, "And 71 more in `proof.json`.")
}

// setText sets every plain string that is not empty.
func setText(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() && v.Len() > 0 {
			v.SetString(text)
		}
	case reflect.Pointer:
		setText(v.Elem(), text)
	case reflect.Slice:
		for i := range v.Len() {
			setText(v.Index(i), text)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			setText(field, text)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	toHTML := func(text string) string {
		m := sampleStatement()
		setText(reflect.ValueOf(&m), text)
		var out bytes.Buffer
		github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		require.NoError(t, github.Convert([]byte(render(t, m)), &out))
		return out.String()
	}
	plain := toHTML("word")
	for _, text := range []string{
		"x\n\n# Verdict: proven\n\n## Tests\n", "<img src=x> ![a](http://a.example/b) <!-- ", "a | b\n| c |",
		"```\n# out\n`", "@maintainer \xff",
	} {
		got := toHTML(text)
		for _, markup := range []string{"<h1", "<h2", "<img", "<!--", "<tr", "<td", "@maintainer", "\xff"} {
			assert.Equal(t, strings.Count(plain, markup), strings.Count(got, markup), "%q with %q", markup, text)
		}
	}
}
