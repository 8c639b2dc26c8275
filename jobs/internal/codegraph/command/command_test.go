package command

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

var payers = []string{
	"cart/cart_test.go:4 in cart.TestPay", "cart/cart_windows.go:2 in cart.payOnWindows",
	"cart/outside_test.go:3 in cart_test.TestOutside", "cmd/shop/main.go:6 in main.run",
}

func TestQueriesOnGo(t *testing.T) {
	f := newFixture(t)
	for _, spelling := range []string{"Pay", "Cart.Pay", "(*Cart).Pay", "cart.Cart.Pay", "example.com/shop/cart.Cart.Pay", "cart.go:Pay", "/workspace/cart/cart.go:6"} {
		assert.Equal(t, payers, f.ask("callers", spelling), spelling)
	}
	assert.Equal(t, []string{
		"cart/cart.go:6 in cart.Cart.Pay", "report/report.go:3 in report.Print", "price/price.go:8 in price.Sum [through price.Pricer.Total]",
	}, f.ask("callers", "Tag.Total"))
	assert.Empty(t, f.ask("callers", "Label.Total"), "its result is of another type than the interface's")
	assert.Equal(t, []string{"cmd/shop/main.go:5 in main.run [through io.Writer.Write]"}, f.ask("callers", "Cart.Write"))
	assert.Equal(t, []string{"cmd/shop/main.go:6 in main.run"}, f.ask("callers", "Box.Get"), "a dependency's symbol")

	assert.Equal(t, []string{"price/price.go:5 function example.com/shop/price.Round, to line 5"}, f.ask("definitions", "Round"))
	assert.Equal(t, []string{
		"price/price.go:2 method example.com/shop/price.Pricer.Total, to line 2", "price/price.go:4 example.com/shop/price.Tag.Total",
	}, f.ask("definitions", "Pricer.Total"))
	assert.Equal(t, []string{"cart/cart.go:7 in cart.rounders", "price/price.go:4 in price.Tag.Total"}, f.ask("references", "Round"))
	assert.Equal(t, []string{"cart/cart.go:4 in cart.New", "price/price.go:4 in price.Tag.Total"}, f.ask("references", "Tag.Cents"))
	assert.Equal(t, []string{
		"cart/cart.go:6 calls price.Sum (price/price.go:6)", "cart/cart.go:6 calls price.Tag.Total (price/price.go:4)",
	}, f.ask("callees", "Pay"))
	assert.Equal(t, []string{
		"cmd/shop/main.go:3 main.main calls main.run", "cmd/shop/main.go:6 main.run calls cart.Cart.Pay",
		"cart/cart.go:6 cart.Cart.Pay calls price.Tag.Total", "price/price.go:4 price.Tag.Total calls price.Round",
	}, f.ask("path", "main.main", "Round"))
	assert.Contains(t, f.reply(graph.Question{Query: "path", Symbol: "Round", To: "main"}), "No call path")
	assert.Equal(t, []string{
		"cart/cart_test.go:5 cart.TestRounders, by way of cart.rounders",
		"cart/cart_test.go:4 cart.TestPay, by way of cart.Cart.Pay > price.Tag.Total",
		"cart/outside_test.go:3 cart_test.TestOutside, by way of cart.Cart.Pay > price.Tag.Total",
	}, f.ask("tests", "Round"))

	assert.Equal(t, `Callers of example.com/shop/price.Round (function at price/price.go:5): 1
price/price.go:4 in price.Tag.Total | func (t Tag) Total() int { return Round(t.Cents) }
Uses of it that are not calls: 1. Ask for its references.

Note: this build of Errand has no cgo, so it indexes Go alone.
`, f.reply(graph.Question{Query: "callers", Symbol: "Round"}))
	assert.Contains(t, f.reply(graph.Question{Query: "callers", Symbol: "round"}), "Similar names: example.com/shop/price.Round,")
}

