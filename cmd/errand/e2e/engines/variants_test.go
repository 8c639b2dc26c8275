//go:build slow

package engines

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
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

// TestScreenshotsAndOtherAPIs covers the forms of request that the conformance suite does not meet.
func TestScreenshotsAndOtherAPIs(t *testing.T) {
	t.Parallel()
	olderCodex, copilotOnOpenAI, copilotOnChat := codex, copilot, copilot
	olderCodex.profile = fmt.Sprintf(openAI, "gpt-5.5")
	olderCodex.shell = func(command string) modeltest.Reply {
		return modeltest.Call("exec_command", modeltest.Args{"cmd": command}).And(modeltest.Call("tool_search", modeltest.Args{"query": "errand finish"}))
	}
	olderCodex.errand = prefixed("mcp__errand__")
	copilotOnOpenAI.profile = fmt.Sprintf(openAI, "gpt-6.1-sol")
	copilotOnChat.profile = strings.Replace(fmt.Sprintf(openAI, "gpt-5.4"), "openai", "openai-compatible", 1)

	var screenshot bytes.Buffer
	require.NoError(t, png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 64, 64))))
	for name, s := range map[string]subject{"claude": claude, "older codex": olderCodex, "responses": copilotOnOpenAI, "chat": copilotOnChat} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := s.world(t, e2e.Options{Script: steps(s.mend(), s.errand(e2e.Finish()))})
			w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, "![It prints 5]("+w.Repo.Attach(screenshot.Bytes())+")", "errand")
			w.AwaitJob(1, job.Succeeded)
			assert.True(t, slices.ContainsFunc(lastRequest(w).Messages, func(m modeltest.Message) bool { return m.Images == 1 }))
			statement, _ := proofOf(w)
			assert.Equal(t, proof.Proven, statement.Verdict)
		})
	}
}

func TestCodexCannotHaveTheProviderSearchTheWeb(t *testing.T) {
	t.Parallel()
	s := codex
	s.profile = fmt.Sprintf(openAI, "gpt-5.5")
	// The operator's own arguments undo the adapter's setting.
	w := s.world(t, e2e.Options{Settings: strings.Replace(s.settings(t, ""), "bin/codex]", "bin/codex, -c, web_search=live]", 1)})
	w.Label()
	assert.Contains(t, jobLog(w, w.AwaitJob(1, job.Failed).ID), `web_search\" run outside the sandbox`)
	assert.Empty(t, w.Model.Requests())
}

func TestClaudeCodeWithoutAShellOrSecrets(t *testing.T) {
	t.Parallel()
	s, thinking := claude, modeltest.NewGate()
	s.profile += "\n    capabilities: []"
	w := s.world(t, e2e.Options{
		Settings: "secrets: {TOKEN: {env: DEPLOY, repositories: [acme/widgets], commands: [deploy]}}", Env: []string{"DEPLOY=a-secret-for-deploying"},
		Repo: githubtest.RepoOptions{Files: map[string]string{
			".github/errand.yml": e2e.Policy + "  deploy: {run: [sh, -c, 'test -n \"$TOKEN\"'], requires: [TOKEN]}\n",
		}},
		Script: steps(
			s.shell("touch ran"),
			s.errand(modeltest.Call("run_command", modeltest.Args{"name": "deploy"})).After(thinking),
			s.errand(modeltest.WriteFile("sum.sh", e2e.FixedSum)), s.errand(e2e.Finish()),
		),
	})
	issue := w.Label()
	reach(w, thinking)
	issue.Comment(w.Maintainer, "/errand Leave the README alone")
	w.Settle()
	thinking.Open()
	w.AwaitJob(1, job.Succeeded)

	requests := w.Model.Requests()
	for _, tool := range requests[0].Tools {
		assert.True(t, strings.HasPrefix(tool, "mcp__errand__"), tool)
	}
	assert.NotContains(t, requests[0].Text(), "deploy")
	assert.Contains(t, results(requests[2].Conversation), "only Errand's checks run it")
	assert.Contains(t, requests[2].Last(), "Leave the README alone", "an instruction arrives at the next turn")
	statement, _ := proofOf(w)
	assert.Equal(t, []string{"TOKEN"}, statement.Credentials, "the checks had it")
	_, err := w.Repo.ReadFile(statement.Head.Commit, "ran")
	require.Error(t, err)
}

