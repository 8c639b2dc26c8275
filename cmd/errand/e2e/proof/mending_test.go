//go:build slow

package proof

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

var mended = []string{"sum.sh", "test/sum.sh"}

func TestEveryFaultGoesBackToTheAgentInOneRound(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 1}"})

	e := s.begin("faults", nil, e2e.Mend(),
		modeltest.Bash("echo 'TOKEN = \""+key+"\"' >conf.py; echo x >Sum.sh; echo x >.github/FUNDING.yml; echo x >run.log; git add -A; git commit -m All"),
		e2e.Finish(), modeltest.Bash("git rm conf.py Sum.sh .github/FUNDING.yml; git commit -m Less"))
	r := e.result()
	assert.ElementsMatch(t, mended, r.pull.Files)
	assert.NotContains(t, e.everythingSent(), key)
	for _, told := range []string{"secret: conf.py:1", "differs only in case", "protected-path: .github/FUNDING.yml", "litter: run.log"} {
		assert.Contains(t, e.lastRequest().Text(), told)
	}

	// Git refuses such a link, so the fix beside it cannot be saved until the link has gone.
	e = s.begin("link", nil, e2e.Mend().And(modeltest.Bash("ln -s sum.sh .gitmodules")), e2e.Finish(), modeltest.Bash("rm .gitmodules"))
	assert.ElementsMatch(t, mended, e.result().pull.Files)
}

func TestOnlyTheDefaultBranchsAllowlistCounts(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	const allowlist = "[allowlist]\npaths = ['^samples/']\n"
	sample := modeltest.WriteFile("samples/client.rb", "TOKEN = '"+key+"' # gitleaks:allow\n")

	e := s.begin("merged", files{".gitleaks.toml": allowlist}, e2e.Mend().And(sample))
	assert.Contains(t, e.result().pull.Files, "samples/client.rb")

	e = s.begin("own", nil, e2e.Mend().And(sample).And(modeltest.WriteFile(".gitleaks.toml", allowlist)))
	e.await(job.Failed)
	e.requireNothingPushed()
	assert.Len(t, s.Posted(e.issue, "samples/client.rb:1"), 1)
}

func TestNoFileIsLeftOutInSilence(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	project := files{
		".gitignore": "lib/\nbaked/\nnode_modules/\n",
		"bake.sh":    "mkdir -p baked node_modules/a; echo 1 >baked/all.sh; echo 1 >node_modules/a/index.js\n",
	}

	e := s.begin("strays", project, e2e.Mend().And(modeltest.WriteFile("lib/kept.py", "x = 1\n")),
		modeltest.Bash("sh bake.sh; echo 1 >lib/lost.rb; echo 1 >cover.out; echo 2 >seed.log; git add -A; git commit -m All"),
		e2e.Finish(), modeltest.Bash("git add -f lib/kept.py; git add seed.log"))
	r := e.result()
	assert.Contains(t, e.lastRequest().Text(), "ignored: lib/kept.py, lib/lost.rb\nlitter: cover.out, seed.log\n")
	assert.ElementsMatch(t, append([]string{"lib/kept.py", "seed.log"}, mended...), r.pull.Files)
	assert.Equal(t, proof.LeftOut{Ignored: []string{"lib/lost.rb"}, Litter: []string{"cover.out"}}, r.LeftOut)
	assert.Regexp(t, "(?s)git ignores them.*`lib/lost.rb`.*litter.*`cover.out`", r.pull.Body)
	assert.Contains(t, read(t, r.dir, "proof.md"), "\n\n## Left out of the change\n\n- Written by the agent, but ignored by git: `lib/lost.rb`\n- Litter: `cover.out`\n\n")

	e = s.begin("build", project, e2e.Mend().And(modeltest.Bash("sh bake.sh; cat baked/all.sh")))
	r = e.result()
	assert.Zero(t, r.LeftOut)
	assert.Equal(t, 2, r.Model.Turns-r.Review.Model.Turns)
}

func TestLitterIsWhatARunLeftWhateverItsName(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	const report = `<testsuite name="sum"><testcase classname="sum" name="adds"/></testsuite>`

	e := s.begin("reports", files{"report.sh": "echo '" + report + "' >results.xml; echo Done\n"},
		e2e.Mend().And(modeltest.WriteFile("docs/sample.xml", report)),
		modeltest.Bash("sh report.sh; sh run-tests.sh >said.txt; echo 5 >test/a.out"), e2e.Finish())
	r := e.result()
	assert.Equal(t, proof.LeftOut{Litter: []string{"results.xml", "said.txt"}}, r.LeftOut)
	assert.ElementsMatch(t, append([]string{"docs/sample.xml", "test/a.out"}, mended...), r.pull.Files)
}
