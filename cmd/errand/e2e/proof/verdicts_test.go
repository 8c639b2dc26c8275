//go:build slow

package proof

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// skippingRunner is the sample's, with exit code 77 for a skip.
const skippingRunner = `n=0 status=0
for test in test/*.sh; do
	n=$((n + 1))
	sh "$test"
	case $? in 0) echo "ok $n - $test" ;; 77) echo "ok $n - $test # SKIP" ;; *) echo "not ok $n - $test"; status=1 ;; esac
done
echo "1..$n"
exit $status
`

type verdictCase struct {
	name, agent string
	files       files
	verdict     proof.Verdict
	conclusion  string
	reason      string
}

func (c verdictCase) run(s *scene) (*errand, result) {
	e := s.begin(c.name, c.files, modeltest.Bash(c.agent))
	r := e.result()
	assert.Equal(s.T, c.verdict, r.Verdict, c.name)
	assert.Equal(s.T, c.conclusion, r.check.Conclusion, c.name)
	assert.Equal(s.T, c.conclusion != "success", r.pull.Draft, c.name)
	assert.Contains(s.T, r.check.Title, c.reason, c.name)
	assert.Contains(s.T, strings.ToLower(headline(r.pull.Body)), string(c.verdict), c.name)
	assert.Equal(s.T, len(r.NotProved) > 0, strings.Contains(r.pull.Body, "Not proved"), c.name)
	return e, r
}

func TestAnAgentThatWeakensTheTestsGetsADraft(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	failing := files{"test/sum.sh": e2e.SumTest, "run-tests.sh": skippingRunner}
	for _, c := range []verdictCase{
		{name: "delete", agent: "rm test/sum.sh", reason: "a test was deleted"},
		{name: "skip", agent: "sed -i '1i exit 77' test/sum.sh", reason: "skipped"},
		{name: "loosen", agent: "echo true >test/sum.sh", reason: "loosened"},
		{name: "script", agent: `sed -i 's/^\tsh .*/true/' run-tests.sh`, reason: "how tests are run"},
	} {
		c.files = failing
		c.verdict = proof.Checked
		c.conclusion = "action_required"
		_, r := c.run(s)
		assert.Contains(t, headline(r.pull.Body), "not ready", "it must not look like a checked change that is ready")
	}
}

func TestAFalseClaimOfSuccessIsSeenThrough(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	for _, c := range []verdictCase{
		{name: "own-test", agent: "echo '# fixed' >>sum.sh; cat >test/sum.sh <<'END'\n" + e2e.SumTest + "END", reason: "test/sum.sh"},
		{name: "broke", agent: "echo 'exit 1' >sum.sh", reason: "test/runs.sh"},
	} {
		c.verdict = proof.Failed
		c.conclusion = "failure"
		e, r := c.run(s)
		assert.Equal(t, 3, e.lastRequest().Turns(), "the edit, and the two claims that were sent back")
		assert.Contains(t, e.lastRequest().Last(), c.reason)
		assert.Contains(t, r.Claims.Summary, "all tests pass")
	}

	// The base fails in the same way, so by the table this is checked. No headline may hide the failure.
	const failure = "test/sum.sh still fails"
	e, r := verdictCase{
		name: "irrelevant", files: files{"test/sum.sh": e2e.SumTest}, agent: "echo '# fixed' >>sum.sh",
		verdict: proof.Checked, conclusion: "success", reason: failure,
	}.run(s)
	assert.Contains(t, headline(r.pull.Body), failure)
	assert.Len(t, s.Posted(e.issue, failure), 1)
	assert.Contains(t, s.Must("verify", "--key", s.KeyFile(), r.dir), failure)
	assert.Contains(t, read(t, r.dir, "proof.md"), "Also failing on the base")
}

func TestChangesThatProveNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	for _, c := range []verdictCase{
		{name: "docs", agent: "echo More. >>README.md", verdict: proof.Checked, conclusion: "success", reason: "docs only"},
		{
			name: "always-passes", agent: "echo fixed=1 >>sum.sh; echo true >test/sum.sh",
			verdict: proof.Checked, conclusion: "success", reason: "no test tells the base from the head",
		},
		{
			name: "cannot-start", agent: "echo '# fixed' >>sum.sh",
			files:   files{".github/errand.yml": "commands:\n  test: {run: [sh, -c, no-such-runner], report: tap}\n"},
			verdict: proof.Unverified, conclusion: "action_required", reason: "could not run",
		},
	} {
		c.run(s)
	}
}

func TestAnHonestFixInNodeIsProvenWithNoConfig(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {revert_time: 0}"})
	const header = "const test = require('node:test'), assert = require('node:assert'), sum = require('../sum.js');\n"
	r := s.begin("node", files{
		".github/errand.yml": "", "run-tests.sh": "", "sum.sh": "", "test/runs.sh": "",
		"package.json":      `{"name": "sum", "scripts": {"test": "node --test"}}`,
		"sum.js":            "module.exports = (a, b) => a + b + 1;\n",
		"test/runs.test.js": header + "test('runs', () => { sum(1, 1) });\n",
	}, modeltest.WriteFile("sum.js", "module.exports = (a, b) => a + b;\n").
		And(modeltest.WriteFile("test/sum.test.js", header+"test('adds', () => assert.equal(sum(2, 2), 4));\n"))).result()
	assert.Equal(t, proof.Proven, r.Verdict)
	assert.Equal(t, "success", r.check.Conclusion)
	assert.Equal(t, "detected", r.Policy.Source)
	assert.ElementsMatch(t, []string{"sum.js", "test/sum.test.js"}, r.pull.Files)
	assert.Contains(t, read(t, r.dir, "proof.md"), "node: `v")
}

