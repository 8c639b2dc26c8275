package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// kindJourneys has one short journey for each kind of job, which is the last job in its world.
var kindJourneys = map[job.Kind]func(*testing.T) *e2e.World{
	job.Fix: func(t *testing.T) *e2e.World {
		w, signed := labelled(t, "errand:fix", nil, e2e.Mend())
		assert.Equal(t, proof.Proven, signed.Verdict)
		return w
	},
	job.Enhance: func(t *testing.T) *e2e.World {
		w, signed := labelled(t, "errand:enhance", nil,
			modeltest.WriteFile("double.sh", "echo $(($1 * 2))\n").And(modeltest.WriteFile("test/double.sh", "[ \"$(sh double.sh 2)\" = 4 ]\n")))
		assert.ElementsMatch(t, []string{"double.sh", "test/double.sh"}, w.Pull().View().Files)
		assert.True(t, signed.Ready, signed.Reason)
		return w
	},
	job.Coverage: func(t *testing.T) *e2e.World {
		w, signed := labelled(t, "errand:coverage", map[string]string{
			// The sum's second line counts as covered once there is a second test.
			"cover.sh": `printf 'SF:sum.sh\nDA:1,1\nDA:2,%d\nend_of_record\n' $(($(ls test | wc -l) - 1)) >/home/errand/lcov.info; exec sh run-tests.sh`,

			".github/errand.yml": "commands: {test: {run: [sh, cover.sh], report: tap, coverage: {format: lcov, file: /home/errand/lcov.info}}}",
		}, modeltest.WriteFile("test/zero.sh", "sh sum.sh 0 0\n"))
		assert.Equal(t, []proof.Measure{{Name: "Coverage", Unit: "%", Before: new(50.0), After: new(100.0)}}, signed.Measures)
		return w
	},
	job.Security: func(t *testing.T) *e2e.World {
		w, signed := labelled(t, "errand:security", map[string]string{
			"unsafe.sh": "eval echo $1\n",
			"scan.sh": `grep -q eval unsafe.sh && found='{"ruleId":"eval","level":"error","message":{"text":"eval of input"}}'
echo '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"scan"}},"results":['"$found"']}]}'`,
			".github/errand.yml": e2e.Policy + "  scan: {run: [sh, scan.sh], report: sarif}\n",
		}, modeltest.WriteFile("unsafe.sh", "echo \"$1\"\n"))
		assert.Equal(t, []proof.Measure{{Name: "Findings of scan", Before: new(1.0), After: new(0.0)}}, signed.Measures)
		return w
	},
	job.Review: func(t *testing.T) *e2e.World {
		w, pull := commanded(t, "/errand review", modeltest.Call("finish", modeltest.Args{
			"title": "Review", "summary": "It adds now.", "comments": []modeltest.Args{{"path": "sum.sh", "line": 1, "body": "Or:\n```suggestion\nexpr $1 + $2\n```"}},
		}))
		require.Len(t, pull.Reviews(), 1)
		assert.Contains(t, pull.Reviews()[0].Body, "It adds now.")
		require.Len(t, pull.Reviews()[0].Comments, 1)
		assert.Contains(t, pull.Reviews()[0].Comments[0].Body, "```suggestion\nexpr $1 + $2\n```")
		return w
	},
	job.Asking: func(t *testing.T) *e2e.World {
		w, pull := commanded(t, "/errand ask Where does it add?", modeltest.Finish("In sum.sh", "It adds at sum.sh:1."))
		assert.Contains(t, w.AwaitComment(pull.Issue, "It adds at").Body, "/blob/"+pull.View().HeadSHA+"/sum.sh#L1)")
		assert.Contains(t, w.Model.Requests()[0].Last(), "Where does it add?")
		assert.Empty(t, pull.CheckRuns())
		return w
	},
	job.Reproduce: func(t *testing.T) *e2e.World {
		w := e2e.New(t, e2e.Options{Script: modeltest.Steps(modeltest.WriteFile("test/sum.sh", e2e.SumTest), e2e.Finish())})
		issue := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, "errand:reproduce")
		w.AwaitJob(1, job.Succeeded)
		assert.Contains(t, w.AwaitComment(issue, "Reproduced").Body, "+"+e2e.SumTest)
		assert.Empty(t, w.Repo.Pulls())
		return w
	},
	job.CheckOnly: func(t *testing.T) *e2e.World {
		w, pull := commanded(t, "/errand check", e2e.Finish())
		signed, _ := w.Proof(w.Repo, pull.View().HeadSHA)
		assert.Equal(t, proof.Proven, signed.Verdict)
		assert.Empty(t, w.Model.Requests())
		return w
	},
	job.Undoing: func(t *testing.T) *e2e.World {
		w, _ := labelled(t, "errand:fix", nil, e2e.Mend().And(modeltest.WriteFile("notes.txt", "notes\n")))
		w.Pull().Comment(w.Maintainer, "/errand undo notes.txt")
		w.AwaitJob(2, job.Succeeded)
		pull := w.Pull().View()
		assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, pull.Files)
		signed, _ := w.Proof(w.Repo, pull.HeadSHA)
		assert.Equal(t, "the changes to notes.txt", signed.Job.Undoes)
		assert.Equal(t, proof.Proven, signed.Verdict)
		return w
	},
}

