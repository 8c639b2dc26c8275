package checks

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

const (
	rightSum, wrongSum = "echo $(($1 + $2))\n", "echo $(($1 + $2 + 1))\n"
	addsUp             = "[ \"$(sh sum.sh 2 2)\" = 4 ]\n"
)

func sumProject(t *testing.T, sum string) *project {
	return newProject(t, files{
		".github/errand.yml": "commands:\n  test: {run: [sh, run.sh], report: tap}\n", "sum.sh": sum, "test/runs.sh": "sh sum.sh 1 1\n",
		"run.sh": "n=0; for t in test/*.sh; do n=$((n+1)); sh $t >&2 || { printf 'not '; s=1; }; echo \"ok $n - $t\"; done; echo 1..$n; exit $s\n",
	})
}

func (p *project) reproduce(test files, versions ...string) Result {
	p.commit(test)
	r, err := Reproduce(p.t.Context(), p.Input, Earlier{Versions: versions, Limit: time.Hour})
	require.NoError(p.t, err)
	return r
}

func TestOnlyATestThatFailsByItselfReproducesABug(t *testing.T) {
	t.Parallel()
	p := sumProject(t, wrongSum)
	for reason, one := range map[string]struct {
		change files
		want   proof.Showing
	}{
		"test/sum.sh fails":        {files{"test/sum.sh": addsUp}, proof.Reproduced},
		"a mistake of its own":     {files{"test/sum.sh": "if [ 1 = 1 ; then\n"}, proof.Inconclusive},
		"test/sum.sh passes":       {files{"test/sum.sh": "sh sum.sh 2 2\n"}, proof.NotReproduced},
		"is not tests alone":       {files{"test/sum.sh": addsUp, "sum.sh": "exit 1\n"}, proof.Inconclusive},
		"does not fail every time": {files{"test/sum.sh": "[ -e /tmp/ran ] || { touch /tmp/ran; false; }\n"}, proof.Inconclusive},
	} {
		found := p.reproduce(one.change).Evidence
		require.Contains(t, found.Reason, reason)
		require.Equal(t, one.want, found.Reproduction.Result, reason)
		require.NotEqual(t, proof.Proven, found.Verdict)
	}
}

func TestBisectionNamesACommitOnlyOnceItHasSeenItsParentPass(t *testing.T) {
	t.Parallel()
	p := sumProject(t, rightSum)
	history := []string{p.Base}
	for i := range 8 {
		change := files{"NEWS": fmt.Sprint(i)}
		switch i {
		case 1, 2: // No test can be run at these.
			change["run.sh"] = "exit 2\n"
		case 3:
			change["run.sh"] = p.files["run.sh"]
		case 5:
			change["sum.sh"] = wrongSum
		}
		p.commit(change)
		p.Base = p.Head
		history = append(history, p.Base)
	}
	test := files{"test/sum.sh": addsUp}
	r := p.reproduce(test, "3.12", history[7], history[0][:8])
	require.Equal(t, history[6], r.Evidence.Reproduction.Bisection.FirstBad)
	require.Equal(t, history[0][:8], r.Evidence.Reproduction.Bisection.Good)
	require.Empty(t, p.replay(p.statement(r)))

	found := p.reproduce(test, history[6], history[2]).Evidence.Reproduction.Bisection
	require.Empty(t, found.FirstBad)
	require.Equal(t, fmt.Sprintf("the test fails at %s too, and cannot be run at %s", history[6], history[2]), found.Detail)
}

func TestATestBringsItsHelpersToCommitsThatLackThem(t *testing.T) {
	t.Parallel()
	p := sumProject(t, rightSum)
	history := []string{p.Base}
	for _, change := range []files{{"sum.sh": wrongSum}, {"test/data/four": "4\n"}} {
		p.commit(change)
		p.Base = p.Head
		history = append(history, p.Base)
	}
	r := p.reproduce(files{"test/sum.sh": "[ \"$(sh sum.sh 2 2)\" = \"$(cat test/data/four)\" ]\n"}, history[0])
	require.Equal(t, history[1], r.Evidence.Reproduction.Bisection.FirstBad)
	require.Empty(t, p.replay(p.statement(r)))
}

func TestAnUnknownNameIsAFindingOnlyInTheProductsCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		".github/errand.yml": "test: python3 -m unittest discover\n", "calc.py": "def add(a, b):\n    return a + c\n",
		"test_old.py": "import unittest\n\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n",
	})
	for call, want := range map[string]proof.Showing{"add": proof.Reproduced, "plus": proof.Inconclusive} {
		r := p.reproduce(files{"test_new.py": "import unittest, calc\n\nclass New(unittest.TestCase):\n    def test_new(self): self.assertEqual(calc." + call + "(2, 2), 4)\n"})
		require.Equal(t, want, r.Evidence.Reproduction.Result, r.Evidence.Reason)
		require.Equal(t, want == proof.Inconclusive, r.Repair != "")
	}
}

func TestACommitThatIsBrokenInAnotherWayIsNotBlamed(t *testing.T) {
	t.Parallel()
	p := sumProject(t, rightSum)
	history := []string{p.Base}
	for i, sum := range []string{rightSum, "echo $((\n", "echo $((\n", "echo $((\n", rightSum, wrongSum, wrongSum} {
		p.commit(files{"sum.sh": sum, "NEWS": fmt.Sprint(i)})
		p.Base = p.Head
		history = append(history, p.Base)
	}
	require.Equal(t, history[6], p.reproduce(files{"test/sum.sh": addsUp}, history[0]).Evidence.Reproduction.Bisection.FirstBad)
}

func TestATestThatHangsReproducesABugAndSaysHowLongItRan(t *testing.T) {
	t.Parallel()
	p := sumProject(t, "[ $1 = 1 ] || sleep 600\n")
	p.Policy.Commands[0].Timeout = 3 * time.Second
	require.Contains(t, p.reproduce(files{"test/sum.sh": addsUp}).Evidence.Reason, "reproduced: test has not ended after ")
}