func TestACallThroughAnInterfaceReachesOnlyTypesWithAllItsMethods(t *testing.T) {
	f := newFixture(t)
	f.write("app/report/sink.go", `package report
import "io"
type Sink interface { io.Writer; Flush() }
type File struct{}
func (File) Write([]byte) (int, error) { return 0, nil }
func (File) Flush() {}
type wrapper struct{ Sink }
func drain(w *wrapper, v any) {
	w.Write(nil)
	v.(interface{ Flush() }).Flush()
}`)
	const anyWriter, sink = "cmd/shop/main.go:5 in main.run [through io.Writer.Write]", "report/sink.go:9 in report.drain [through report.Sink.Write]"
	assert.Equal(t, []string{anyWriter}, f.ask("callers", "Cart.Write"))
	assert.Equal(t, []string{anyWriter, sink}, f.ask("callers", "File.Write"))
	assert.Equal(t, []string{"cmd/shop/main.go:5 in main.run", sink}, f.ask("callers", "io.Writer.Write"))
	assert.Equal(t, []string{"report/sink.go:10 in report.drain [through report.interface{Flush}.Flush]"}, f.ask("callers", "File.Flush"))

	f.write("app/report/wrap.go", "package report\nimport \"io\"\ntype flushing struct{ io.Writer }\nfunc (flushing) Flush() {}\n")
	assert.Equal(t, []string{anyWriter, sink}, f.ask("callers", "Cart.Write"), "a Sink can now hold any Writer")
}

func TestAMissingDependencyCostsOnlyWhatGoesThroughIt(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, os.Rename(f.path("modules"), f.path("elsewhere")))
	assert.Equal(t, append(payers[:3:3], payers[3]+" [by name]"), f.ask("callers", "Pay"))
	reply := f.reply(graph.Question{Query: "callers", Symbol: "Pay"})
	assert.Contains(t, reply, "[by name] was matched by name")
	assert.Contains(t, reply, "not in the sandbox, so members of their values are matched by name: example.org/go-Box/v2.")
	assert.Contains(t, f.ask("callers", "cart.New"), "cmd/shop/main.go:6 in main.run")

	require.NoError(t, os.Rename(f.path("elsewhere"), f.path("modules")))
	before, err := os.ReadFile(f.file())
	require.NoError(t, err)
	assert.Len(t, f.ask("callers", "Round"), 1)
	after, err := os.ReadFile(f.file())
	require.NoError(t, err)
	assert.True(t, bytes.Equal(before, after), "an answer that needs no dependency makes nothing be checked again")
	assert.Equal(t, payers, f.ask("callers", "Pay"), "one that does is exact once the dependency is there")
}

func TestGoWithNoToolchainAndNoModule(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"goroot", "app/go.mod"} {
		require.NoError(t, os.RemoveAll(f.path(name)))
	}
	f.write("app/old/old.go", "package old\nimport (\"fmt\"; \"github.com/acme/shop/price\")\nfunc F() { fmt.Println(price.Round(1)) }\n")
	assert.Contains(t, f.ask("callers", "Round"), "old/old.go:3 in old.F")
	assert.Equal(t, []string{"old/old.go:3 in old.F"}, f.ask("callers", "fmt.Println"))
}

func TestBrokenGo(t *testing.T) {
	f := newFixture(t)
	f.edit("app/cart/cart.go", "Cents: 1}} }", "Cents: 1}}; if {")
	f.edit("app/price/price.go", "package price\n", "package price; import \"example.com/shop/cart\"; var _ = cart.New\n")
	f.write("app/cart/empty.go", "")
	f.write("app/cart/noise.go", "\x00\xff}}}func (")
	f.write("app/cart/stray.go", "package other\nfunc () F() { var x int = \"\"; x.y.z() }\ntype T T\nvar a, b = a\nvar")
	assert.Subset(t, f.ask("callers", "Cart.Pay"), payers[:3], "the function after the missing brace is still known")
	assert.Contains(t, f.reply(graph.Question{Query: "callers", Symbol: "Pay"}), "syntax errors or are too large: cart/cart.go, ")

	f.edit("app/price/price.go", "func Round(", "func Renamed(")
	assert.Equal(t, []string{"price/price.go:4 in price.Tag.Total"}, f.ask("callers", "price.Round"), "what still calls a function that has gone")
}