func TestAMissingProgramAndAChangeOfEngine(t *testing.T) {
	t.Parallel()
	w := builtin.world(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		if c.Offers("bash") {
			return modeltest.Steps(e2e.Mend(), e2e.Ask())(c)
		}
		return claude.errand(e2e.Finish())
	}})
	issue := w.Label()
	w.AwaitJob(1, job.Waiting)
	w.Stop()
	w.Configure("profiles: {default: {engine: claude-code, program: {run: [no-such-program]}}}")
	assert.Regexp(t, `FAIL.*needs no-such-program(?s:.*)npm install --global @anthropic-ai/claude-code@`, w.Errand("doctor").Stdout)
	w.Start()
	issue.Comment(w.Maintainer, "/errand Whole numbers")
	w.AwaitJob(1, job.Failed)
	w.AwaitComment(issue, "`npm install --global @anthropic-ai/claude-code@")
	assert.Len(t, w.Model.Requests(), 2)

	w.Stop()
	w.Configure(claude.settings(t, ""))
	assert.Contains(t, w.Errand("doctor").Stdout, claude.engine.Version+" (Claude Code)")
	w.Start()
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	for _, said := range []string{e2e.IssueBody, e2e.Question, "Whole numbers"} {
		assert.Contains(t, lastRequest(w).Text(), said)
	}
	statement, _ := proofOf(w)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, claude.engine, statement.Engine)
}

// signedInCopilot stands in for Copilot with a subscription, whose sign-in needs GitHub. It prints the real one's events.
const signedInCopilot = `#!/usr/bin/env node
const fs = require("fs"), print = (type, data) => console.log(JSON.stringify({type, data}))
if (process.argv[2] == "--version") { console.log("GitHub Copilot CLI 1.0.102."); process.exit() }
const {url, headers} = JSON.parse(fs.readFileSync(process.env.COPILOT_HOME + "/errand-mcp.json")).mcpServers.errand
print("assistant.turn_start", {})
print("assistant.message", {content: [process.env.COPILOT_GITHUB_TOKEN, process.env.COPILOT_MODEL, process.env.COPILOT_OFFLINE].join("|")})
if (fs.existsSync("talkative")) setInterval(() => print("assistant.turn_start", {}), 50)
else fs.writeFileSync("sum.sh", "echo $(($1 + $2))\n"), fetch(url, {
  method: "POST", headers: {...headers, "content-type": "application/json", accept: "application/json, text/event-stream"},
  body: JSON.stringify({jsonrpc: "2.0", id: 1, method: "tools/call", params: {name: "finish", arguments: {title: "Fix", summary: "Done."}}}),
}).then(reply => reply.text()).then(() => { print("assistant.turn_start", {}); setInterval(() => {}, 1000) })
`

func TestASubscriptionsTokenIsFineGrainedAndNamedInTheProof(t *testing.T) {
	t.Parallel()
	const token = "github_pat_made_up_for_this_test"
	folder := t.TempDir()
	require.NoError(t, os.Chmod(folder, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "stand-in"), []byte(signedInCopilot), 0o755))
	w := e2e.New(t, e2e.Options{Settings: "sandbox: {toolchains: [" + folder + "]}\n" +
		"profiles: {default: {engine: copilot, limits: {agent_turns: 2}, program: {run: [stand-in], subscription: {credential: seat}}}}"})

	require.Zero(t, w.Type("ghp_made_up_for_this_test", "credentials", "add", "seat").Code)
	assert.Contains(t, w.Errand("doctor").Stdout, "is a classic one")
	issue := w.Label()
	w.AwaitJob(1, job.Failed)
	w.AwaitComment(issue, "is a classic one")

	require.Zero(t, w.Type(token, "credentials", "rotate", "seat").Code)
	issue.Comment(w.Maintainer, "/errand retry")
	log := jobLog(w, w.AwaitJob(2, job.Succeeded).ID)
	assert.Regexp(t, `(?i)redacted.*\|auto\|\n`, log)
	assert.NotContains(t, log, token)
	assert.Empty(t, w.Model.Requests())
	statement, page := proofOf(w)
	assert.Equal(t, []string{"COPILOT_GITHUB_TOKEN (seat)"}, statement.Credentials)
	assert.Equal(t, 1, statement.Model.Turns)
	assert.Contains(t, page, "subscription, not metered), 1 turn, price unknown")

	endless := w.CreateRepo("acme/endless", githubtest.RepoOptions{Private: true, Files: map[string]string{"talkative": "yes"}})
	w.AwaitComment(endless.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody, "errand"), "2 model turns")
}
