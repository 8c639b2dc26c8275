package probe

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
)

func read(name, text string) *File {
	return Read(name, text, known.LanguageOf(name, ""), known.DialectOf(name))
}

// TestMutants mutates the second line of each text.
func TestMutants(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.go", "func f() {\n\tif n, ok := g(); ok && n < max {\n\t}", "if n, ok := g(); false && (ok && n < max) { ¦ if n, ok := g(); ok || n < max { ¦ if n, ok := g(); !(ok && n < max) {"},
		{"a.go", "func f() {\n\tlist[i] = g(a,\n\t\tb)\n}", "if false { list[i] = g(a,"},
		{"a.go", "func f() {\n\tvar p []*T = <-c // a < b\n}", ""},
		{"a.go", "import (\n\t\"net/http\"\n)", ""},
		{"a.go", "func f() {\n\tlog.Printf(\"%d\", n+1)\n}", ""},
		{"a.py", "def f():\n    return s.startswith('ab')\n", "return s.endswith('ab') ¦ return None ¦ return s.startswith('ab~')"},
		{"a.py", "def f():\n    elif not d[1:]:\n", "elif False and (not d[1:]): ¦ elif d[1:]: ¦ elif not d[2:]:"},
		{"a.py", "def f(n):\n    n = g(n)\n", "if False: n = g(n)"},
		{"a.py", "def f(n):\n    fresh = g(n)\n", ""},
		{"a.py", "def f():\n    raise ValueError('no')\n", ""},
		{"a.js", "function f() {\n  x = /a < b/.test(`a && b`) ? 0.5 : y;\n}", "x = /a < b/.test(`a && b`) ? 1.5 : y; ¦ x = /a < b/.test(`a && b~`) ? 0.5 : y;"},
		{"a.ts", "{\n  const m: Map<string, T> = g(a!, !b);\n}", "const m: Map<string, T> = g(a!, b);"},
		{"a.js", "{\n  exports.half = g;\n}", ""},
		{"A.java", "{\n  return a.size() >= b;\n}", "return a.size() > b; ¦ return null;"},
		{"a.rs", "fn f<'a>(s: &'a str) {\n    if let Some(c) = s.find('<') { n += m }\n}", "if let Some(c) = s.find('<') { n -= m }"},
		{"a.rb", "def f\n  return a unless b\nend", "return a unless false && (b) ¦ return nil ¦ return a unless !(b)"},
		{"a.rb", "def f(k)\n  exists?(k, scope)\nend", "nil"},
		{"a.rs", "fn f(&self) -> bool {\n    self.text.is_ascii()\n}", "Default::default()"},
		{"a.rs", "fn f(&self) {\n    &self.text\n}", ""},
		{"a.php", "<?php {\n  $this->n = $a % $b;\n}", "$this->n = $a * $b; ¦ if (false) { $this->n = $a % $b; }"},
		{"a.c", "{\n  char *p = q - n;\n}", "char *p = q + n;"},
		{"a.cs", "{\n  return Math.Min(a, b);\n}", "return Math.Max(a, b); ¦ return default;"},
	} {
		var got []string
		for _, m := range read(c.name, c.text).Mutants(2) {
			text, err := Apply(c.text, []proof.Edit{m.Edit})
			require.NoError(t, err)
			got = append(got, strings.TrimSpace(strings.Split(text, "\n")[1]))
		}
		assert.Equal(t, c.want, strings.Join(got, " ¦ "), c.text)
	}
}

func TestSpoil(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		sure             bool
	}{
		{"a.py", "def test():\n    assert f(1, 2) == 3, 'why'\n", `else [v, "spoilt"])(3), 'why'`, true},
		{"a.py", "@mark(\n    1,\n)\ndef test():\n    for n in ns:\n        assert a == b or c\n", "assert not (a == b or c)", true},
		{"a.py", "def test(self):\n    self.assertEqual(f(1, 2), (3, 4))\n", `else [v, "spoilt"])((3, 4)))`, true},
		{"a.py", "def test():\n    if slow:\n        assert f()\n", "assert not (f())", false},
		{"a.py", "def test():\n    with raises(E):\n        assert f()\n", "assert not (f())", false},
		{"a.py", "def test():\n    if slow: return\n    assert f()\n", "assert not (f())", false},
		{"a.py", "def test():\n    assert g()\n    if done():\n        return\n    assert f()\n", "assert g()\n    if done():\n        return\n    assert not (f())", false},
		{"a.py", "def test():\n    assert g()\n    if windows:\n        return\n    assert f()\n", "assert not (g())", true},
		{"a.py", "def test():\n    if bad:\n        assert g()\n        return\n    assert f()\n", "assert not (g())", false},
		{"a.py", "def test():\n    assert False\n", "assert False", false},
		{"a.js", "it('a', () => expect(f(1)).toBe(2))\n", `.toBe([2, "spoilt"])`, true},
		{"a.js", "it('a', () => {\n  expect(f(1)).not.toBe(2)\n})", ".not.toBe(2)", false},
		{"a.js", "it('a', () => {\n  f().on('x', e => {\n    assert.ok(e)\n  })\n})", "assert.ok(!(e))", false},
		{"a.js", "it('a', () => {\n  f().catch(e => t.equal(e, 1))\n})", `t.equal(e, [1, "spoilt"])`, false},
		{"a.go", "func TestA(t *testing.T) {\n\tif got := f(); got != 1 {\n\t\tt.Fatal(got)\n\t}\n}", "got := f(); !(got != 1) {", true},
		{"a.go", "func TestA(t *testing.T) {\n\tif short {\n\t\tg()\n\t}\n}", "if short {", false},
		{"a.go", "func TestA(t *testing.T) {\n\trequire.Equal(t, 1, f())\n}", `(t, []interface{}{1, "spoilt"}, f())`, true},
		{"a.rs", "#[test]\nfn a() {\n    assert_eq!(f(), 1);\n}", "assert_ne!(f(), 1)", true},
		{"a.rs", "#[test]\n#[should_panic]\nfn a() {\n    assert!(f());\n}", "assert!(!(f()))", false},
		{"A.java", "@Test\nvoid a() {\n  assertEquals(1, f());\n  assertEquals(1, g(), 0.1);\n}", "asList(f(), \"spoilt\"));\n  assertEquals(1, g(), 0.1)", true},
		{"a.rb", "def test_a\n  assert_equal 4, f(2)\nend\n", `assert_equal [4, "spoilt"], f(2)`, true},
		{"a.rb", "it 'a' do\n  expect(f).not_to eq(4)\nend\n", "not_to eq(4)", false},
		{"a.php", "function testA() {\n  $this->assertSame(4, f(2));\n}", `assertSame([4, "spoilt"], f(2))`, true},
		{"a.php", "function testA() {\n  $this->assertTrue(true);\n}", "assertTrue(true)", false},
		{"a.c", "#include <assert.h>\nint main(void) {\n  assert(f() == 1);\n}", "assert(!(f() == 1))", true},
	} {
		edits, sure := read(c.name, c.text).Spoil(1, strings.Count(c.text, "\n")+1)
		text, err := Apply(c.text, edits)
		require.NoError(t, err)
		assert.Contains(t, text, c.want)
		assert.Equal(t, c.sure, sure, c.text)
	}
}

func TestCommentsNeverBecomeCode(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.py", "a\nb", "a\n# old\nb\n"},
		{"a.py", "a = '''\nb'''\n", "a = '''\nb'''\n# old\n"},
		{"a.py", "a = \\\n1\n", "a = \\\n1\n# old\n"},
		{"a.py", "'''Help.\n'''\n", "'''Help.\n'''\n# old\n"},
		{"a.jsx", "<p>\n</p>\n", "<p>\n</p>\n// old\n"},
		{"a.php", "<?php a ?>\nb\n", "<?php a ?>\nb\n"},
		{"a.php", "<?php a('?>');\nb();\n", "<?php a('?>');\n// old\nb();\n"},
		{"A.java", "Class<?> a;\nint b;\n", "Class<?> a;\n// old\nint b;\n"},
		{"a.css", "a\nb\n", "a\nb\n"},
	} {
		assert.Equal(t, c.want, Commented(c.text, known.LanguageOf(c.name, ""), []Quotation{{Before: 2, Lines: []string{"old \\\n"}}}))
	}
}

func TestAnEditMustFit(t *testing.T) {
	_, err := Apply("abc", []proof.Edit{{File: "a", Line: 1, Offset: 2, Length: 2}})
	assert.EqualError(t, err, "the edit at line 1 does not fit a")
}

func FuzzAlterations(f *testing.F) {
	for _, seed := range []string{"if (a < 1) { return 'x' + `y` }", "def t():\n  assert a == (\n", "assert", " if", " a(", "/* \"", " return !", "assert_equal .\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range strings.Fields("a.go a.py a.js a.rs a.rb a.java a.php") {
			file := read(name, text)
			edits, _ := file.Spoil(1, len(file.lines))
			for line := range file.lines {
				for _, m := range file.Mutants(line + 1) {
					edits = append(edits, m.Edit)
				}
			}
			_, err := Apply(text, edits)
			require.NoError(t, err)
			language := known.LanguageOf(name, "")
			require.Equal(t, language.Code(text), language.Code(Commented(text, language, []Quotation{{Before: 2, Lines: []string{"x"}}})))
		}
	})
}
