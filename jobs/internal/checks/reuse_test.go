package checks

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

func (p *project) honestFix() files {
	return files{"calc.sh": p.swap("calc.sh", "$1 + 2)", "$1 * 2)"), "tests/calc.sh": p.files["tests/calc.sh"] + doublesFive}
}

// ended counts the runs of a command that the log shows to have ended, and empties the log.
func (p *project) ended(command string) int {
	p.log.Lock()
	defer p.log.Unlock()
	defer p.log.text.Reset()
	return strings.Count(p.log.text.String(), "# "+command+": exit code")
}

func TestAnInterruptedCheckGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		config:         "commands:\n  build: {run: [cp, calc.sh, built.sh]}\n  test: {run: [sh, tests/run.sh], report: tap}\n",
		"calc.sh":      "double() { echo $(($1 + 2)); }\n",
		"tests/run.sh": ". ./built.sh; . tests/calc.sh; echo 1..$n\n", "tests/calc.sh": "n=1; echo 'ok 1 - loads'\n",
	})
	p.withTrials()
	p.Job = "job"
	p.Side = nil
	p.commit(files{
		"calc.sh":       p.swap("calc.sh", "+ 2", "* 2"),
		"tests/calc.sh": p.files["tests/calc.sh"] + "n=2; [ $(double 5) = 10 ] || printf 'not '; echo 'ok 2 - doubles'\n",
	})
	var r Result
	interruptions := -1
	for err := context.Canceled; err != nil; interruptions++ {
		require.ErrorIs(t, err, context.Canceled)
		require.Less(t, interruptions, 40)
		ctx, interrupt := context.WithCancel(t.Context())
		p.OnProgress = func(context.Context) { interrupt() }
		r, err = Run(ctx, p.Input)
		interrupt()
	}
	assert.Equal(t, proven, headline(r.Evidence))
	assert.Greater(t, interruptions, 14)
	tests := slices.DeleteFunc(slices.Clone(r.Evidence.Runs), func(run proof.Run) bool { return run.Name != "test" })
	assert.Equal(t, len(tests), p.ended("test"), "no run was made twice, and none counts twice")
	assert.False(t, slices.ContainsFunc(r.Evidence.Runs, func(run proof.Run) bool { return run.Cached }))
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestOtherJobsGetTheBaseAndAHeadThatPassed(t *testing.T) {
	p := shellProject(t, "")
	broken := files{"calc.sh": p.swap("calc.sh", "$1 + $2", "$1 - $2")}
	assert.Equal(t, []string{"base test pass", "head test fail"}, runs(p.expect("failed", broken))[:2])
	assert.Equal(t, []string{"base test pass cached", "head test fail"}, runs(p.expect("failed", broken))[:2])

	p.expect(proven, p.honestFix())
	again := runs(p.expect(proven, p.honestFix()))
	assert.Equal(t, []string{"base test pass cached", "head test pass cached", "base-with-head-tests test fail"}, again[:3])

	tree, err := p.Repo.Tree(p.Head)
	require.NoError(t, err)
	p.Head, err = p.Repo.CommitTree(t.Context(), tree, []string{p.Base}, "Another message", worktree.Signature{})
	require.NoError(t, err)
	r, err := Run(t.Context(), p.Input)
	require.NoError(t, err)
	assert.Equal(t, "head test pass", runs(r)[1], "a check may read the message")

	p.Base, err = p.Repo.CommitTree(t.Context(), tree, []string{p.Base}, "Merged", worktree.Signature{})
	require.NoError(t, err)
	assert.Equal(t, "base test pass cached", runs(p.expect("checked", files{"README.md": "Sums.\n"}))[0])
}

