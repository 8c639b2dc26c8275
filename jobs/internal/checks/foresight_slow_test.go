//go:build slow

package checks

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	doubleTest = "package calc\n\nimport \"testing\"\n\nfunc TestTwo(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fatal(\"two\")\n\t}\n}\n"
	fiveTest   = "\nfunc TestFive(t *testing.T) {\n\tif Double(5) != 10 {\n\t\tt.Fatal(\"five\")\n\t}\n}\n"
)

// slowProject has a package whose test takes as many seconds as Double(3) is more than 5, times a factor.
func slowProject(t *testing.T, factor string) *project {
	t.Parallel()
	p := newProject(t, files{
		config:   "commands:\n  test: {run: [go, test, -count=1, -vet=off, ./...]}\n",
		"go.mod": "module example.test/m\n\ngo 1.22\n", "calc/calc.go": "package calc\n\nfunc Double(n int) int { return n + 2 }\n",
		"calc/calc_test.go": doubleTest,
		"slow/slow_test.go": "package slow\n\nimport (\n\t\"testing\"\n\t\"time\"\n\n\t\"example.test/m/calc\"\n)\n\n" +
			"func TestSlow(t *testing.T) { time.Sleep(time.Duration(calc.Double(3)-5) * " + factor + " * time.Second) }\n",
	})
	p.patience = time.Hour
	p.Job = "job"
	p.MayStopEarly = true
	p.Ahead = RunAhead(t.Context(), p.Input)
	<-p.Ahead.Done()
	return p
}

func TestTheFurtherRunsAreMadeBesideTheHead(t *testing.T) {
	p := slowProject(t, "30")
	r := p.expect(proven, files{"calc/calc.go": p.swap("calc/calc.go", "n + 2", "n * 2"), "calc/calc_test.go": doubleTest + fiveTest})
	assert.Contains(t, p.log.text.String(), "== Checking head with the changed tests alone")
	assert.Equal(t, 3, r.Evidence.Runs[1].Counts.Passed, "the head ran in full")
	assert.NotContains(t, strings.Join(r.Evidence.Runs[1].Args, " "), "calc")
	assert.Equal(t, len(r.Evidence.Runs)+1, p.ended("test"), "only the guess is run in vain")
}

func TestANewTestThatFailsAloneStopsTheHead(t *testing.T) {
	p := slowProject(t, "200")
	p.commit(files{"calc/calc.go": p.swap("calc/calc.go", "n + 2", "n*n - n + 2"), "calc/calc_test.go": doubleTest + fiveTest})
	r, err := Run(t.Context(), p.Input)
	require.NoError(t, err)
	assert.True(t, r.StoppedEarly)
	assert.Contains(t, r.Repair, "TestFive")
}
