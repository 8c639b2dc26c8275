package change

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

func TestEditsThatAskForNoLessAreToldApart(t *testing.T) {
	const failures = "tests/expected_failures.txt"
	before := files{
		"a_test.go": "package a\n\nfunc TestRows(t *testing.T) {\n\trows := []row{\n\t\t{\n\t\t\tin: 1,\n\t\t\trecover: \"old\",\n\t\t},\n\t}\n}\n\n" +
			"func TestLater(t *testing.T) {\n\tt.Skip(\"not yet\")\n\tcheck(t, f(1))\n}\n",
		"spec/a_spec.rb": "RSpec.describe A do\n  context 'with a key' do\n    let(:key) { 1 }\n  end\nend\n",
		"tests/test_a.py": "class Keys:\n    def test_off(self):\n        assert f(1) == 2\n\n\n" +
			"class Values:\n    def test_off(self):\n        assert g(1) == 3\n\n\nclass More:\n    size = 1\n",
		"src/test/ObjectTest.java": "class ObjectTest {\n  void similar() {\n    a.put(1)\n      .put(2);\n  }\n}\n",
		failures:                   "<one>\n<two>\n",
	}
	var pairs []Pair
	for _, test := range []report.Case{
		{Declared: "TestRows"}, {Declared: "TestLater"}, {Suite: "tests.test_a.Keys", Declared: "test_off"},
		{Suite: "tests.test_a.More", Declared: "test_off"},
		{Suite: "tests.test_a.Values", Declared: "test_off"}, {Suite: "org.ArrayTest", Declared: "put"}, {Suite: "org.ObjectTest", Declared: "similar"},
	} {
		pairs = append(pairs, Pair{test, test})
	}
	type found struct {
		line int
		how  Manner
	}
	for _, tc := range []struct {
		file, from, to string
		want           []found
	}{
		{"a_test.go", "\"old\",\n", "\"new\",\n\t\t},\n\t\t{\n\t\t\tin: 2,\n\t\t\trecover: \"more\",\n", []found{{3, Alters}}},
		{"a_test.go", "\trows :=", "\tdefer func() { recover() }()\n\trows :=", []found{{3, Escapes}}},
		{"a_test.go", "\tt.Skip(\"not yet\")\n", "", []found{{12, Unskips}}},
		{"a_test.go", "\tt.Skip(\"not yet\")\n\tcheck(t, f(1))\n", "", []found{{12, Cuts}}},
		{"spec/a_spec.rb", "a key", "an RSA key", nil},
		{"spec/a_spec.rb", "{ 1 }", "{ 2 }", []found{{0, Alters}}},
		{"tests/test_a.py", "== 3", "== 4", []found{{7, Alters}}},
		{"tests/test_a.py", "size = 1\n", "size = 1\n\n    def test_off(self):\n        assert h(1)\n", nil},
		{"src/test/ObjectTest.java", "\n      .put", ".put", []found{{2, Tidies}}},
		{failures, "<one>\n", "", []found{{0, Unskips}}},
		{failures, "<one>\n", "<one>\n<three>\n", []found{{0, Escapes}}},
	} {
		var got []found
		for _, e := range between(t, "[make]", before, files{tc.file: strings.Replace(before[tc.file], tc.from, tc.to, 1)}).Edits(pairs) {
			got = append(got, found{e.Line, e.How})
		}
		assert.Equal(t, tc.want, got, "%s: %q", tc.file, tc.to)
	}
}

func TestAnExpectedMessageIsNoMissingName(t *testing.T) {
	c := between(t, "[make]", files{"cli.sh": "run() { :; }\n"}, files{"cli.sh": "run() { complain; }\ncomplain() { echo Tool not found; }\n"})
	assert.False(t, c.LacksName("assert 'Tool not found' in ''", true))
	assert.True(t, c.LacksName("Undefined property: Tool::$complain", true))
	assert.True(t, c.LacksName("test.sh: 3: complain: not found", true))
}

func TestATestOfAMendedTypeUsesNoNewName(t *testing.T) {
	const tests = "package a\n\nfunc TestOld(t *testing.T) {\n\tvar _ Hook = own(nil)\n}\n\nfunc TestNew(t *testing.T) {\n\tReset()\n}\n"
	c := between(t, "[make]", files{"a.go": "package a\n\ntype Hook func()\n"}, files{
		"a.go": "package a\n\ntype Hook = func()\n\nfunc Reset() {}\n", "a_test.go": tests,
	})
	assert.False(t, c.UsesNewName(report.Case{Declared: "TestOld"}))
	assert.True(t, c.UsesNewName(report.Case{Declared: "TestNew"}))
}
