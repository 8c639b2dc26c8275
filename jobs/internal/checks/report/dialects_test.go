package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAMethodIsKnownWithoutItsParameters(t *testing.T) {
	for _, c := range []struct{ class, name, declared, variant string }{
		{"a.CalcTest", "adds()", "adds", ""},
		{"a.CalcTest", "adds two numbers()", "adds two numbers", ""},
		{"a.CalcTest$Inner", "adds(int, String[])[2]", "adds", "(int, String[])[2]"},
		{"a.CalcTest", "adds{int}[1]", "adds", "{int}[1]"},
		{"a.CalcTest", "adds[0: f(1)]", "adds", "[0: f(1)]"},
		{"App.CalcTest", "testAdds with data set #1", "testAdds", " with data set #1"},
		{"calc.test.ts", "calls add()", "calls add()", ""},
	} {
		tests, err := report.JUnit([]byte(`<testsuite><testcase classname="` + c.class + `" name="` + c.name + `"/></testsuite>`))
		require.NoError(t, err)
		assert.Equal(t, []report.Case{{Suite: c.class, Name: c.name, Status: proof.Pass, Declared: c.declared, Variant: c.variant}}, tests.Cases)
	}
}

func TestAClassThatFailsBeforeItsTestsIsBroken(t *testing.T) {
	for _, name := range []string{"", "a.CalcTest", "initializationError"} {
		tests, err := report.JUnit([]byte(`<testsuite><testcase classname="a.CalcTest" name="` + name + `"><error>boom&#x1B;</error></testcase></testsuite>`))
		require.NoError(t, err)
		assert.Equal(t, &report.Tests{Broken: []report.Broken{{Name: "a.CalcTest", Status: proof.Fail, Output: "boom\n"}}}, tests)
	}
}

func TestASARIFMessageIsFoundByItsID(t *testing.T) {
	const tool = `"tool": {
		"driver": {"rules": [{"id": "R1", "messageStrings": {"default": {"text": "{0} hides {1} in {{braces}}, {7}"}}}],
			"globalMessageStrings": {"default": {"text": "not the rule's"}, "shared": {"text": "{0} is unused"}, "loud": {"text": "{0}{0}{0}"}}},
		"extensions": [null, {"rules": [{"id": "X1", "messageStrings": {"m": {"markdown": "from a pack"}}}]}]}`
	long := strings.Repeat("x", report.MaxOutput)
	for result, want := range map[string]string{
		`"ruleId": "R1", "message": {"id": "default", "arguments": ["a", "{0}"]}`: "a hides {0} in {braces}, {7}",
		`"ruleIndex": 0, "message": {"id": "shared", "arguments": ["b"]}`:         "b is unused",
		`"ruleId": "R1/part", "message": {"id": "default"}`:                       "{0} hides {1} in {braces}, {7}",
		`"ruleId": "X1", "message": {"id": "m"}`:                                  "from a pack",
		`"message": {"text": "{0} is late", "arguments": ["c"]}`:                  "c is late",
		`"message": {"text": "use {{ x }}"}`:                                      "use {{ x }}",
		`"message": {"id": "unknown", "arguments": ["d"]}`:                        "unknown d",
		`"message": {"id": "loud", "arguments": ["` + long + `"]}`:                long,
	} {
		scan, err := report.SARIF([]byte(`{"runs": [{`+tool+`, "results": [{`+result+`}]}]}`), ".", nil)
		require.NoError(t, err)
		assert.Equal(t, want, scan.Findings[0].Message)
	}
}