func TestEachKindOfJobHasAJourney(t *testing.T) {
	t.Parallel()
	for _, kind := range job.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			require.Contains(t, kindJourneys, kind)
			assert.Equal(t, kind, kindJourneys[kind](t).Jobs()[0].Kind)
		})
	}
}

func TestARequiredPlanIsRevisedAndThenBuiltInOneConversation(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "require_plan: true\n"}},
		Script: modeltest.Steps(
			modeltest.Finish("Mend the sum", "1. Drop the extra one"),
			modeltest.Finish("Mend the sum", "1. Drop the extra one\n2. Test it"),
			e2e.Mend().And(modeltest.Call("checklist", modeltest.Args{"done": []int{1, 2}})), e2e.Finish(),
			modeltest.Finish("Why", "It is the smallest change."),
		),
	})
	issue := w.Label()
	w.AwaitComment(issue, "- [ ] Drop the extra one")
	issue.Comment(w.Maintainer, "Add a test too.")
	w.AwaitComment(issue, "revised plan")
	assert.Empty(t, w.Repo.Pulls())
	issue.Comment(w.Maintainer, "/errand continue")
	built, err := w.Records().Describe(t.Context(), w.AwaitJob(1, job.Succeeded).ID)
	require.NoError(t, err)
	assert.Equal(t, 2, built.Checklist.Done())
	assert.Contains(t, w.Model.Requests()[2].Text(), "Add a test too.")
	signed, _ := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	assert.Equal(t, proof.Proven, signed.Verdict)
	require.Len(t, signed.Grants, 1)
	assert.Equal(t, "plan", signed.Grants[0].Kind)

	w.Pull().Comment(w.Maintainer, "/errand why this way?")
	assert.Empty(t, w.AwaitJob(2, job.Succeeded).Results, "a round needs no plan, and one with no change no checks")
	w.AwaitComment(w.Pull().Issue, "It is the smallest change.")
}

func TestASmallFixOnAPersonsPullRequestComesAsASuggestion(t *testing.T) {
	t.Parallel()
	const shorter = "expr $1 + $2\n"
	w, pull := commanded(t, "/errand use expr", modeltest.WriteFile("sum.sh", shorter).And(e2e.Finish()))
	require.Len(t, pull.Reviews(), 1)
	require.Len(t, pull.Reviews()[0].Comments, 1)
	assert.Equal(t, "```suggestion\n"+shorter+"```", pull.Reviews()[0].Comments[0].Body)
	assert.Len(t, w.Repo.Pulls(), 1)
}

// labelled takes the sample, with further files, from a label to a pull request, and returns the proof of that.
func labelled(t *testing.T, label string, files map[string]string, turn modeltest.Reply) (*e2e.World, *proof.Statement) {
	w := e2e.New(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files}, Script: modeltest.Steps(turn, e2e.Finish())})
	w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, label)
	w.AwaitJob(1, job.Succeeded)
	signed, _ := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	return w, signed
}

// commanded has a command carried out on a person's pull request that fixes the sample, and which must stay as it is.
func commanded(t *testing.T, command string, turn modeltest.Reply) (*e2e.World, *githubtest.Pull) {
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(turn)})
	head, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Branch: "theirs", Files: map[string]string{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}})
	require.NoError(t, err)
	pull, err := w.Repo.OpenPull(w.Maintainer, githubtest.PullOptions{Title: "Fix the sum", Head: "theirs"})
	require.NoError(t, err)
	pull.Comment(w.Maintainer, command)
	w.AwaitJob(1, job.Succeeded)
	assert.Equal(t, head, w.Pull().View().HeadSHA)
	return w, pull
}
