package work

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/internal/tool/lookup"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// sandboxTools opens a job's sandbox, and returns a function that has the built-in agent make one call there and gives
// its result.
func sandboxTools(t *testing.T, files stagetest.Files) func(tool string, args modeltest.Args) string {
	j := stagetest.New(t, job.Fix, files)
	j.Profile().Limits.CommandTime = time.Minute
	_, scripted := atWork(t, j, finish)
	opened, err := session.Open(t.Context(), j.Run, j.Sandboxes)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Workspace.Close()) })
	conversation, err := opened.Author(t.Context())
	require.NoError(t, err)
	conversation.Inputs = func(context.Context) ([]agent.Input, error) { return []agent.Input{{ID: "1", Text: "Go."}}, nil }
	conversation.Save = func(context.Context, []byte, bool) error { return nil }
	return func(tool string, args modeltest.Args) string {
		scripted.Script = modeltest.Steps(modeltest.Call(tool, args), finish)
		_, err := opened.Run(t.Context(), conversation)
		require.NoError(t, err)
		requests := scripted.Requests()
		return requests[len(requests)-1].Last()
	}
}

func keptFile(t *testing.T, told string) string {
	named := regexp.MustCompile(`The whole output is in (\S+)`).FindStringSubmatch(told)
	require.NotNil(t, named, told)
	return named[1]
}

func TestCommandsHaveATimeoutOrRunInTheBackground(t *testing.T) {
	t.Parallel()
	call := sandboxTools(t, nil)
	assert.Regexp(t, `(?s)^The command ran out of time.*limit of 100ms.*background`, call("bash", modeltest.Args{"command": "sleep 600", "timeout": 0.1}))

	call("bash", modeltest.Args{"command": "mkfifo ~/up ~/go"})
	told := call("bash", modeltest.Args{"command": "echo early-$((1+1)); : >~/up; cat ~/go; exit 7", "background": true})
	assert.Contains(t, told, "Use bash_output with id 1.")
	call("bash", modeltest.Args{"command": "cat ~/up; echo late >~/go"})
	last := call("bash_output", modeltest.Args{"id": 1, "wait": 60})
	assert.Regexp(t, `(?s)^Exit code 7.*late`, last)
	assert.Equal(t, 1, strings.Count(told+last, "early-2"), "each part of the output is shown once")
	assert.Contains(t, call("bash_output", modeltest.Args{"id": 1}), "you have seen its end")

	call("bash", modeltest.Args{"command": "echo $$ >~/up; exec sleep 600", "background": true})
	assert.Contains(t, call("bash", modeltest.Args{"command": "cat ~/up >~/pid; kill -0 $(cat ~/pid)"}), "Exit code 0.")
	assert.Contains(t, call("bash_output", modeltest.Args{"id": 2, "stop": true}), "stopped, as you asked")
	assert.Contains(t, call("bash", modeltest.Args{"command": "kill -0 $(cat ~/pid)"}), "Exit code 1.")
}

func TestOutputThatWasCutCanBeReadAndSearched(t *testing.T) {
	t.Parallel()
	call := sandboxTools(t, nil)
	told := call("bash", modeltest.Args{"command": `printf '\0'; seq 100000`})
	assert.NotContains(t, told, "\n50000\n")
	file := keptFile(t, told)
	assert.Contains(t, call("read_file", modeltest.Args{"path": file, "offset": 50000, "limit": 1}), "\n50000\t50000\n")
	assert.Contains(t, call("search_files", modeltest.Args{"path": file, "pattern": "^50000$"}), file+":50000: 50000\n")
	assert.Regexp(t, `>\n\n</`, call("bash", modeltest.Args{"command": "git status --short"}), "it is no part of the change")
}

func TestTheFileToolsReachWhatTheShellCanAndNoMore(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "new", "notes.txt")
	call := sandboxTools(t, nil)
	assert.Contains(t, call("write_file", modeltest.Args{"path": outside, "content": "far away\n"}), "Wrote 9 bytes.")
	call("bash", modeltest.Args{"command": "ln -s " + outside + " link; seq 2000000 >~/large"})
	for _, path := range []string{outside, "link"} {
		assert.Contains(t, call("read_file", modeltest.Args{"path": path}), "\n1\tfar away\n")
	}
	assert.Contains(t, call("search_files", modeltest.Args{"path": filepath.Dir(outside), "pattern": "far"}), outside+":1: far away")
	assert.Contains(t, call("read_file", modeltest.Args{"path": outside + ".gone"}), "no such file")
	assert.Regexp(t, `^Lines 1999990 to 1999991 of a very large file. Go on with offset 1999992.\n<.*>\n1999990\t1999990\n`,
		call("read_file", modeltest.Args{"path": "~/large", "offset": 1999990, "limit": 2}))

	call = sandboxTools(t, stagetest.Files{".github/errand.yml": "agent: {shell: false}\n"})
	for _, tool := range []string{"read_file", "search_files", "write_file"} {
		assert.Contains(t, call(tool, modeltest.Args{"path": outside, "pattern": "far", "content": ""}), "leads outside", tool)
	}
	assert.Contains(t, call("search_files", modeltest.Args{"pattern": "hel+o"}), "\nREADME.md:1: hello\n")
	content, err := os.ReadFile(outside)
	require.NoError(t, err)
	assert.Equal(t, "far away\n", string(content))
}

