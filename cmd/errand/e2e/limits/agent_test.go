//go:build slow && linux

package limits

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestTurns(t *testing.T) {
	t.Parallel()
	// Reading is the cheapest of turns, and five files in a row are too many to pass for a circle.
	var turns []modeltest.Reply
	cheap := modeltest.Usage{Input: 1, Output: 1}
	for files := slices.Sorted(maps.Keys(e2e.Sample(nil))); len(turns) < 249; {
		turns = append(turns, modeltest.Call("read_file", modeltest.Args{"path": files[len(turns)%len(files)]}).Using(cheap))
	}
	last := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(append(turns, e2e.Mend().After(last), e2e.Finish())...)})
	// In its default format the scripted model checks all earlier reasoning at each turn, which takes minutes.
	w.Amend(fmt.Sprintf("model: {provider: openai-compatible, name: scripted, base_url: %q}", w.ModelURL()+"/v1"))
	w.Start()
	issue := w.Label()
	for turn := 50; turn <= 250; turn += 50 { // each stretch gets its own patience
		w.Await("more turns", func() bool { return len(w.Model.Requests()) >= turn })
	}
	var id string
	quickly(w, forAJob, func() { last.Open(); id = w.AwaitJob(1, job.Failed).ID })
	require.Contains(t, w.AwaitComment(issue, "limits.agent_turns").Body, "250 model turns")
	require.Len(t, w.Model.Requests(), 250)
	requireFixKept(w, id) // which the last turn made

	// The retry finishes in the only turn that it has.
	w.Stop()
	w.Amend("limits: {agent_turns: 1}")
	w.Start()
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	require.Len(t, w.Model.Requests(), 251)
}

func TestTheAgentsTime(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), modeltest.Bash(sleeper.String()), e2e.Finish())})
	issue, id := work(w, e2e.IssueTitle, job.Waiting)
	record, err := w.Records().Job(t.Context(), id)
	require.NoError(t, err)
	assert.WithinDuration(t, record.Job.Wait.Since.Add(24*time.Hour), record.Job.Wait.Deadline, e2e.WaitLimit)

	const left = 2 * time.Second
	age(w, id, "agent_time", int64(time.Hour-left))
	answered := time.Now()
	quickly(w, forAJob, func() { issue.Comment(w.Maintainer, "1"); w.AwaitJob(1, job.Failed) })
	assert.Greater(t, time.Since(answered), left)
	assert.Contains(t, w.AwaitComment(issue, "limits.agent_time").Body, "1h0m0s")
	assert.True(t, sleeper.Gone())
	requireFixKept(w, id)
}

func TestACommandsTime(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Settings: "limits: {command_time: 2s}", Script: modeltest.Steps(
		e2e.Mend(), modeltest.Bash(sleeper.String()), e2e.Ask(),
	)})
	_, id := refused(w, e2e.IssueTitle, job.Waiting, e2e.Question)
	assert.Contains(t, told(w)[1], "its limit of 2s")
	assert.True(t, sleeper.Gone())
	requireFixKept(w, id)
}

// The job's log also gets the last 64 KiB of a longer output, so nothing is left out of it before that.
func TestACommandsOutput(t *testing.T) {
	t.Parallel()
	printing := func(size int) modeltest.Reply {
		return modeltest.Bash(fmt.Sprintf("printf FIRST; yes 0123456 | head -c %d; printf LAST", size-len("FIRSTLAST")))
	}
	w := e2e.New(t, e2e.Options{Script: byTitle(map[string][]modeltest.Reply{
		"Whole": {printing(10 * mib), e2e.Ask()}, "Overflowing": {printing(10*mib + 64*kib + 1), e2e.Ask()},
	})})
	for _, title := range []string{"Whole", "Overflowing"} {
		_, id := refused(w, title, job.Waiting, e2e.Question)
		heard := told(w)[len(told(w))-1]
		assert.Regexp(t, `(?s)Exit code 0.*FIRST.*LAST`, heard)
		var log strings.Builder
		require.NoError(t, w.Records().CopyLog(t.Context(), id, false, &log))
		assert.GreaterOrEqual(t, strings.Count(log.String(), "0123456\n"), 10*mib/8-2)
		assert.Equal(t, title == "Overflowing", strings.Contains(log.String(), "over the limit of 10485760 bytes"))
	}
}

func TestAChecksTime(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{})
	setPolicy(w, "commands:\n  test: {run: [sh, run-tests.sh], report: tap, timeout: 60m1s}\n")
	refused(w, e2e.IssueTitle, job.Failed, "check_time")
	require.Empty(t, w.Model.Requests())

	// The clock of the agent's commands is not that of a check.
	w.Stop()
	w.Amend("limits: {command_time: 1ms}")
	w.Start()
	setPolicy(w, "commands:\n  test: {run: [sh, run-tests.sh], report: tap, timeout: 60m}\n")
	work(w, e2e.IssueTitle, job.Succeeded)
	require.Equal(t, proof.Proven, w.Jobs()[0].Results[0].Verdict)

	w.Stop()
	w.Amend("limits: {check_time: 1s}")
	w.Start()
	setPolicy(w, "commands:\n  test: {run: [sh, -c, 'test -e test/sum.sh && "+sleeper.String()+"'], report: tap}\n")
	quickly(w, forAJob, func() { work(w, e2e.IssueTitle, job.Succeeded) })
	requireUnverified(w, proof.TimedOut, "its limit of 1s")
	assert.True(t, sleeper.Gone())
}

// requireUnverified looks at the newest job, whose work must be in a draft that says why its check is no pass.
func requireUnverified(w *e2e.World, status proof.Status, words string) {
	w.T.Helper()
	result := w.Jobs()[0].Results[0]
	statement, _ := w.Proof(w.Repo, result.Head)
	require.Equal(w.T, proof.Unverified, statement.Verdict)
	require.True(w.T, slices.ContainsFunc(statement.Runs, func(run proof.Run) bool {
		return run.Way == proof.OnHead && run.Status == status && strings.Contains(run.Detail, words)
	}), "%+v", statement.Runs)
	content, err := w.Repo.ReadFile(result.Head, "sum.sh")
	require.NoError(w.T, err)
	require.Equal(w.T, e2e.FixedSum, content)
}