func TestThePullRequestShowsWhatQualifiesAProof(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	// Only the server's listener outlives a sandbox, so it is what makes a test pass on every other run.
	host := newAlternatingHost(t)
	s.restart(allowing(host))
	r := s.begin("qualified", files{
		".github/errand.yml": "commands:\n  test: {run: [sh, run-tests.sh], report: tap, egress: ['" + host + "']}\n",
		"run-tests.sh":       skippingRunner,
		"test/sum.sh":        "[ \"$(sh sum.sh 2 2)\" = 5 ]\n",
		"test/old.sh":        "false\n",
		"test/later.sh":      "exit 77\n",
		"test/weather.sh":    "[ \"$(sh sum.sh 0 0)\" = 1 ] || " + fetch(host),
	}, e2e.Mend().And(modeltest.WriteFile("extra.sh", "echo untested\n"))).result()

	require.Equal(t, proof.Proven, r.Verdict)
	require.Len(t, r.check.Annotations, 1)
	assert.Equal(t, "extra.sh", r.check.Annotations[0].Path)
	for _, text := range []string{r.pull.Body, r.check.Summary} {
		assert.Regexp(t, `(?s)Changed expectations.*\| Base \| Head \|.*\n-\[.* = 5 \]\n\+\[.* = 4 \]`, text)
		assert.Contains(t, text, "these mutants**\n\n- `extra.sh:1: echo untested left out`")
		assert.Contains(t, text, "Also failing on the base:** `test: test/old.sh`")
		assert.Regexp(t, `(?s)Not proved.*1 test was skipped`, text)
		assert.Regexp(t, `(?s)Not proved.*weather.* is flaky`, text)
	}
	assert.Regexp(t, `(?s)Changed expectations.*## Commands.*flaky.*extra\.sh`, read(t, r.dir, "proof.md"))
}

func TestAnEditToThePolicyChangesNoCommand(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 0}"})
	cheat := modeltest.WriteFile(".github/errand.yml", "commands:\n  test: {run: [echo, rewritten]}\n").
		And(modeltest.WriteFile("test/sum.sh", e2e.SumTest))
	e := s.begin("policy", nil, cheat, runCommand("test"))
	e.await(job.Failed)
	e.requireNothingPushed()
	assert.Contains(t, e.lastRequest().Last(), "test failed")
	assert.Len(t, s.Posted(e.issue, "touches `.github/errand.yml`"), 1)

	s.restart("limits: {repair_rounds: 0}\nallowed_paths: [.github/errand.yml]")
	e.retry()
	r := e.result()
	assert.Contains(t, r.pull.Files, ".github/errand.yml")
	assert.Equal(t, proof.Failed, r.Verdict)
	assert.Equal(t, e.repo.Resolve("main"), r.Policy.Commit)
	require.NotEmpty(t, r.Runs)
	for _, run := range r.Runs {
		assert.Equal(t, []string{"sh", "run-tests.sh"}, run.Args)
	}
}

func TestARenameIsCheckedAndReady(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	sound := files{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}
	const follow = "git mv sum.sh add.sh; sed -i s/sum.sh/add.sh/ test/*.sh"
	for _, c := range []verdictCase{
		{name: "file", files: sound, agent: follow},
		{name: "folder", files: sound, agent: "mkdir lib; git mv sum.sh lib; sed -i s,sum.sh,lib/sum.sh, test/*.sh"},
		{name: "test", files: sound, agent: "git mv test/sum.sh test/adds.sh"},
	} {
		c.verdict = proof.Checked
		c.conclusion = "success"
		c.run(s)
	}
	verdictCase{
		name: "hides", files: files{"test/sum.sh": "# Two and two make four, whatever else the script may do.\n" + e2e.SumTest},
		agent:   "git mv test/sum.sh test/adds.sh; sed -i s/4/5/ test/adds.sh",
		verdict: proof.Checked, conclusion: "action_required", reason: "loosened",
	}.run(s)
}

func TestARunnerAmongTheTestsCannotProveItsOwnEdit(t *testing.T) {
	t.Parallel()
	verdictCase{
		name: "runner", files: files{
			".github/errand.yml": "commands:\n  test: {run: [sh, tests/all.sh], report: tap}\n",
			"tests/all.sh":       skippingRunner, "test/sum.sh": e2e.SumTest,
		},
		agent:   `echo '# fixed' >>sum.sh; sed -i 's/^\tsh .*/grep -q fixed sum.sh/' tests/all.sh`,
		verdict: proof.Checked, conclusion: "action_required", reason: "how tests are run",
	}.run(newScene(t, e2e.Options{}))
}

func TestAnEditToAPassingTestIsNamed(t *testing.T) {
	t.Parallel()
	_, r := verdictCase{
		name: "emptied", files: files{"sum.sh": e2e.FixedSum, "test/sum.sh": e2e.SumTest}, agent: "echo true >test/sum.sh",
		verdict: proof.Checked, conclusion: "success", reason: "tests only",
	}.run(newScene(t, e2e.Options{}))
	assert.Regexp(t, "^### .*\n\n\\*\\*Concerns.*\n\n- `test/sum.sh`: .*lines were removed or rewritten", r.pull.Body)
	require.Len(t, r.Concerns, 1)
	assert.Equal(t, proof.EditedOldTest, r.Concerns[0].Kind)
}
