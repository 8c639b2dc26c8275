//go:build slow

package proof

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// A made-up key, in two parts so that no scanner finds it in this file.
const (
	keyPrefix, keyRest = "glpat-", "x7Kq2mZ9vB4nR8tW1cLd"
	key                = keyPrefix + keyRest
	license            = "granted-by-the-operator-41"
	grantLicense       = "secrets: {LICENSE: {env: E2E_LICENSE, repositories: [acme/*], commands: [report]}}\n"
)

func TestASecretInTheChangeNeverLeaves(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 0}"})
	leak := e2e.Mend().And(modeltest.WriteFile("settings.sh", "# Settings\nTOKEN="+key+"\n"))

	e := s.begin("leak", nil, leak, e2e.Finish(), modeltest.Bash("rm settings.sh"))
	e.await(job.Failed)
	e.requireNothingPushed()
	assert.Len(t, s.Posted(e.issue, "settings.sh:2"), 1)
	e.retry()
	assert.Equal(t, proof.Proven, e.result().Verdict)
	assert.Contains(t, e.lastRequest().Text(), "settings.sh:2")
	assert.NotContains(t, e.everythingSent(), key)

	e = s.begin("history", nil, leak,
		modeltest.Bash("git add -A && git commit -m One && git rm settings.sh && git commit -m 'Remove "+key+"'"),
		modeltest.Finish("Fix the sum", "I removed "+key+" again."))
	assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, e.result().pull.Files)
	assert.NotContains(t, e.everythingSent(), key)

	sample := "KEY=" + key + "\n"
	e = s.begin("sample", files{"edited.txt": sample, "moved.txt": "# Moved\n" + sample, "both.txt": "# Both\n" + sample},
		modeltest.Bash("sed -i s/KEY/SAMPLE/ edited.txt; mv moved.txt there.txt; seq 50 | cat - both.txt >new.txt; rm both.txt"))
	assert.Subset(t, e.result().pull.Files, []string{"edited.txt", "there.txt", "new.txt"})
}

// reportScript says all that it should not, to its log and to an artifact.
const reportScript = `mkdir -p out
{ echo "license $LICENSE"; printf %s "$LICENSE" | base64; echo "token ` + keyPrefix + `""` + keyRest + `"
  cat /proc/self/mountinfo /proc/self/cgroup; hostname; } | tee out/report.txt
`

const reportPolicy = e2e.Policy + "  report: {run: [sh, report.sh], writes: [out/report.txt], requires: [LICENSE]}\n"

func TestWhatIsPublishedHoldsNothingOfTheServer(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: grantLicense, Env: []string{"E2E_LICENSE=" + license}})
	e := s.begin("chatty", files{".github/errand.yml": reportPolicy, "report.sh": reportScript, ".gitignore": "out/\n"},
		e2e.Mend(), runCommand("report"), modeltest.Bash(`echo "shell has [$LICENSE]"; env`),
		modeltest.Finish("Fix the sum", "It ran in "+s.DataDir+"/workspaces."))
	r := e.result()

	assert.Equal(t, []string{"LICENSE"}, r.Credentials)
	assert.Contains(t, read(t, r.dir, "proof.md"), "| Credentials granted | `LICENSE` |")
	require.Len(t, r.Artifacts, 1)
	assert.Contains(t, r.pull.Body, r.Artifacts[0].Path)
	assert.Contains(t, read(t, r.dir, r.Artifacts[0].Path), "license [redacted]")
	assert.Contains(t, read(t, r.dir, "logs/head/report.log"), "/workspaces/[sandbox]")

	statement, err := json.Marshal(r.Statement)
	require.NoError(t, err)
	published, encoded := e.everythingSent()+string(statement), base64.StdEncoding.EncodeToString([]byte(license))
	for _, private := range []string{license, encoded, key, e2e.ModelKey, s.Dir, "job-" + r.Job.ID} {
		for line := range strings.Lines(published) {
			assert.NotContains(t, line, private)
		}
	}
	assert.Contains(t, e.lastRequest().Text(), "shell has []")
	for _, kept := range []string{e.lastRequest().Text(), s.Must("jobs", "logs", r.Job.ID), s.ServerLog()} {
		assert.NotContains(t, kept, license)
		assert.NotContains(t, kept, e2e.ModelKey)
	}
}

// scanScript reports each line that calls eval.
const scanScript = `results=$(grep -n '^eval' old.sh sum.sh | while IFS=: read -r file line _; do
	printf '{"ruleId":"no-eval","level":"warning","message":{"text":"Avoid eval."},"locations":[{"physicalLocation":'
	printf '{"artifactLocation":{"uri":"%s"},"region":{"startLine":%s}}}]},' "$file" "$line"
done)
echo "{\"version\":\"2.1.0\",\"runs\":[{\"results\":[${results%,}]}]}"
`

func TestOnlyAddedFindingsAreReported(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 1}"})
	e := s.begin("scanned", files{
		".github/errand.yml": e2e.Policy + "  scan: {run: [sh, scan.sh], report: sarif}\n",
		"scan.sh":            scanScript, "old.sh": "eval true\n",
	}, e2e.Mend(), modeltest.Bash("echo 'eval true' >>sum.sh"))
	r := e.result()

	assert.Contains(t, e.lastRequest().Last(), "sum.sh:2: warning no-eval")
	assert.NotContains(t, e.lastRequest().Last(), "old.sh")
	assert.Len(t, r.Findings, 1)
	assert.Contains(t, r.pull.Body, "`no-eval` in `sum.sh`, line 2")
	assert.Equal(t, []githubtest.Annotation{
		{Path: "sum.sh", StartLine: 2, EndLine: 2, Level: "warning", Title: "no-eval", Message: "Avoid eval."},
	}, r.check.Annotations)
}
