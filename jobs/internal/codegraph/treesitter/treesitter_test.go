//go:build cgo

package treesitter

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/errand-bot/errand/jobs/internal/codegraph/command"
	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

func sample(t *testing.T) *txtar.Archive {
	archive, err := txtar.ParseFile("testdata/shop.txtar")
	require.NoError(t, err)
	return archive
}

func TestQueriesInEachLanguage(t *testing.T) {
	dir, parsed := t.TempDir(), make(chan graph.Language, 100)
	files, err := txtar.FS(sample(t))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, files))
	c := command.Command{Dir: t.TempDir(), Parse: func(language graph.Language, content []byte) *graph.Facts {
		parsed <- language
		return Parse(language, content)
	}}
	ask := func(question string) string {
		words := append(strings.Fields(question), "")
		request, err := json.Marshal(index.Request{
			Question: graph.Question{Query: words[0], Symbol: words[1], To: words[2]}, Checkouts: []index.Checkout{{Name: "acme/shop", Dir: dir}},
		})
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, c.Run(index.Ask, bytes.NewReader(request), &out))
		return out.String()
	}
	place := regexp.MustCompile(`(?m)^(\S+:\d+ .*?)( \[by name\])? \| `)
	for question, want := range map[string][]string{
		"callers price.round_up":    {"py/price.py:10 in Cart.total", "py/test_price.py:6 in test_up", "py/test_price.py:7 in test_up"},
		"callers decoy.py:round_up": nil,
		"callers Cart.total":        {"py/price.py:6 in Base.pay"},
		"callers Other.total":       {"py/price.py:13 in Other.show"},
		"callers Cart.__init__":     {"py/test_price.py:4 in test_cart"},
		"references RATE":           {"py/price.py:3 in round_up"},
		"tests price.round_up":      {"py/test_price.py:6 test_up", "py/test_price.py:4 test_cart, by way of Base.pay > Cart.total"},
		"callers mended":            {"broken.py:1 in fine"},

		"callers js/price.js:roundUp": {"js/price.js:2 in twice", "js/price.test.js:3 in 'rounds'", "ts/basket.ts:5 in Basket.cost"},
		"callers decoy.roundUp":       nil,
		"callees later":               {"js/price.js:4 calls Till (js/price.js:3) or Till.constructor (js/price.js:3)", "js/price.js:4 calls Till.ring (js/price.js:3)"},
		"tests twice":                 {`js/price.test.js:4 "rings", by way of later > Till.ring > Till.sum`},
		"callers Basket.cost":         {"ts/basket.ts:4 in Basket.add", "ts/view.tsx:2 in Row"},
		"definitions Priced.cost":     {"ts/basket.ts:2 method ts/basket.ts:Priced.cost, to line 2"},
		"path View price.roundUp":     {"ts/view.tsx:3 View calls Row", "ts/view.tsx:2 Row calls Basket.cost", "ts/basket.ts:5 Basket.cost calls roundUp"},

		"callers shop.Tax#apply":  {"java/shop/Order.java:5 in Order.amount", "java/shop/OrderTest.java:5 in OrderTest.taxes"},
		"callers Discount.apply":  {"java/shop/OrderTest.java:6 in OrderTest.helper"},
		"callers Order.Order":     {"java/shop/OrderTest.java:4 in OrderTest.amounts"},
		"references Order.cents":  {"java/shop/Order.java:5 in Order.amount"},
		"tests shop.Order.fee":    {"java/shop/OrderTest.java:4 OrderTest.amounts, by way of Order.amount"},
		"callers Shelf::new":      {"rs/src/stock.rs:13 in counts"},
		"callers Bin::new":        {"rs/src/main.rs:2 in main"},
		"callers Shelf::left":     {"rs/src/stock.rs:13 in counts"},
		"callers stock::limit":    {"rs/src/main.rs:2 in main", "rs/src/stock.rs:5 in Shelf.new"},
		"references Shelf::count": {"rs/src/stock.rs:5 in Shelf.new", "rs/src/stock.rs:6 in Shelf.left"},
		"tests limit":             {"rs/src/stock.rs:13 counts, by way of Shelf.new"},
	} {
		answer := ask(question)
		var got []string
		for _, match := range place.FindAllStringSubmatch(answer, -1) {
			got = append(got, match[1])
			assert.True(t, match[2] != "" || strings.HasPrefix(question, "definitions"), "each use says that it is by name:\n%s", answer)
		}
		assert.Equal(t, want, got, "%s\n%s", question, answer)
		assert.NotContains(t, answer, "No symbol", question)
		assert.Contains(t, answer, "matched by name", question)
		assert.Contains(t, answer, "syntax errors or are too large: broken.py.", question)
	}

	assert.Len(t, parsed, len(sample(t).Files), "each file is parsed once")
	require.NoError(t, os.Rename(dir+"/py/test_price.py", dir+"/py/test_moved.py"))
	require.NoError(t, os.WriteFile(dir+"/py/new.py", []byte("import price\nprice.round_up(3)\n"), 0o644))
	assert.Regexp(t, `(?s)py/new.py:2 in \(top level\).*py/test_moved.py:6`, ask("callers price.round_up"))
	assert.Len(t, parsed, len(sample(t).Files)+1)
}

func TestFilesThatAreCutShortOrInAnotherLanguage(t *testing.T) {
	for _, file := range sample(t).Files {
		check := func(language graph.Language, content []byte) {
			_, err := graph.Decode(Parse(language, content).Encode())
			require.NoError(t, err, "%s", content)
		}
		for cut := 0; cut < len(file.Data); cut += 3 {
			check(graph.LanguageOf(file.Name), file.Data[:cut])
			check(graph.LanguageOf(file.Name), append(bytes.Clone(file.Data[:cut]), file.Data[min(cut+4, len(file.Data)):]...))
		}
		for language := range grammars {
			check(language, file.Data)
		}
	}
}
