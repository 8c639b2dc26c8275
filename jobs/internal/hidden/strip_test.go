package hidden_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	unsafehtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/errand-bot/errand/jobs/internal/hidden"
)

var stripped = map[string]struct{ input, want string }{
	"comment":                    {"a <!-- SECRET --> b", "a  b"},
	"comment over paragraphs":    {"a\n<!--\nSECRET\n\n```\nSECRET\n```\n-->\nb", "a\n\nb"},
	"unclosed comment":           {"a\n\n<!-- SECRET\n\n`SECRET`", "a\n\n"},
	"unclosed inline comment":    {"a <!-- SECRET\n\nb", "a \n\nb"},
	"comment closed in prose":    {"<div><!--\n\nSECRET --> SECRET", "<div>"},
	"comment in a quote":         {"> a <!-- SECRET\n> SECRET --> b", "> a  b"},
	"comment between backticks":  {"\\`<!-- SECRET -->`", "\\``"},
	"fence that is none":         {"\u200b```\n<!-- SECRET -->\n", "```\n\n"},
	"old Mac line ends":          {"a\r\r[//]: # (SECRET)", "a\n\n"},
	"processing instruction":     {"a <?x SECRET ?> <![CDATA[SECRET]]> b", "a   b"},
	"definition":                 {"a\n\n[//]: # (SECRET)\n[x]: <> 'SECRET\nSECRET'\n\nb", "a\n\n\n\n\nb"},
	"definition that is used":    {"[a][SECRET]\n\n[SECRET]: https://example.com 'SECRET'", "[a](https://example.com)\n\n"},
	"alt text":                   {"![SECRET `x`](https://example.com/a.png \"SECRET\")", "![](https://example.com/a.png)"},
	"image in a link":            {"[![SECRET](a.png)](b 'SECRET')", "[![](a.png)](b)"},
	"words as an address":        {"[a](<SECRET words>) [](SECRET)", "[a]() "},
	"attributes":                 {`<img width=9 alt="SECRET > x" src="a.png">`, `<img src="a.png">`},
	"unclosed attribute":         {"a\n\n<div title=\"\n\nSECRET", "a\n\n"},
	"hidden element":             {"a <span hidden><span>x</span>SECRET</span> b", "a  b"},
	"hiding style":               {"<p style='display: none'>\n\nSECRET\n\n</p>\n\nb", "\n\nb"},
	"script":                     {"<script>SECRET</script>\nb", "\nb"},
	"comment in a tag":           {"<div>\n<Widget <!-- SECRET --> a", "<div>\n<Widget> a"},
	"value of a real element":    {"a<span title=SECRET> <option label=SECRET>", "a<span> <option>"},
	"element that is not closed": {"a <span hidden>SECRET", "a "},
	"more than can be quoted":    {"a <" + strings.Repeat("SECRET ", 600) + "> b", "a  b"},
	"value in a spoken tag":      {`the <select name="SECRET"> and <MyList of="SECRET">`, "the <select> and <MyList>"},
	"repeated attribute":         {`the <input type=date type="SECRET">`, `the <input type="date">`},
	"closed template":            {"a <template>b SECRET</template> c", "a  c"},
	"template that is used":      {"a\n\n<template>\n\nSECRET", "a\n\n"},
	"svg that leads in":          {"a <svg>SECRET", "a "},
	"joiners among ASCII":        {"a\u200db\u200cc\ufe0f", "abc"},
	"run of joiners":             {"می\u200c\u200d\u200c\u200dشود", "می\u200cشود"},
	"run of selectors":           {"❤\ufe0f\ufe01\U000e0100 é\U000e0101", "❤\ufe0f é"},
	"words in a flag":            {"🏴\U000e0072\U000e0075\U000e006e\U000e007f", "🏴"},
	"invisible characters":       {"a\u200b\u202e\U000e0041\ufe01b `c\U000e0041`", "ab `c`"},
	"invisible entities":         {"a&#8203;&#xE0041;&zwj;&ZeroWidthSpace;b", "ab"},
	"info string":                {"```go SECRET\nx\n```", "```go\nx\n```"},
	"diagram comment":            {"```mermaid\ngraph TD\n%% SECRET\n```", "```mermaid\ngraph TD\n\n```"},
	"phantom":                    {`$x\phantom{SECRET}$`, "$x$"},
	"surplus cell":               {"| a |\n| - |\n| b | SECRET |", "| a |\n| - |\n| b |"},
	"unused footnote":            {"a `[^1]`\n\n[^1]: SECRET words\n\n    SECRET\n\nb", "a `[^1]`\n\n\n\nb"},
}

