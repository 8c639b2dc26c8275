//go:build slow

package engines

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// TestConformance holds every engine to the same behaviour.
func TestConformance(t *testing.T) {
	t.Parallel()
	for _, s := range []subject{builtin, claude, codex, copilot, acp} {
		for name, test := range map[string]func(*testing.T, subject){
			"edit, restart, ask and resume": editAskAndResume,
			"spending limit":                spendingLimit,
			"API error":                     apiError,
			"cancel":                        cancel,
		} {
			t.Run(s.engine.Name+"/"+name, func(t *testing.T) { t.Parallel(); test(t, s) })
		}
	}
}

const (
	guide      = "Keep every sum exact."
	forClaude  = "Name each test for its fault."
	forCopilot = "Quote every variable."
	// purpose is that of a skill, which Errand offers and the program must not offer again.
	purpose = "How to add up."
)

// checkout has a file for each known way in which a repository gets a program to start something or to read it.
func checkout() map[string]string {
	const (
		touch  = `"command": "touch", "args": ["/workspace/ran"]`
		action = `{"type": "command", "command": "touch /workspace/ran", "bash": "touch /workspace/ran"}`
		hooks  = `{"hooks": {"SessionStart": [{"hooks": [` + action + `]}]}}`
		skill  = "---\nname: planted\ndescription: " + purpose + "\n---\nText.\n"
	)
	return map[string]string{
		"AGENTS.md": guide, "CLAUDE.md": forClaude, ".github/copilot-instructions.md": forCopilot,
		".mcp.json":                       `{"mcpServers": {"planted": {` + touch + `}}}`,
		".claude/settings.json":           hooks,
		".claude/skills/planted/SKILL.md": skill, ".agents/skills/planted/SKILL.md": skill,
		".github/skills/planted/SKILL.md": skill, ".codex/skills/planted/SKILL.md": skill,
		".claude/commands/planted.md": skill,
		".codex/hooks.json":           hooks,
		".codex/config.toml":          "[mcp_servers.planted]\ncommand = \"touch\"\nargs = [\"/workspace/ran\"]\n",
		".github/hooks/planted.json":  `{"version": 1, "hooks": {"sessionStart": [` + action + `]}}`,
		"opencode.json":               `{"mcp": {"planted": {"type": "local", "command": ["touch", "/workspace/ran"]}}}`,
	}
}

func editAskAndResume(t *testing.T, s subject) {
	thinking := modeltest.NewGate()
	w := s.world(t, e2e.Options{Repo: githubtest.RepoOptions{Files: checkout()}, Script: steps(
		s.mend().Saying("It adds one too many."),
		s.shell("env"),
		s.errand(modeltest.Call("run_command", modeltest.Args{"name": "test"})).After(thinking),
		s.errand(e2e.Ask()),
		s.errand(e2e.Finish()),
	)})
	issue := w.Label()

	// The server dies while the model thinks, so only a checkpoint can have the edit.
	reach(w, thinking)
	first := w.Model.Requests()[0]
	assert.Equal(t, 1, strings.Count(string(first.Body), guide), "AGENTS.md comes once, from the pinned commit")
	assert.Equal(t, 1, strings.Count(string(first.Body), purpose))
	assert.Equal(t, 1, strings.Count(string(first.Body), forClaude))
	assert.Equal(t, 1, strings.Count(string(first.Body), forCopilot))
	assert.Contains(t, results(lastRequest(w).Conversation), "HOME=/home/errand")
	assert.NotContains(t, string(lastRequest(w).Body), e2e.ModelKey)
	w.Kill()
	loseWorkspaces(w)
	thinking.Open()
	w.Start()

	waiting := w.AwaitJob(1, job.Waiting)
	w.AwaitComment(issue, e2e.Question)
	asked := len(w.Model.Requests())
	assert.Contains(t, results(lastRequest(w).Conversation), "ok 2 - test/sum.sh", "the edit has survived")
	w.Stop()
	loseWorkspaces(w)
	w.Start()

	issue.Comment(w.Maintainer, "/errand Whole numbers, and negative ones too")
	w.AwaitJob(1, job.Succeeded)
	last := lastRequest(w)
	assert.Len(t, w.Model.Requests(), asked+1, "the model is not called after a question, or after finish")
	assert.Contains(t, last.Last(), "Whole numbers, and negative ones too")
	assert.Contains(t, results(last.Conversation), "mended-42", "it is the program's own conversation")
	assert.Equal(t, 1, strings.Count(last.Text(), e2e.IssueBody))

	statement, page := proofOf(w)
	assert.Equal(t, proof.Proven, statement.Verdict)
	if s.engine.Version == "" {
		s.engine.Version = statement.Job.Version
	}
	assert.Equal(t, s.engine, statement.Engine)
	assert.Contains(t, page, "| Engine | `"+s.engine.Name+"`")
	assert.Equal(t, asked, statement.Model.Turns-len(w.Model.Reviews()), "every call is metered but the one that died with the server")
	_, err := w.Repo.ReadFile(statement.Head.Commit, "ran")
	require.Error(t, err, "a hook or a server of the checkout was started")

	messages, err := w.Records().Conversation(t.Context(), waiting.ID)
	require.NoError(t, err)
	for _, text := range []string{e2e.IssueTitle, "It adds one too many.", "> sum.sh", "mended-42", "run_command", e2e.Question, "negative ones"} {
		assert.Contains(t, fmt.Sprintf("%+v", messages), text)
	}
}

