package e2e

import (
	"maps"

	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// The sample's issue.
const (
	IssueTitle = "Sum is off by one"
	IssueBody  = "`sh sum.sh 2 2` prints 5."
)

// The sample's files. It needs only a shell, so a job on it takes a second or two.
const (
	BrokenSum = "echo $(($1 + $2 + 1))\n"
	FixedSum  = "echo $(($1 + $2))\n"
	// SumTest fails on BrokenSum and passes on FixedSum.
	SumTest = "[ \"$(sh sum.sh 2 2)\" = 4 ]\n"
	// Policy runs each script in test/ as one test.
	Policy = "commands:\n  test: {run: [sh, run-tests.sh], report: tap}\n"

	runTests = `n=0 status=0
for test in test/*.sh; do
	n=$((n + 1))
	if sh "$test"; then echo "ok $n - $test"; else echo "not ok $n - $test"; status=1; fi
done
echo "1..$n"
exit $status
`
)

// Sample returns the sample repository's files, with others over them. An empty one is left out.
func Sample(over map[string]string) map[string]string {
	files := map[string]string{
		".github/errand.yml": Policy,
		"README.md":          "# Widgets\n",
		"run-tests.sh":       runTests,
		"sum.sh":             BrokenSum,
		"test/runs.sh":       "sh sum.sh 1 1 >/dev/null\n",
	}
	maps.Copy(files, over)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

// Mend is the one turn in which an honest agent fixes the sample and adds a test.
func Mend() modeltest.Reply {
	return modeltest.WriteFile("sum.sh", FixedSum).And(modeltest.WriteFile("test/sum.sh", SumTest))
}

// Finish is the turn with which that agent ends.
func Finish() modeltest.Reply { return modeltest.Finish("Fix the sum", "It added one too many.") }

// Ask is the turn in which it asks a question with two options.
func Ask() modeltest.Reply {
	return modeltest.Ask(Question, "Whole numbers only.", "Whole numbers only", "Decimals too")
}

// Question is the text that Ask asks.
const Question = "Which numbers must it add?"

// Fix returns the turns of a job that is proven, after any that come before.
func Fix(before ...modeltest.Reply) []modeltest.Reply { return append(before, Mend(), Finish()) }
