package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAReviewersTestIsKnownByWhatItAdds(t *testing.T) {
	passing, failing := report.Case{Name: "old", Status: proof.Pass}, report.Case{Name: "old", Status: proof.Fail}
	added := func(status proof.Status) report.Case { return report.Case{Name: "new", Status: status} }
	run := func(status proof.Status, cases ...report.Case) *verdict.Outcome {
		return &verdict.Outcome{Status: status, Tests: &report.Tests{Cases: cases}}
	}
	sound, broken := run(proof.Pass, passing), run(proof.NoBuild)
	broken.Tests.Broken = []report.Broken{{Name: "package", Status: proof.NoBuild}}
	passes, fails, hangs := &verdict.Outcome{Status: proof.Pass}, &verdict.Outcome{Status: proof.Fail, ExitCode: 1}, &verdict.Outcome{Status: proof.TimedOut}
	for name, c := range map[string]struct {
		with, without *verdict.Outcome
		edits         bool
		want          proof.Status
	}{
		"its own test fails":                 {run(proof.Fail, passing, added(proof.Fail)), sound, false, proof.Fail},
		"it passes beside an old failure":    {run(proof.Fail, failing, added(proof.Pass)), run(proof.Fail, failing), false, proof.Pass},
		"a new file upsets an old test":      {run(proof.Fail, failing), sound, false, proof.NotRun},
		"an edited test fails":               {run(proof.Fail, failing), sound, true, proof.Fail},
		"it is skipped":                      {run(proof.Pass, passing, added(proof.Skip)), sound, false, proof.NotRun},
		"it does not compile":                {broken, sound, false, proof.NoBuild},
		"it keeps the report from being had": {fails, sound, false, proof.NoBuild},
		"it hangs":                           {hangs, sound, false, proof.TimedOut},
		"the suite hangs without it":         {hangs, hangs, false, proof.NotRun},
		"an exit code turns bad":             {fails, passes, false, proof.Fail},
		"an exit code was bad already":       {fails, fails, false, proof.NotRun},
	} {
		assert.Equal(t, c.want, sight(c.with, c.without, c.edits).status, name)
	}

	for want, o := range map[proof.Status]*verdict.Outcome{
		proof.Pass: run(proof.Fail, failing, added(proof.Pass)), proof.Fail: run(proof.Fail, added(proof.Fail)),
		proof.NotRun: run(proof.Pass, passing, added(proof.Skip)), proof.NoBuild: broken, proof.TimedOut: hangs,
	} {
		assert.Equal(t, want, statusOfTests(o, []string{"new"}))
	}
}
