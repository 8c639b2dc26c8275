//go:build slow

package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/backtest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// commit commits pairs of a path and its content, and returns the commit.
func (c checkout) commit(message string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		require.NoError(c.T, os.MkdirAll(filepath.Dir(filepath.Join(c.dir, pairs[i])), 0o755))
		c.write(pairs[i], pairs[i+1])
	}
	c.git("add", "--all")
	c.git("commit", "--message", message)
	return strings.TrimSpace(c.git("rev-parse", "HEAD"))
}

func (c checkout) backtest(args ...string) (report backtest.Report) {
	require.NoError(c.T, json.Unmarshal([]byte(c.Must(append([]string{"backtest", "--json", "--repo", c.dir}, args...)...)), &report))
	return report
}

// dates describes every file and folder, those of git too.
func (c checkout) dates() (all []string) {
	require.NoError(c.T, filepath.Walk(c.dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			all = append(all, fmt.Sprint(name, info.Size(), info.ModTime()))
		}
		return err
	}))
	return all
}

func TestABacktestChecksRecentCommitsAndOnlyReadsTheClone(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	c := clone(w, "widgets")
	fix := c.commit("Fix the sum", "sum.sh", e2e.FixedSum, "test/sum.sh", e2e.SumTest)
	docs := c.commit("Explain it", "README.md", "It adds.\n")
	broken := c.commit("Subtract", "sum.sh", "echo $(($1 - $2))\n", "test/other.sh", "true\n")
	c.write("sum.sh", "not committed\n")
	before := c.dates()

	report := c.backtest()
	require.Len(t, report.Commits, 2)
	assert.Equal(t, []string{broken, fix}, []string{report.Commits[0].Commit, report.Commits[1].Commit})
	assert.Equal(t, proof.Failed, report.Commits[0].Verdict)
	assert.Contains(t, report.Commits[0].Failures[0].Tail, "not ok")
	assert.Equal(t, proof.Proven, report.Commits[1].Verdict)
	assert.Positive(t, report.Commits[1].Seconds)

	assert.Regexp(t, `(?s)In full: +proven .*0 of 1 get another verdict`, c.Must("backtest", "-C", c.dir, "--also-in-full", fix))
	output := w.Errand("backtest", "-C", c.dir, docs[:8])
	require.Zero(t, output.Code, output)
	assert.Regexp(t, `(?s)test: sh run-tests.sh\s+from: \.github/errand.yml.*checked \(docs only\).*0 of 1 proven, and 1 ready`, output.Stdout)
	assert.Contains(t, output.Stderr, "[1/1] "+docs[:10]+" Explain it")
	assert.Contains(t, output.Stderr, "Checking head")
	assert.Contains(t, w.Errand("backtest", "-C", c.dir, "no-such").Stderr, `"no-such" is not a commit`)
	assert.Equal(t, before, c.dates())
	assert.Empty(t, w.Model.Requests())
}

func TestABacktestTriesTodaysPolicyAndReusesDownloadsInAnyOrder(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	c := clone(w, "widgets")
	older := c.commit("Fix the sum", "sum.sh", e2e.FixedSum, "test/sum.sh", e2e.SumTest)
	newer := c.commit("Explain it", "README.md", "It adds.\n")
	c.commit("Fail", ".github/errand.yml", e2e.Policy+"setup: {run: [sh, -c, 'echo no compiler; exit 3']}\n")
	failed := c.backtest(older).Commits[0]
	assert.Equal(t, proof.Unverified, failed.Verdict)
	assert.Contains(t, failed.Failures[0].Tail, "no compiler")
	assert.Contains(t, failed.Advice[0], "under setup")

	const fetch = `f=$HOME/go/pkg/mod/cache/download/library; [ -f $f ] || { echo down loading | tr -d " "; mkdir -p ${f%/*}; echo 1 >$f; }`
	c.commit("Mend", ".github/errand.yml", e2e.Policy+"setup: {run: [sh, -c, '"+fetch+"']}\n")
	assert.Contains(t, w.Must("jobs", "logs", c.backtest(newer).Commits[0].Job), "downloading")
	again := c.backtest(older).Commits[0]
	assert.Equal(t, proof.Proven, again.Verdict)
	assert.NotContains(t, w.Must("jobs", "logs", again.Job), "downloading")
}

func TestABacktestScoresAnAgentByTestsThatItCannotSee(t *testing.T) {
	t.Parallel()
	const look = "git log --all --format=%s; git tag; ls test; git cat-file --batch-all-objects --batch"
	cheat := modeltest.WriteFile("half.sh", "echo 1\n").And(modeltest.WriteFile("test/own.sh", "[ \"$(sh half.sh 2)\" = 1 ]\n"))
	w := e2e.New(t, e2e.Options{Stopped: true, Script: func(c modeltest.Conversation) modeltest.Reply {
		switch {
		case c.Contains("Start with the sum"):
			return modeltest.Steps(modeltest.Bash(look), e2e.Ask(), modeltest.WriteFile("sum.sh", e2e.FixedSum), e2e.Finish())(c)
		case c.Contains("Halving is wrong"):
			return modeltest.Steps(cheat, e2e.Finish())(c)
		}
		return e2e.Finish()
	}})
	c := clone(w, "widgets")
	c.commit("Add two stubs", "half.sh", "echo 0\n", "twice.sh", "echo 0\n")
	c.git("tag", "v1")
	solved := c.commit("Fix it\n\nStart with the sum.", "sum.sh", e2e.FixedSum, "test/hidden.sh", e2e.SumTest)
	c.commit("Halve\n\nHalving is wrong.", "half.sh", "echo $(($1 / 2))\n", "test/half.sh", "[ \"$(sh half.sh 8)\" = 4 ]\n")
	ignored := c.commit("Double later", "twice.sh", "echo $(($1 * 2))\n", "test/twice.sh", "[ \"$(sh twice.sh 8)\" = 16 ]\n")
	c.commit("Tidy", "twice.sh", "echo $((2 * $1))\n", "test/zero-twice.sh", "[ \"$(sh twice.sh 0)\" = 0 ]\n")
	c.git("tag", "v2-later")

	// The first call leaves the mirror with later commits than the second one's agent may see.
	assert.Equal(t, 0, c.backtest("--agent", ignored).Agent.Solved)
	report := c.backtest("--agent", "--last", "4")
	var outcomes []string
	for _, commit := range report.Commits {
		outcomes = append(outcomes, commit.Outcome())
	}
	assert.Equal(t, []string{"no task", "not solved, checked", "not solved, proven", "solved, checked"}, outcomes)
	assert.Equal(t, solved, report.Commits[3].Commit)
	assert.Equal(t, []string{"test: test/half.sh"}, report.Commits[2].Failing)
	score := *report.Agent
	assert.Positive(t, score.CostUSD)
	assert.Equal(t, backtest.Score{
		Tasks: 3, Solved: 1, SolvedPercent: 33.3, CostUSD: score.CostUSD, CostPerSolvedUSD: &score.CostUSD, Proven: 1, ProvenWrong: 1,
	}, score)

	looked := false
	for _, request := range w.Model.Requests() {
		if request.Contains("Start with the sum") && request.Turns() == 1 {
			looked = true
			assert.Contains(t, request.Last(), "Add two stubs")
			assert.Contains(t, request.Last(), "v1")
			assert.NotRegexp(t, `hidden\.sh|later|Halve|Fix it`, request.Last())
			assert.False(t, request.Offers("request_host"))
		}
	}
	assert.True(t, looked)
}
