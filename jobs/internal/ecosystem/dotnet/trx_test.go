package dotnet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

const sample = "\ufeff" + `<?xml version="1.0" encoding="utf-8"?>
<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
  <Results>
    <UnitTestResult testId="2" testName="Calc.Tests.Doubles(n: 5)" outcome="Failed">
      <Output><ErrorInfo><Message>7 is not 10</Message><StackTrace>at Doubles</StackTrace></ErrorInfo></Output>
    </UnitTestResult>
    <UnitTestResult testId="1" testName="Adds" outcome="Passed"><InnerResults>
      <UnitTestResult testId="1" testName="Adds (1)" outcome="Passed"/><UnitTestResult testId="1" testName="Adds (0)" outcome="NotExecuted"/>
    </InnerResults></UnitTestResult>
  </Results>
  <TestDefinitions>
    <UnitTest id="1"><TestMethod className="Calc.Tests, Calc, Version=1.0" name="Adds"/></UnitTest>
    <UnitTest id="2"><TestMethod className="Calc.Tests" name="Doubles"/></UnitTest>
  </TestDefinitions>
  <ResultSummary outcome="Failed"><RunInfos><RunInfo><Text>note</Text></RunInfo></RunInfos></ResultSummary>
</TestRun>`

func TestTRX(t *testing.T) {
	tests, err := readTRX([]byte(sample))
	require.NoError(t, err)
	assert.Equal(t, &report.Tests{Cases: []report.Case{
		{Suite: "Calc.Tests", Name: "Adds (0)", Declared: "Adds", Variant: "(0)", Status: proof.Skip},
		{Suite: "Calc.Tests", Name: "Adds (1)", Declared: "Adds", Variant: "(1)", Status: proof.Pass},
		{
			Suite: "Calc.Tests", Name: "Doubles(n: 5)", Declared: "Doubles", Variant: "(n: 5)", Status: proof.Fail,
			Message: "7 is not 10\n", Output: "7 is not 10\nat Doubles\n",
		},
	}}, tests)
}

func TestTRXHidesNoFailure(t *testing.T) {
	tests, err := readTRX([]byte(strings.Replace(sample, `"Adds" outcome="Passed"`, `"Adds" outcome="Failed"`, 1)))
	require.NoError(t, err)
	assert.Equal(t, 2, tests.Counts().Failed, "a test may fail beside its rows")

	tests, err = readTRX([]byte(strings.Replace(sample, "note", "The active test run was aborted.", 1)))
	require.NoError(t, err)
	assert.NotEmpty(t, tests.Incomplete)

	_, err = readTRX([]byte("<TestRun><Results/></TestRun>"))
	assert.ErrorContains(t, err, "no summary")
}

func FuzzTRX(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if tests, err := readTRX([]byte(text)); err == nil && tests.Counts().Passed > 0 {
			require.Regexp(t, "Passed|&#", text)
		}
	})
}
