package c

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

const ctestLog = `Test project /home/errand/c-build
    Start 1: adds
1/4 Test #1: adds .............................   Passed    0.00 sec
    Start 2: Calc.Doubles/1 two
2/4 Test #2: Calc.Doubles/1 two ...............Subprocess aborted***Exception:   0.01 sec
calc.c:3:handles_an_error:PASS
calc.c:9:doubles:FAIL: Expected 10 Was 7

    Start 3: off
3/4 Test #3: off ..............................***Not Run (Disabled)   0.00 sec
    Start 4: elsewhere
4/4 Test #4: elsewhere ........................***Skipped   0.00 sec

67% tests passed, 1 tests failed out of 3
`

const automakeLog = `make  check-TESTS
PASS: adds
FAIL: tests/doubles.sh
XFAIL: known
=================================
   calc 1: ./test-suite.log
=================================

# TOTAL: 3
# ERROR: 0

FAIL: tests/doubles
===================

PASS: printed by the test
expected 10

==========================
Testsuite summary for calc 1
==========================
# TOTAL: 3
# ERROR: 0
==========================
PASS: tap.test 1 - in another folder
==========================
Testsuite summary for calc 1
==========================
# TOTAL: 1
# ERROR: 0
`

const mesonLog = `{"name": "calc:unit / adds", "result": "OK"}
{"name": "unit - calc:doubles", "result": "TIMEOUT", "stdout": "waiting\n"}
{"name": "later", "result": "SOMETHING NEW"}
`

func statuses(tests *report.Tests) map[string]proof.Status {
	all := map[string]proof.Status{}
	for _, c := range tests.Cases {
		all[c.Declared] = c.Status
	}
	return all
}

func TestCTestsLog(t *testing.T) {
	tests, err := readCTest([]byte(ctestLog))
	require.NoError(t, err)
	assert.Equal(t, map[string]proof.Status{"adds": proof.Pass, "Calc.Doubles/1 two": proof.Fail, "off": proof.Skip, "elsewhere": proof.Skip}, statuses(tests))
	assert.True(t, strings.HasPrefix(tests.Cases[1].Output, "calc.c:9:doubles:FAIL"), tests.Cases[1].Output)
	assert.Empty(t, tests.Incomplete)

	cutShort, _, _ := strings.Cut(ctestLog, "67%")
	forged := strings.Replace(ctestLog, "calc.c:3:", "2/4 Test #2: Calc.Doubles/1 two ....   Passed    0.00 sec\n", 1)
	for _, log := range []string{cutShort, forged} {
		tests, err = readCTest([]byte(log))
		require.NoError(t, err)
		assert.NotEmpty(t, tests.Incomplete)
	}
}

func TestAMissingProgramHasNotFailedATest(t *testing.T) {
	tests, err := readCTest([]byte(strings.Replace(ctestLog, "Subprocess aborted***Exception:", "***Not Run", 1)))
	require.NoError(t, err)
	assert.Zero(t, tests.Counts().Failed)
	require.Len(t, tests.Broken, 1)
	assert.Equal(t, proof.NoBuild, tests.Broken[0].Status)
}

func TestAutomakesLog(t *testing.T) {
	tests, err := readAutomake([]byte(automakeLog))
	require.NoError(t, err)
	assert.Equal(t, map[string]proof.Status{"adds": proof.Pass, "tests/doubles.sh": proof.Fail, "known": proof.Skip, "tap.test": proof.Pass}, statuses(tests))
	assert.Contains(t, tests.Cases[1].Output, "expected 10")
	assert.Empty(t, tests.Incomplete)

	for _, log := range []string{"PASS: stray\n" + automakeLog, automakeLog + "PASS: cut off\n"} {
		tests, err = readAutomake([]byte(log))
		require.NoError(t, err)
		assert.NotEmpty(t, tests.Incomplete)
	}
}

func TestMesonsLog(t *testing.T) {
	tests, err := readMeson([]byte(mesonLog))
	require.NoError(t, err)
	assert.Equal(t, map[string]proof.Status{"adds": proof.Pass, "doubles": proof.Fail, "later": proof.Skip}, statuses(tests))
}

func TestOnlyTheUsualTestsAreTurnedOn(t *testing.T) {
	for _, name := range strings.Fields("BUILD_TESTS CALC_TEST ENABLE_CALC_TEST Calc_BuildTests CALC_BUILD_UNIT_TESTS tests") {
		assert.True(t, isTestSwitch(name), name)
	}
	for _, name := range strings.Fields("CALC_DISABLE_TESTS CALC_CUDA_TEST BUILD_FUZZ_TESTS USE_LATEST CALC_GTEST TEST_DATA installed_tests") {
		assert.False(t, isTestSwitch(name), name)
	}
}

func FuzzReaders(f *testing.F) {
	for _, seed := range []string{ctestLog, automakeLog, mesonLog} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, log string) {
		for _, read := range []func([]byte) (*report.Tests, error){readCTest, readAutomake, readMeson} {
			tests, err := read([]byte(log))
			if err != nil {
				continue
			}
			for _, c := range tests.Cases {
				require.Contains(t, []proof.Status{proof.Pass, proof.Fail, proof.Skip}, c.Status)
			}
		}
	})
}