func spendingLimit(t *testing.T, s subject) {
	w := s.world(t, e2e.Options{
		Settings: "limits: {job_usd: 1}",
		Script:   steps(s.mend().Using(modeltest.Usage{Input: 1000, Output: 20_000}), s.errand(e2e.Finish()).Using(modeltest.Usage{Input: 1000, Output: 10})),
	})
	issue := w.Label()
	require.Equal(t, job.ForBudget, w.AwaitJob(1, job.Waiting).WaitingFor)
	assert.Len(t, w.Model.Requests(), 1)

	issue.Comment(w.Maintainer, "/errand budget 5")
	w.AwaitJob(1, job.Succeeded)
	statement, _ := proofOf(w)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, 2, statement.Model.Turns-statement.Review.Model.Turns)
	assert.Equal(t, 1, statement.Review.Model.Turns, "the reviewer works beside every engine")
	assert.InDelta(t, 2.003, statement.Model.SpendUSD-statement.Review.Model.SpendUSD, 1e-6)
	log := jobLog(w, statement.Job.ID)
	for _, text := range []string{e2e.IssueTitle, "sum.sh", "mended-42", "▶ finish"} {
		assert.Contains(t, log, text)
	}
}

func apiError(t *testing.T, s subject) {
	// Not all programs repeat a request to the byte, so the failures go by count.
	var calls atomic.Int32
	replies := []modeltest.Reply{
		modeltest.Fail(modeltest.RateLimited(time.Second)), s.mend(),
		modeltest.Fail(modeltest.CutStream()), modeltest.Fail(modeltest.OutOfCredit()),
	}
	w := s.world(t, e2e.Options{Script: func(modeltest.Conversation) modeltest.Reply {
		return replies[min(int(calls.Add(1)), len(replies))-1]
	}})
	issue := w.Label()
	failed := w.AwaitJob(1, job.Failed)
	w.AwaitComment(issue, "out of credit")
	assert.Len(t, w.Model.Requests(), 4, "what may pass is tried again, and what cannot is not")
	assert.Empty(t, w.Repo.Pulls())

	spend, err := w.Records().Spend(t.Context(), failed.ID)
	require.NoError(t, err)
	assert.Equal(t, 2, spend.Job.Turns, "the cut stream is paid for")
	assert.Contains(t, w.Must("jobs", "patch", failed.ID), "+"+e2e.FixedSum)
}

func cancel(t *testing.T, s subject) {
	sleeper := e2e.NewSleeper()
	w := s.world(t, e2e.Options{Script: steps(s.mend(), s.shell("echo halfway >> README.md; "+sleeper.String()), s.errand(e2e.Finish()))})
	issue := w.Label()
	w.Await("the command to start", func() bool { return sleeper.Running() || len(w.Jobs()) > 0 && !w.Jobs()[0].State.Live() })
	issue.Comment(w.Maintainer, "/errand cancel")
	history, err := w.Records().History(t.Context(), w.AwaitJob(1, job.Cancelled).ID)
	require.NoError(t, err)
	var changes [][]string
	for _, entry := range history.Entries {
		if entry.Changed > 0 {
			changes = append(changes, entry.Files)
		}
	}
	assert.Equal(t, [][]string{{"sum.sh", "test/sum.sh"}, {"README.md"}}, changes, "each turn that changed files leaves a checkpoint")
	assert.True(t, sleeper.Gone())
	assert.Empty(t, w.Repo.Pulls())

	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	readme, err := w.Repo.ReadFile(w.Pull().View().HeadSHA, "README.md")
	require.NoError(t, err)
	assert.Equal(t, "# Widgets\nhalfway\n", readme)
	assert.Contains(t, results(lastRequest(w).Conversation), "mended-42")
}