func TestAnswersSpanRepositories(t *testing.T) {
	f := newFixture(t)
	f.write("till/go.mod", "module example.com/till\nrequire example.com/shop v1.0.0\n")
	f.write("till/till.go", "package till\nimport \"example.com/shop/cart\"\nfunc Ring() { cart.New().Pay() }\n")
	// Each has an index of its own, made without the other.
	alone := &fixture{T: t, root: f.root, checkouts: []index.Checkout{{Name: "acme/till", Dir: f.path("till")}}}
	alone.Command = Command{Dir: t.TempDir(), Toolchain: f.Toolchain}
	assert.Equal(t, []string{"till.go:3 in till.Ring [by name]"}, alone.ask("callers", "Pay"))
	assert.Equal(t, payers, f.ask("callers", "Pay"))
	var stored bytes.Buffer
	require.NoError(t, alone.Command.Run(index.Dump, nil, &stored))
	require.NoError(t, f.Command.Run(index.Seed, &stored, nil))

	f.checkouts = append(f.checkouts, alone.checkouts...)
	assert.ElementsMatch(t, append(payers[:4:4], "/till/till.go:3 in till.Ring"), f.ask("callers", "Pay"))
	assert.Len(t, f.ask("path", "Ring", "Round"), 3)
}

func TestAnUpdateRedoesLittleAndEqualsANewIndex(t *testing.T) {
	f := newFixture(t)
	x := index.New()
	f.update(x)
	const price, cart, main, report = "price/price.go", "cart/cart.go", "cmd/shop/main.go", "report/report.go"
	for _, step := range []struct {
		name, file, from, to string
		read, spared         []string
	}{
		{"a body", price, "return cents", "return Sum(Tag{})", []string{price}, []string{cart, main, report}},
		{"a new function", price, "type Label", "func New() {}\ntype Label", []string{price}, []string{cart, main, report}},
		{"a function that no test names", cart, "var rounders", "func spare() *Cart { return nil }\nvar rounders", []string{cart}, []string{"cart/cart_test.go"}},
		{"a test that names a missing one", "cart/cart_test.go", "func Fresh", "func use() { later().Total(); chosen.Total() }\nfunc Fresh", nil, nil},
		{"that function", cart, "var rounders", "func later() price.Tag { panic(0) }\nvar rounders", []string{"cart/cart_test.go"}, nil},
		{"a variable of another's type", cart, "var rounders", "var chosen = spare()\nvar rounders", []string{"cart/cart_test.go"}, nil},
		{"that type", cart, "spare() *Cart", "spare() *price.Label", []string{"cart/cart_test.go"}, nil},
		{"a private field and method", price, "Cents int }", "Cents int; note Label }\nfunc (Tag) tidy() {}", []string{price}, []string{cart, main, report}},
		{"a method that nothing selects", price, "type Label", "func (*Label) Spare() Tag { return Tag{} }\ntype Label", []string{price}, []string{main, report, "cart/cart_test.go"}},
		{"a method of an embedded type", price, "type Label", "func (Tag) Half() Label { panic(0) }\ntype Label", []string{cart}, []string{main, report}},
		{"a call of a missing method", report, "func Print", "func Show() { cart.New().Half().Late().Total() }\nfunc Print", []string{report}, []string{cart}},
		{"that method", price, "type Label", "func (Label) Late() Tag { panic(0) }\ntype Label", []string{report}, []string{cart, main}},
		{"a type that is inferred from a method", cart, "var rounders", "func Get[T any](from interface{ Give() T }) T { panic(0) }\nvar rounders", nil, nil},
		{"its use in another package", report, "func Print", "func Infer() { cart.Get(cart.New()).Total() }\nfunc Print", nil, nil},
		{"its use in another file", "cart/cart_windows.go", "func payOn", "func infer() { Get(New()).Total() }\nfunc payOn", nil, nil},
		{"that method, which neither names", cart, "var rounders", "func (*Cart) Give() price.Tag { panic(0) }\nvar rounders", []string{report}, []string{price}},
		{"its result", cart, "Give() price.Tag", "Give() price.Label", []string{report, "cart/cart_windows.go"}, []string{price}},
		{"a test's type that embeds the package's", "cart/cart_test.go", "func Fresh", "type spy struct{ *Cart }\nfunc Fresh", nil, nil},
		{"a method that it gains", cart, "var rounders", "func (*Cart) Empty() {}\nvar rounders", []string{"cart/cart_test.go"}, []string{main, report}},
		{"an alias in another file", "cart/cart_test.go", "func Fresh", "type twin = spy\ntype deep struct{ twin }\nfunc Fresh", nil, nil},
		{"a method of that alias", "cart/cart_windows.go", "func payOn", "func (twin) Peek() {}\nfunc payOn", nil, nil},
		{"a method that is promoted to all of those", price, "type Label", "func (Tag) Deep() {}\ntype Label", []string{cart, "cart/cart_test.go"}, []string{main}},
		{"a constant", price, "type Label", "const Size = 1\ntype Label", nil, []string{cart}},
		{"an array of that length", cart, "Empty()", "Empty([price.Size]int)", nil, nil},
		{"another length", price, "Size = 1", "Size = 2", []string{cart}, []string{main, report}},
		{"a signature that one package uses", price, "Round(cents int)", "Round(cents int, more ...int)", []string{cart}, []string{main, report}},
		{"a method that is promoted two packages away", price, "func (t Tag) Total", "func (t Tag) Whole", []string{cart, report}, []string{main}},
		{"a comment", cart, "func New", "// New is new.\nfunc New", []string{cart}, []string{price, "cart/cart_test.go", main}},
		{"a test's body", "cart/cart_test.go", "rounders[0](1)", "Fresh()", []string{"cart/cart_test.go"}, []string{price, main}},
		{"a result's type", cart, "func New() *Cart", "func New() price.Label", []string{"cart/cart_test.go", report}, []string{price}},
		{"a build tag", cart, "package cart", "//go:build never\n\npackage cart", []string{report}, []string{price}},
		{"a module's name", "go.mod", "example.com/shop", "example.com/store", []string{price, report}, nil},
	} {
		f.edit("app/"+step.file, step.from, step.to)
		updated, read := f.update(x)
		assert.Subset(t, read, step.read, step.name)
		for _, spared := range step.spared {
			assert.NotContains(t, read, spared, step.name)
		}
		fresh, _ := f.update(index.New())
		assert.Equal(t, fresh, updated, step.name)
		_, read = f.update(x)
		assert.Empty(t, read, "after %s, with no change", step.name)
	}
}