func TestATestRunComesBackAsCountsAndFailures(t *testing.T) {
	t.Parallel()
	var events strings.Builder
	event := func(action, test, output string) {
		fmt.Fprintf(&events, `{"Action":%q,"Package":"shop","Test":%q,"Output":%q}`+"\n", action, test, output)
	}
	for i := range 60 {
		name, result, said := fmt.Sprint("TestRate", i), "pass", "=== RUN   a test\n"
		if i == 30 {
			result, said = "fail", "rate_test.go:4: the tax is 19, not 7\n"
		}
		event("run", name, "")
		event("output", name, said)
		event(result, name, "")
	}
	event("fail", "", "")
	call := sandboxTools(t, stagetest.Files{"events": events.String(), ".github/errand.yml": `commands:
  test: {run: [sh, -c, "cat events; echo a warning >&2; exit 1"], report: go-test}
  garbled: {run: [sh, -c, "echo no compiler; exit 1"], report: go-test}
`})
	for _, told := range []string{call("run_command", modeltest.Args{"name": "test"}), call("bash", modeltest.Args{"command": "cat events; echo a warning; exit 1"})} {
		assert.Regexp(t, `(?s)59 passed, 1 failed.*TestRate30.*the tax is 19, not 7.*a warning`, told)
		assert.NotContains(t, told, `"Action"`)
		assert.Contains(t, call("read_file", modeltest.Args{"path": keptFile(t, told)}), "TestRate59")
	}
	assert.Contains(t, call("run_command", modeltest.Args{"name": "garbled"}), "no compiler")
	assert.Regexp(t, "but only (test, garbled|garbled, test)", call("run_command", modeltest.Args{"name": "tests"}))
}

func TestARunnerWithNoReportOfItsOwnGivesCountsToo(t *testing.T) {
	t.Parallel()
	call := sandboxTools(t, stagetest.Files{
		"test_rate.py": "import unittest\n\nclass Rate(unittest.TestCase):\n    def test_low(self):\n        pass\n\n" +
			"    def test_high(self):\n        self.assertEqual(19, 7)\n",
		".github/errand.yml": `setup: []
commands:
  test: {run: [sh, -c, "python3 -m unittest && echo and more"]}
  test-slowly: {run: [sleep, "60"], timeout: 1s}
`})
	assert.Regexp(t, `(?s)1 passed, 1 failed.*test_high.*19 != 7`, call("run_command", modeltest.Args{"name": "test"}))

	// A command that is stopped takes nothing away again, and what it leaves must not hide a failure from the shell.
	call("bash", modeltest.Args{"command": "python3 -m venv --without-pip .venv"})
	assert.Contains(t, call("run_command", modeltest.Args{"name": "test-slowly"}), "This is not a pass")
	assert.Contains(t, call("bash", modeltest.Args{"command": ".venv/bin/python -m unittest; echo ended with $?"}), "ended with 1")
}

func TestTheFirstMessageHasAMapTheCommandsAndTheBase(t *testing.T) {
	t.Parallel()
	j := stagetest.New(t, job.Fix, stagetest.Files{
		"web/src/app.js": "", "web/run": "", ".github/errand.yml": "commands: {test: {run: [sh, run], dir: web}}\n",
	})
	base := j.Git("rev-parse", "HEAD")
	work, scripted := atWork(t, j, greet, modeltest.Bash("git add .; git diff --stat main; git diff --stat "+base[:12]), finish)
	require.NoError(t, j.Step(work))
	requests := scripted.Requests()
	for _, part := range []string{"\nweb/: src/, run\n", "- test, in web: sh run", "based on main. The base commit is " + base, "`git diff " + base[:12] + "`"} {
		assert.Contains(t, requests[0].Last(), part)
	}
	assert.Equal(t, 2, strings.Count(requests[2].Last(), "greeting.txt"), "git knows the base by both names")
}

func TestTheFixedPromptAndToolsAreShort(t *testing.T) {
	t.Parallel()
	// No provider publishes all its tokenizers. English with JSON in it has about four bytes to a token, so this errs high.
	const maxTokens, bytesPerToken = 4500, 3.5
	j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yml": "commands: {test: {run: [sh, -c, exit 0]}}\n"})
	j.Profile().Capabilities.KeepsNotes = true
	j.Profile().Capabilities.Browser = true
	_, scripted := atWork(t, j, finish)
	opened, err := session.Open(t.Context(), j.Run, j.Sandboxes)
	require.NoError(t, err)
	defer opened.Workspace.Close()
	conversation, err := opened.Author(t.Context())
	require.NoError(t, err)
	conversation.Brief.GrantHosts = true
	w := threadtest.New(t)
	_, issue := w.OpenIssue()
	conversation.Tools = append(conversation.Tools, lookup.Offer(stagetest.OnGitHub(w, job.Fix, issue).Run)...)
	_, err = opened.Run(t.Context(), conversation)
	require.NoError(t, err)

	first := scripted.Requests()[0]
	require.Subset(t, first.Tools, []string{"bash", "run_command", "request_host", "code_graph", "browser_open", "read_github"})
	var fixed struct{ System, Tools json.RawMessage }
	require.NoError(t, json.Unmarshal(first.Body, &fixed))
	require.NotEmpty(t, fixed.System)
	size := len(fixed.System) + len(fixed.Tools)
	t.Logf("%.0f tokens", float64(size)/bytesPerToken)
	assert.Less(t, float64(size)/bytesPerToken, float64(maxTokens))
}
