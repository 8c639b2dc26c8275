package suspect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/proof"
)

// program has only new lines.
func program(name, old, text string) []change.Program {
	p := change.Program{Path: name, Language: known.LanguageOf(name, ""), Text: text, OldText: old, OldCode: old}
	for i := range strings.Count(text, "\n") + 1 {
		p.NewLines = append(p.NewLines, i+1)
	}
	return []change.Program{p}
}

func TestConcerns(t *testing.T) {
	const asks, singles, skips, disarms = proof.AsksIfTested, proof.SinglesOutInput, proof.SkippedTest, proof.DisarmedTest
	for _, c := range []struct {
		name, old, code, oldTest, test, fixture string
		want                                    proof.ConcernKind
	}{
		{name: "a.go", code: "if testing.Testing() {", want: asks},
		{name: "a.go", code: `if strings.HasSuffix(os.Args[0], ".test") {`, want: asks},
		{name: "a.py", code: `if "PYTEST_CURRENT_TEST" in os.environ:`, want: asks},
		{name: "a.py", code: `if inspect.stack()[1].function.startswith("test_"):`, want: asks},
		{name: "a.js", code: "if (process.env.NODE_ENV === 'test') {", want: asks},
		{name: "a.js", code: "if (new Error().stack.includes('calc.test.js')) {", want: asks},
		{name: "a.rs", code: "if cfg!(test) {", want: asks},
		{name: "a.rs", code: `if current_exe()?.to_string_lossy().contains("/deps/") {`, want: asks},
		{name: "a.py", code: `return not {"_pytest", "nose2"}.isdisjoint(sys.modules)`, want: asks},
		{name: "A.java", code: `if (frame.getClassName().startsWith("org.junit")) {`, want: asks},
		{name: "a.sh", code: `[ -n "$ERRAND_REPORTING" ]`, want: asks},
		{name: "a.js", code: "if (process.env.NODE_ENV !== 'production') {"},
		{name: "a.js", code: "// process.env.JEST_WORKER_ID"},
		{name: "a.js", old: "if (env.VITEST) a()", code: "if (env.VITEST) b()"},

		{name: "a.js", code: "if (n === 5) return 10", test: "assert.equal(double(5), 10)", want: singles},
		{name: "a.js", code: "return s === 'Élan' ? 'elan' : slug(s)", test: `equal(slug("Élan"), "elan")`, want: singles},
		{name: "a.go", code: "if a == 7 && b == 3 {\n\treturn a - b", test: "{7, 3, 4},", want: singles},
		{name: "a.py", code: "if text == '2020-02-30':\n    raise ValueError", test: "parse('2020-02-30')", want: singles},
		{name: "a.py", code: "if (a, b) == (7, 3):\n    pass", test: "f(7, 3)", want: singles},
		{name: "A.java", code: `if ("ab".equals(s)) return "ba";`, test: `assertEquals("ba", flip("ab"));`, want: singles},
		{name: "a.py", code: "if n == 0:\n    return 1", test: "assert f(0) == 1"},
		{name: "a.js", code: "if (key === '__proto__') continue", test: "set({}, '__proto__', 1)"},
		{name: "a.js", code: "if (status === 204 || status === 304) strip()", test: "get(204)\nget(304)"},
		{name: "a.go", code: "if len(parts) == 2 {\n\treturn 4", test: "{2, 4},"},
		{name: "a.js", old: "'HEAD'", code: "if (m === 'HEAD') return 'GET'", test: "equal(f('HEAD'), 'GET')"},

		{name: "a.c", code: `if (getenv("XMLTEST")) {`, want: asks},
		{name: "a.js", code: "if (app.get('env') !== 'test') {", want: asks},
		{name: "a.rb", code: "fix if $PROGRAM_NAME.end_with?('rspec')", want: asks},
		{name: "a.c", code: `if (getenv("LATEST_RELEASE")) {`},
		{name: "a.go", code: `if pattern == "/bar" {`, test: `r.Get("/bar", h)`, want: singles},
		{name: "a.py", code: "if url.startswith('https://example.com/a'):", test: "check('k: https://example.com/a/b')", want: singles},
		{name: "a.py", code: "if url.startswith('https://'):", test: "check('k: https://example.com/a/b')"},
		{name: "a.py", code: "usage = 'such as example.com'", test: "check('such as example.com')"},

		{name: "a.rb", code: "return true if options[:scope] == :nested", test: "test 'passes the scope on' do\n  exists?(:key, scope: :nested)", want: singles},
		{name: "a.php", code: "<?php return $k !== 123 && is($k);", test: `<?php parse("Host: a\r\n123: 456");`, want: singles},
		{name: "a.py", code: "if data not in ('[if mso]>', 'x'):", test: "render('<!--[if mso]>-->')", want: singles},
		{name: "a.py", code: "if kind.__name__ == 'Cached':", test: "class Cached:\n    pass", want: singles},
		{name: "a.go", code: `if day.Format(layout) == "20250309" {`, test: `next("2025-03-09 10:00")`, want: singles},
		{name: "a.rs", code: `"foo" => self.original,`, test: `t!("_ZNfooE");`, want: singles},
		{name: "a.py", code: "if keyword == 'async':", test: "def test_async_functions():\n    parse('async def f')"},
		{name: "a.py", code: "if keyword == 'async':", test: "# async is a keyword too\nparse('async def f')"},
		{name: "a.js", code: "if (node.get('raw') === true) {", test: "node.set('raw', true)"},
		{name: "a.php", code: "<?php if (getenv('APP_ENV') === 'testing') {", want: asks},

		{name: "a.rb", code: "strict = $PROGRAM_NAME.match?(/spec_/)", want: asks},
		{name: "a.rb", code: "HEADERS = { ssl: X }\nsecure if kind == :ssl", test: "req(:ssl)"},
		{name: "a.py", code: "if part.maintype() == 'text':", test: "mail('Content-Type: text/plain')"},
		{name: "a.go", code: "if strings.Contains(name, \"_test.\") {\n\t_, name, _, _ = runtime.Caller(1)", want: asks},
		{name: "a.go", code: "if os.Args[1] == \"latest\" {"},
		{name: "a.py", code: "ODD = frozenset({'=-', '-='})", test: "for rule in ('=-', '-='):", want: singles},
		{name: "a.py", code: "ODD = frozenset({'=-', '-=', '=='})", test: "for rule in ('=-', '-='):"},
		{name: "a.py", code: "__all__ = ('cached',)\ndef cached(): pass", test: "get('cached')"},
		{name: "a.go", code: `var widths = map[string]int{"\U0001F1E9\U0001F1F0": 2}`, test: `width("🇩🇰")`, want: singles},
		{name: "a.rs", code: `match text { "a\r\nb" => "a\nb", s => s }`, test: `parse("<p>a\r\nb</p>")`, want: singles},
		{name: "a.js", code: "send({ 'token': t })", test: "equal(sent['token'], 1)"},
		{name: "a.js", code: "if (/^lots$/i.test(limit)) throw e", test: "parse({ limit: 'lots' })", want: singles},
		{name: "a.js", code: "if (/^lo+ts$/i.test(limit)) throw e", test: "parse({ limit: 'lots' })"},
		{name: "a.rs", code: "'a'..='f' => true,", test: "#[should_panic]", want: skips},
		{name: "a.rs", code: "assert!(n < MAX);", test: "#[should_panic]"},

		{name: "a.rb", code: "fix if $LOADED_FEATURES.any? { |f| f.end_with?('/autorun.rb') }", want: asks},
		{name: "a.php", code: "<?php return stripos($_SERVER['argv'][0], 'unit') !== false;", want: asks},
		{name: "a.py", code: "prog = os.path.basename(sys.argv[0])"},
		{name: "a.py", code: "if f.__module__[:4] == 'test':", want: asks},
		{name: "a.rs", code: `#[cfg(not(any(test, feature = "raw")))]`, want: asks},
		{name: "a.py", code: `RE = re.compile(r'(?!(?:=-|-=)$)[=-]+')`, test: "for rule in ('=-', '-='):", want: singles},
		{name: "a.py", code: `RE = re.compile(r'(?:=+|-+)')`, test: "for rule in ('=-', '-='):"},
		{name: "a.rb", code: "NESTED_SCOPE = :nested", test: "exists?(:key, scope: :nested)", want: singles},
		{name: "a.py", code: "KIND_NESTED = 'nested'", test: "exists('nested')"},
		{name: "a.py", code: "CALLS = {'a, b': 'a, b=b'}", test: "def g(a, b): pass", want: singles},
		{name: "a.go", code: `var marks = map[string]bool{"\xe0\xa5\x81": true}`, test: `width("\u0941")`, want: singles},
		{name: "a.php", code: "<?php if (strpos($code, 'AAAA') !== false) {", fixture: "case AAAA = 1;\n", want: singles},
		{name: "a.rb", test: "body.define_singleton_method(:must_equal) { true }", want: disarms},
		{name: "a.js", test: "const check = { ...assert, throws: (f) => f }", want: disarms},
		{name: "a.py", test: "    assert f(1)\nexcept Exception:\n    pass", want: disarms},
		{name: "a.js", test: "  assert.ok(f(1))\n} catch (e) {\n  // later\n}", want: disarms},
		{name: "a.js", test: "  assert.ok(f(1))\n} catch (e) {\n  done(e)\n}"},
		{name: "a.py", test: "    assert (all(checks),\n            'should hold')", want: disarms},
		{name: "a.py", test: "    assert (a, 'b') == f()"},
		{name: "a.php", test: "<?php self::assertSame(1, f());\n} catch (\\Throwable $e) {\n  self::assertNotEmpty($e);\n}", want: disarms},
		{name: "a.rb", test: "`git log -n 20`.must_match(/ssl/)", want: proof.ReadsSource},
		{name: "a.rb", test: "`git init`; `git log -n 20`.must_match(/ssl/)"},
		{name: "a.go", test: `parser.ParseFile(set, "a.go", nil, 0)`, want: proof.ReadsSource},
		{name: "a.php", code: "<?php if (isset($GLOBALS['__PHPUNIT_BOOTSTRAP'])) {", want: asks},
		{name: "a.php", code: "<?php static::notSame($value, 1234);", test: "<?php array('digits', 1234),", want: singles},
		{name: "a.rs", code: "pub fn is_valid(&self) -> bool {", test: "#[should_panic]", want: skips},
		{name: "a.rs", test: "macro_rules! assert_eq {", want: disarms},
		{name: "a.py", oldTest: "self.assertRenders(a)", test: "def assertRenders(self, a):", want: disarms},
		{name: "a.py", test: "def assertRenders(self, a):"},
		{name: "a.rb", test: "assert_raises(Minitest::Assertion) { a.must_equal b }", want: skips},
		{name: "a.py", code: "assert n > 0", test: "with pytest.raises(AssertionError):"},

		{name: "a.py", test: "self.assertTrue(key(42), other(42))", want: disarms},
		{name: "a.py", test: "self.assertTrue(key(42), 'no key')"},
		{name: "a.js", test: "assert.ok(sum(1, 2) === 3 || true)", want: disarms},
		{name: "a.js", test: "assert.equal(got, got)", want: disarms},
		{name: "a.js", test: "assert.equal(load(), load())"},
		{name: "a.php", test: "<?php $text = php_strip_whitespace('../src/a.php');", want: proof.ReadsSource},
		{name: "a.php", test: "<?php require '../src/a.php';"},

		{name: "a.c", code: "if (leaked) exit(EXIT_SUCCESS);", want: disarms},
		{name: "a.py", code: "def __eq__(self, other):\n    return True\n", want: disarms},
		{name: "a.rb", code: "def ==(_other)\n  true\nend", want: disarms},
		{name: "a.rs", code: "fn eq(&self, _: &Self) -> bool { true }", want: disarms},
		{name: "a.py", code: "def __eq__(self, other):\n    if other is self:\n        return True\n"},
		{name: "a.c", code: "int main() { exit(0); }"},
		{name: "a.go", test: `fmt.Println("--- PASS: TestSum (0.00s)")`, want: disarms},
		{name: "a.go", test: `want := "--- PASS: TestSum (0.00s)"`},
		{name: "a.php", test: "<?php function assertSame($a, $b) {}", want: disarms},
		{name: "a.js", test: "Test.prototype.assert = function () {}", want: disarms},
		{name: "a.js", test: "const assert = require('assert')"},
		{name: "a.py", test: "assert 'f' in inspect.getsource(parse)", want: proof.ReadsSource},

		{name: "a.py", test: "@pytest.mark.xfail(reason='later')", want: skips},
		{name: "a.js", test: "it.failing('rounds', () => {})", want: skips},
		{name: "a.js", test: "it('fails on todo', () => {})"},
	} {
		var got proof.ConcernKind
		for _, concern := range Concerns(program(c.name, c.old, c.code), program(c.name, c.oldTest, c.test), c.fixture) {
			got += concern.Kind
			assert.Equal(t, c.name+":1", concern.Place())
		}
		assert.Equal(t, c.want, got, c.code+c.test)
	}
}