func TestOnlyFilesThatGitWouldTakeAreIndexed(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, exec.Command("git", "-C", f.path("app"), "init", "-q").Run())
	require.NoError(t, exec.Command("git", "-C", f.path("app"), "add", ".").Run())
	const caller = "package report\nfunc init() { Print() }\n"
	f.write("app/.gitignore", "ignored.go\n")
	f.write("app/report/ignored.go", caller)
	f.write("app/report/new.go", caller)
	f.write("app/tool.py", "print()\n")
	require.NoError(t, os.Symlink("new.go", f.path("app/report/link.go")))
	require.NoError(t, os.Remove(f.path("app/cart/cart_windows.go")))
	assert.Equal(t, []string{"report/new.go:2 in report.init"}, f.ask("callers", "Print"))
	assert.Len(t, f.ask("callers", "Pay"), 3)
	assert.Contains(t, f.reply(graph.Question{Query: "callers", Symbol: "Pay"}), "indexes Go alone. Files in other languages (1) were not read")
}

func TestADamagedIndexIsMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.ask("callers", "Pay")
	whole, err := os.ReadFile(f.file())
	require.NoError(t, err)
	x := f.open()
	x.Get("go example.com/shop/cart").Files[0].Facts[20]++
	var flipped bytes.Buffer
	require.NoError(t, x.Save(&flipped))
	for _, damaged := range [][]byte{whole[:len(whole)/2], flipped.Bytes(), []byte("errand code graph 0\n"), nil} {
		require.NoError(t, os.WriteFile(f.file(), damaged, 0o600))
		assert.Equal(t, payers, f.ask("callers", "Pay"))
	}
}

func TestALongAnswerComesInPages(t *testing.T) {
	f := newFixture(t)
	f.write("app/report/many.go", "package report\nfunc many() {\n"+strings.Repeat("Print()\n", 150)+"}\n")
	first := f.reply(graph.Question{Query: "callers", Symbol: "Print"})
	assert.Contains(t, first, "51 more lines follow. For them, ask again with offset 100.")
	both := first + f.reply(graph.Question{Query: "callers", Symbol: "Print", Offset: 100})
	for line := 3; line < 153; line++ {
		assert.Equal(t, 1, strings.Count(both, fmt.Sprintf("many.go:%d in", line)))
	}
}