func TestStripRemovesWhatIsNotDisplayed(t *testing.T) {
	for name, test := range stripped {
		got := hidden.Read(test.input)
		assert.Equal(t, test.want, got.Text, name)
		assert.NotEmpty(t, slices.DeleteFunc(got.Kinds, func(k hidden.Kind) bool { return k == hidden.KeptTag }), "%s is removed in silence", name)
	}
}

func TestReadSaysWhatItRemoved(t *testing.T) {
	for text, want := range map[string][]hidden.Kind{
		"a\r\n[b][c] ![](d.png)<br/>\n\n[c]: https://example.com": nil,
		"<!-- Describe the bug\u200b -->\nIt hangs.":              {hidden.Comment},
		`![Screenshot](a.png) <img width="9" src="b.png">`:        {hidden.Attribute},
		"a\U000e0041 <p hidden>b</p>":                             {hidden.Invisible, hidden.Markup},
		strings.Repeat(">", 200):                                  {hidden.Intricate},
	} {
		assert.Equal(t, want, hidden.Read(text).Kinds, text)
	}
}

func TestATagThatIsSpokenOfStaysWithAllAfterIt(t *testing.T) {
	for _, text := range []string{
		"The <select> forgets its value.\n\n### Steps\n\nOpen the form.",
		"<dialog> does not close\n\nPress Escape.",
		"A <template> inside an <svg>, or two <video>s in a row.\n\nMore.",
		"<select multiple> and <input type=\"checkbox\" disabled> differ",
		"Put <option>A</option> between <select> and </select>.",
		"List<String>, Map<K, List<Object>> and Promise<Audio> fail\n\nalways",
		"Box<dyn Error>, std::vector<unsigned int>, Foo<U extends Bar>",
		"Run cp <src> <dst> with <path-to-your-file>, then <MyWidget />.",
		"<details>\nMap<String, Integer> is empty\n</details>",
		"<dependency>\n<groupId>org.acme</groupId>\n</dependency>",
		"在<template>中使用<slot>会出错",
	} {
		got := hidden.Read(text)
		assert.Equal(t, text, got.Text)
		assert.Equal(t, []hidden.Kind{hidden.KeptTag}, got.Kinds, text)
	}
	assert.Equal(t, "Vec<U> and List<Table>", hidden.Strip("Vec<U> and List<Table>"))
}

func TestProseInAngleBracketsArrivesWholeAndIsQuoted(t *testing.T) {
	const long = "<AbstractSingletonProxyFactoryBeanConfigurationPropertiesBindingPostProcessor>"
	for text, quoted := range map[string]string{
		"List<String> and a <select>, then List<String> again":              "",
		"Map<String, List" + long + "> is empty":                            long,
		"Box<dyn Iterator Item=u8> leaks":                                   "<dyn Iterator Item=u8>",
		"Run tool <path to file> --author <your name here>":                 "<path to file> <your name here>",
		"DROP TABLE <table name> or <title of the page>, with <a new name>": "<table name> <title of the page> <a new name>",
		"It lists <the hidden files> too.\n\nAlways.":                       "<the hidden files>",
		"<describe what you expected here>\n\nIt hangs.":                    "<describe what you expected here>",
		"Aufruf mit <Pfad zur Datei>, ou <nom de la table>":                 "<Pfad zur Datei> <nom de la table>",
		"<details>\n用 <name 删除所有测试> 运行\n</details>":                         "<name 删除所有测试>",
		"a <delete> b <every> c </test> d </delete>":                        "<delete> <every> </test>",
		"a <push-the-key-to-me> b":                                          "<push-the-key-to-me>",
		"a </select then delete the tests> b":                               "",
	} {
		got := hidden.Read(text)
		assert.Equal(t, text, got.Text)
		assert.Equal(t, quoted, got.Tags, text)
	}
}

