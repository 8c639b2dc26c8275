package agent_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

// TestLiveModel spends real money, up to about a dollar. docs/agent.md says how to run it.
func TestLiveModel(t *testing.T) {
	provider, name, _ := strings.Cut(os.Getenv("ERRAND_LIVE_MODEL_TEST"), "/")
	if provider == "" {
		t.Skip("set ERRAND_LIVE_MODEL_TEST to PROVIDER/MODEL to run against a real model")
	}
	gateway, err := model.New(model.Config{
		Provider: model.Provider(provider), Name: name,
		APIKey: os.Getenv("ERRAND_LIVE_MODEL_KEY"), BaseURL: os.Getenv("ERRAND_LIVE_MODEL_URL"),
	})
	require.NoError(t, err)
	ledger := &mt.Ledger{}
	files := map[string]string{"greeting.txt": "Helo, world\n"}
	inputs := []agent.Input{{ID: "1", Text: "Fix the spelling in greeting.txt. There are no tests, and none is wanted."}}
	session := agent.Session{
		Brief:     agent.Brief{Repositories: []agent.Repository{{Name: "acme/greeting", Dir: "/workspace"}}},
		Workspace: &fakeWorkspace{files: files},
		Model:     gateway.For(model.Account{Limits: model.Limits{Job: model.USD(1), JobTurns: 20}, Ledger: ledger}),
		Inputs:    func(context.Context) ([]agent.Input, error) { return inputs, nil },
		Log:       t.Output(),
	}
	session.Save = func(_ context.Context, state []byte, _ bool) error {
		session.State = state
		return nil
	}
	run := func(want string) {
		outcome, err := agent.Engine{}.Run(t.Context(), session)
		require.NoError(t, err)
		require.NotNil(t, outcome.Finished)
		assert.Equal(t, want, strings.TrimSpace(files["greeting.txt"]))
	}
	run("Hello, world")
	inputs = append(inputs, agent.Input{ID: "2", Text: "Now end the greeting with an exclamation mark."})
	run("Hello, world!")
	for _, call := range ledger.Calls() {
		assert.False(t, call.Estimated, "the provider's own token count was read")
	}
}
