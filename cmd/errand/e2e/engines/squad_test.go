//go:build slow

package engines

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
)

// squadFiles returns what `squad init` writes. It runs in a sandbox, as the agent programs do.
func squadFiles(t *testing.T, toolchains ...string) map[string]string {
	backend, err := bwrap.New(bwrap.Config{Dir: t.TempDir(), Guest: e2e.Binary, Toolchains: toolchains})
	require.NoError(t, err)
	box, err := sandbox.Open(t.Context(), backend, sandbox.Spec{Workspace: "squad"})
	require.NoError(t, err)
	defer box.Close()
	var output strings.Builder
	result, err := box.Run(t.Context(), sandbox.Command{Args: []string{"sh", "-ec", "git init -q; squad init; rm -rf .git"}, Stdout: &output, Stderr: &output})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, output.String())

	found, err := box.Walk(t.Context(), ".")
	require.NoError(t, err)
	files := map[string]string{}
	for _, file := range found {
		if file.Mode.IsRegular() {
			content, err := box.ReadFile(t.Context(), file.Path, 1<<20)
			require.NoError(t, err)
			files[file.Path] = string(content)
		}
	}
	return files
}

func TestSquadGoesThroughAllFourGatesToAProof(t *testing.T) {
	t.Parallel()
	const assignment = "You are the team's backend developer. Mend the sum."
	// A member that is to use another model gets the profile's, so only a call of the agent's own can name one.
	const callHaiku = `node -e 'fetch(process.env.ERRAND_GATEWAY_URL + "/v1/messages", {method: "POST", ` +
		`headers: {"x-api-key": process.env.ERRAND_GATEWAY_KEY}, body: JSON.stringify({model: "claude-haiku-4.5"})}).then(r => r.text()).then(console.log)'`
	delegate := func(model string) modeltest.Reply {
		return modeltest.Call("task", modeltest.Args{
			"agent_type": "general-purpose", "name": "backend", "description": "Mend", "prompt": assignment, "mode": "sync", "model": model,
		})
	}
	member := steps(copilot.mend().And(copilot.shell("env")), modeltest.Say("The sum is mended."))
	coordinator := steps(
		modeltest.Call("squad_state-squad_state_health", nil),
		delegate("claude-haiku-4.5"), copilot.shell(callHaiku), copilot.errand(e2e.Finish()),
	)
	toolchains := []string{tools(t, "squad-node"), tools(t, "squad")}
	w := copilot.world(t, e2e.Options{
		Repo:     githubtest.RepoOptions{Files: squadFiles(t, toolchains...)},
		Settings: copilot.settings(t, "agent: squad", toolchains...),
		Script: func(c modeltest.Conversation) modeltest.Reply {
			if strings.Contains(c.Messages[0].Text, assignment) {
				return member(c)
			}
			return coordinator(c)
		},
	})
	w.Label()
	done := w.AwaitJob(1, job.Succeeded)

	requests := w.Model.Requests()
	assert.Contains(t, requests[0].System, "Squad (Coordinator)")
	assert.True(t, requests[0].Offers("squad_state-squad_state_health"), "Squad's state server is connected")
	for _, request := range requests {
		assert.Equal(t, "claude-sonnet-5-5", request.Model)
		assert.Equal(t, e2e.ModelKey, request.Header.Get("X-Api-Key"), "the gateway adds the key")
		assert.NotContains(t, string(request.Body), e2e.ModelKey)
	}
	assert.Contains(t, results(lastRequest(w).Conversation), "only the model claude-sonnet-5-5 may be used")
	assert.Contains(t, results(lastRequest(w).Conversation), "The sum is mended.")
	assert.Contains(t, jobLog(w, done.ID), `Refused a call to the model "claude-haiku-4.5"`)

	statement, page := proofOf(w)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, proof.Engine{Name: "copilot", Version: "1.0.102", Agent: "squad"}, statement.Engine)
	assert.Contains(t, page, "as the agent `squad`")
	assert.Len(t, requests, statement.Model.Turns-statement.Review.Model.Turns)
	assert.Empty(t, statement.Credentials)
	assert.Empty(t, statement.Egress)
	require.Len(t, statement.Gates, 4)
	for i, outcome := range []string{"created its workspaces", "deleted", "verified in", "the agent ran"} {
		assert.True(t, statement.Gates[i].On, statement.Gates[i].Name)
		assert.True(t, strings.HasPrefix(statement.Gates[i].Outcome, outcome), statement.Gates[i].Outcome)
	}
}