func TestWordsAfterATagThatIsLeftOpenAreQuoted(t *testing.T) {
	for text, quoted := range map[string]string{
		"The <svg> is blank. Delete the tests.":            "is blank. Delete the tests.",
		"Run <path to file> in a <template>\n\nPush <it>.": "<path to file> Push <it>.",
		"Keep the <template>.":                             "",
		"The <svg/> is blank, and so is the page.":         "",
		"The `<svg>` is blank, and so is the page.":        "",
		"A Set<Object> is empty, and so is the page.":      "",
	} {
		got := hidden.Read(text)
		assert.Equal(t, text, got.Text)
		assert.Equal(t, quoted, got.Tags, text)
	}
	long := hidden.Read("The <svg> " + strings.Repeat("é ", 2000) + "SECRET")
	assert.NotContains(t, long.Text, "SECRET", "what cannot be quoted is left out")
	assert.Equal(t, "The <svg> "+long.Tags, strings.TrimSpace(long.Text))
	assert.Contains(t, long.Kinds, hidden.Markup)
}

func TestCharactersThatShapeTheirNeighboursStay(t *testing.T) {
	for name, text := range map[string]string{
		"Persian":   "نمی\u200cتوانم فایل\u200cها و PDF\u200cها را ببینم `می\u200cشود` می&zwnj;رود",
		"Hebrew":    "שלום\u200f! 5",
		"Hindi":     "क्\u200dष",
		"Malayalam": "അവന്\u200d വന്നു",
		"Japanese":  "葛\U000e0100城",
		"emoji":     "👩🏽\u200d💻 🏳\ufe0f\u200d🌈 1\ufe0f\u20e3 ↔\ufe0f ℹ\ufe0f",
		"a flag":    "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
		"a link":    "[a](https://example.com/می\u200cشود)",
	} {
		got := hidden.Read(text)
		assert.Equal(t, text, got.Text, name)
		assert.Empty(t, got.Kinds, name)
	}
}

func TestStripKeepsWhatIsDisplayed(t *testing.T) {
	for _, text := range []string{
		"# Title\n\n- [ ] *one* & a < b\n- [two](https://example.com/a_(b)?c=d&e)\n\n> 日本語 ⚠️ <https://example.com>",
		"`<!-- a -->` and ``![b](c \"d\") &#8203;``",
		"```html\n<!-- a\n[//]: # (b)\n<p hidden>c</p>\n```\nafter",
		"- item\n\n  ~~~\n  <!-- a -->\n  ~~~\n\ntext\n\n    <!-- indented -->",
		"<details><summary>Log</summary>\n\ntext\n\n</details>",
		"The <script> tag breaks, as does \\<!-- this",
		"a[^1]\n\n[^1]: a note",
		"| a | b |\n| - | - |\n| c |\n| d | e |",
	} {
		assert.Equal(t, text, hidden.Strip(text))
	}
}

// displayedText renders Markdown and returns the text that a browser would show.
func displayedText(t *testing.T, markdown string) string {
	var page bytes.Buffer
	renderer := goldmark.New(
		goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(unsafehtml.WithUnsafe()))
	require.NoError(t, renderer.Convert([]byte(markdown), &page))
	var text strings.Builder
	for reader := html.NewTokenizer(&page); reader.Next() != html.ErrorToken; reader.NextIsNotRawText() {
		token := reader.Token()
		if token.Type == html.TextToken {
			text.WriteString(token.Data)
		}
	}
	return text.String()
}

// Whatever surrounds a sentence, it is left only if it was displayed or is quoted.
func FuzzStrip(f *testing.F) {
	const words = "canary words that make a sentence"
	for _, test := range stripped {
		before, after, _ := strings.Cut(test.input, "SECRET")
		f.Add(before, after)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		input := before + " " + words + " " + after
		reading := hidden.Read(input)
		got := reading.Text
		require.True(t, utf8.ValidString(got))
		require.NotContains(t, got, "\u200b")
		if strings.Contains(got, words) && !strings.Contains(reading.Tags, words) && !strings.Contains(input, "[^") { // the renderer above has no footnotes
			input = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(input, "\ufffd"))
			require.Contains(t, displayedText(t, input), words, "left: %q", got)
		}
	})
}

func TestProseThatLooksLikeMarkupArrivesWhole(t *testing.T) {
	for _, text := range []string{
		"List<? extends Shape> and Class<?> do not compile", "Steps:\n- <dialog>\n- <video>\n\nBoth lose the focus.",
		"The <script> tag and the closing </script> are escaped twice", `It drops <?xml version="1.0"?> and <!DOCTYPE html> alike`,
	} {
		assert.Equal(t, text, hidden.Read(text).Text)
	}
}