func TestTheBaseCanRunBeforeThereIsAHead(t *testing.T) {
	p := shellProject(t, "  docs: {run: ['true'], when: ['*.md']}\n")
	p.Job = "job"
	p.Ahead = RunAhead(t.Context(), p.Input)
	<-p.Ahead.Done()
	assert.Zero(t, p.ended("test"), "its output waits, so that it does not mix with the agent's")

	r := p.expect("checked, ready", files{"README.md": "Sums.\n"})
	assert.Equal(t, []string{"base test pass", "base docs pass", "head test pass", "head docs pass"}, runs(r))
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestRunsSideBySideGiveTheSameEvidence(t *testing.T) {
	t.Parallel()
	var evidence [][]string
	for _, side := range []*sideline.Line{nil, sideline.New(sideline.NewCores(3), "a", "b")} {
		p := newShellProject(t, "")
		p.withTrials()
		p.Side = side
		r := p.expect(proven, p.honestFix())
		assert.Equal(t, len(r.Evidence.Runs), p.ended("test"))
		evidence = append(evidence, runs(r))
	}
	assert.Equal(t, evidence[0], evidence[1])
}

func TestACertainFailureStopsTheOtherChecks(t *testing.T) {
	// The last check is quick on the base, and never ends on the head.
	p := shellProject(t, "  test-slow: {run: [sh, -c, '[ ! -e hold ] || sleep 600']}\n")
	p.withTrials()
	p.Job = "job"
	p.MayStopEarly = true
	p.Ahead = RunAhead(t.Context(), p.Input)
	<-p.Ahead.Done()
	p.commit(files{"calc.sh": p.swap("calc.sh", "$1 + $2", "$1 - $2"), "hold": "on\n"})
	r, err := Run(t.Context(), p.Input)
	require.NoError(t, err)
	assert.True(t, r.StoppedEarly)
	assert.Contains(t, r.Repair, "- test: adds\n    got -1\n")
	assert.Empty(t, r.Evidence.Verdict)

	p.Policy.Commands[1].Timeout = time.Second
	r, err = Run(t.Context(), p.Input)
	require.NoError(t, err)
	assert.Equal(t, proof.Failed, r.Evidence.Verdict, "the same head is checked in full the second time")
	assert.Contains(t, runs(r), "head test-slow timed-out")
}

// equipped opens sandboxes that have a file outside the tree, as a machine has a tool that was installed meanwhile.
type equipped struct{ Workspaces }

func (e equipped) OpenCheck(ctx context.Context, spec workspace.Spec) (*workspace.Workspace, error) {
	b, err := e.Workspaces.OpenCheck(ctx, spec)
	if err == nil {
		_, err = b.Run(ctx, policy.Command{Name: "install", Run: []string{"touch", "/home/errand/tool"}, Timeout: time.Minute})
	}
	return b, err
}

func TestAnotherJobsFailureOnTheBaseExcusesNoOtherOnTheHead(t *testing.T) {
	t.Parallel()
	content := newShellProject(t, "").files
	content["tests/calc.sh"] = "is 'loads' 1 1\nis 'adds' \"$([ -e ~/tool ] && add 1 2 || echo no tool)\" 3\n"
	p := newProject(t, content)
	p.expect("checked", files{"README.md": "Sums.\n"})
	assert.Equal(t, "base test fail cached", runs(p.expect("checked", files{"README.md": "Sum.\n"}))[0], "the head fails alike")

	p.Workspaces = equipped{p.Workspaces}
	breaksAdd := files{"calc.sh": p.swap("calc.sh", "$1 + $2", "$1 - $2")}
	assert.Equal(t, "base test pass", runs(p.expect("failed", breaksAdd))[0])
	assert.Equal(t, "base test pass cached", runs(p.expect(proven, p.honestFix()))[0])
}

func TestACheckSeesWhatTheTestsLeftThoughTheirResultWasKept(t *testing.T) {
	p := shellProject(t, "  tidy: {run: [sh, -c, '! ls litter.txt']}\n")
	litters := p.honestFix()
	litters["calc.sh"] += "touch litter.txt\n"
	first := p.expect("failed", litters)
	again := p.expect("failed", litters)
	assert.Equal(t, first.Evidence.Reason, again.Evidence.Reason)
	assert.Empty(t, p.replay(p.statement(again)))
}

func TestACheckThatNeedsWhatTheTestsLeftReplays(t *testing.T) {
	t.Parallel()
	content := newShellProject(t, "  measure: {run: [cat, lines.txt], when: ['*.md']}\n").files
	content["run.sh"] = "touch lines.txt\n" + content["run.sh"]
	p := newProject(t, content)
	p.Job = "job"
	p.Ahead = RunAhead(t.Context(), p.Input)
	<-p.Ahead.Done()
	r := p.expect("checked, ready", files{"README.md": "Sums.\n"})
	assert.NotContains(t, runs(r), "base measure fail")
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestAStepThatFailedInAnotherJobIsNotHeldAgainstThisOne(t *testing.T) {
	p := shellProject(t, "setup: {run: ['true'], required: false}\n")
	p.expect(proven, p.honestFix())
	keys, err := p.Cache.List(t.Context(), CachePrefix)
	require.NoError(t, err)
	for _, key := range keys {
		kept, err := blob.Read(t.Context(), p.Cache, key)
		require.NoError(t, err)
		if bytes.Contains(kept, []byte(`"passed":2`)) {
			kept = bytes.Replace(kept, []byte(`"sizes":`), []byte(`"failedSteps":[{"name":"`+p.Policy.Setup[0].Name+`"}],"sizes":`), 1)
			require.NoError(t, blob.Write(t.Context(), p.Cache, key, kept))
		}
	}
	assert.Equal(t, "base test pass", runs(p.expect(proven, p.honestFix()))[0])
}

func TestTestsThatReadWhatEarlierOnesBuiltShowARegression(t *testing.T) {
	t.Parallel()
	content := newShellProject(t, "  test-built: {run: [sh, tests/built.sh], report: tap, when: [calc.sh]}\n").files
	content["run.sh"] = "cp calc.sh built.sh\n" + content["run.sh"]
	content["tests/built.sh"] = "echo 1..2; echo ok 1 - starts; [ \"$(. ./built.sh; echo $version)\" = 1 ] || printf 'not '; echo ok 2 - version\n"
	p := newProject(t, content)
	p.Job = "job"
	p.Ahead = RunAhead(t.Context(), p.Input)
	<-p.Ahead.Done()
	r := p.expect("failed", files{"calc.sh": p.swap("calc.sh", "version=1", "version=2")})
	assert.NotContains(t, runs(r), "base test-built fail")
	assert.Empty(t, p.replay(p.statement(r)))
}
