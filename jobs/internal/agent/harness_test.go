package agent_test

import (
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

const key = "provider-key-for-tests"

var (
	providers = []model.Provider{model.Anthropic, model.OpenAI, model.OpenAICompatible}
	finish    = mt.Finish("Fix the sum", "It subtracted.")
	finished  = &agent.Outcome{Finished: &agent.Finished{Title: "Fix the sum", Summary: "It subtracted."}}
	ask       = mt.Ask("Round up or down?", "Up.", "Up", "Down")
	question  = &agent.Outcome{Question: &agent.Question{Text: "Round up or down?", Options: []string{"Up", "Down"}, Assumption: "Up."}}
)

// job is the agent behind a real gateway, with the scripted model and a workspace in memory.
type job struct {
	t         *testing.T
	config    model.Config
	limits    model.Limits
	server    *mt.Server
	ledger    mt.Ledger
	workspace *fakeWorkspace
	brief     agent.Brief
	inputs    []agent.Input
	state     []byte
	saves     []bool
	log       strings.Builder
	failure   *agent.Error
}

func eachProvider(t *testing.T, test func(*testing.T, *job)) {
	for _, provider := range providers {
		t.Run(string(provider), func(t *testing.T) { test(t, newJob(t, provider)) })
	}
}

func newJob(t *testing.T, provider model.Provider) *job {
	j := &job{t: t, server: mt.New(key, nil), workspace: &fakeWorkspace{files: map[string]string{}}}
	server := httptest.NewServer(j.server)
	t.Cleanup(server.Close)
	j.config = model.Config{Provider: provider, Name: "claude-sonnet-5-5", BaseURL: server.URL, APIKey: key}
	j.brief = agent.Brief{Kind: "fix", Procedure: "Reproduce it first.", Shell: true, Repositories: []agent.Repository{
		{Name: "acme/calc", Dir: "/workspace", Branch: "errand/1-sum", Base: "main", Instructions: []agent.Instruction{{Path: "AGENTS.md", Text: "Use tabs."}}},
	}}
	j.say("The sum is wrong.")
	return j
}

func (j *job) script(steps ...mt.Reply) { j.server.Script = mt.Steps(steps...) }

func (j *job) say(text string, images ...agent.Image) {
	j.inputs = append(j.inputs, agent.Input{ID: fmt.Sprint(len(j.inputs) + 1), Text: text, Images: images})
}

func (j *job) try(ctx context.Context) (*agent.Outcome, error) {
	gateway, err := model.New(j.config)
	require.NoError(j.t, err)
	return agent.Engine{Attempts: 5, FirstDelay: time.Millisecond}.Run(ctx, agent.Session{
		State: j.state, Brief: j.brief, Workspace: j.workspace, Log: &j.log, TimeLimit: time.Hour,
		Model:  gateway.For(model.Account{Limits: j.limits, Ledger: &j.ledger}),
		Inputs: func(context.Context) ([]agent.Input, error) { return j.inputs, nil },
		Save: func(_ context.Context, state []byte, files bool) error {
			j.state = state
			j.saves = append(j.saves, files)
			return nil
		},
	})
}

// run expects an outcome, reached with valid requests only.
func (j *job) run() *agent.Outcome {
	j.t.Helper()
	outcome, err := j.try(j.t.Context())
	require.NoError(j.t, err, j.log.String())
	for _, r := range j.server.Requests() {
		require.Empty(j.t, r.Invalid)
	}
	return outcome
}

func (j *job) fails(cause agent.Cause) {
	j.t.Helper()
	_, err := j.try(j.t.Context())
	var failure *agent.Error
	require.ErrorAs(j.t, err, &failure, j.log.String())
	require.Equal(j.t, cause, failure.Cause, j.log.String())
	j.failure = failure
	require.NotEmpty(j.t, failure.Error())
	require.NotEmpty(j.t, failure.Advice())
	require.NotContains(j.t, j.log.String(), j.config.APIKey)
}

func (j *job) last() mt.Request {
	requests := j.server.Requests()
	return requests[len(requests)-1]
}

// result runs one reply in a new conversation, and returns what the model was told about it.
func (j *job) result(reply mt.Reply) string {
	j.t.Helper()
	j.state = nil
	j.script(reply, finish)
	require.Equal(j.t, finished, j.run())
	return j.last().Last()
}

type fakeWorkspace struct {
	files    map[string]string
	commands []string
	shell    func() (agent.Result, error)
	// onRead, if set, is called at the start of each read.
	onRead func(path string)
}

func (b *fakeWorkspace) Shell(_ context.Context, command string, _ time.Duration) (agent.Result, error) {
	b.commands = append(b.commands, command)
	if b.shell != nil {
		return b.shell()
	}
	return agent.Result{Output: "ran " + command}, nil
}

func (b *fakeWorkspace) Run(ctx context.Context, name string, paths []string) (agent.Result, error) {
	return b.Shell(ctx, fmt.Sprint(name, paths), 0)
}

func (b *fakeWorkspace) Read(_ context.Context, path string) ([]byte, error) {
	if b.onRead != nil {
		b.onRead(path)
	}
	content, ok := b.files[path]
	if !ok {
		return nil, &agent.RefusedError{Reason: "no such file: " + path}
	}
	return []byte(content), nil
}

func (b *fakeWorkspace) Write(_ context.Context, path string, content []byte) error {
	b.files[path] = string(content)
	return nil
}

func (b *fakeWorkspace) List(_ context.Context, dir string) ([]string, error) {
	outside := func(path string) bool { return dir != "." && !strings.HasPrefix(path, dir+"/") }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.files)), outside), nil
}

func (b *fakeWorkspace) Remove(_ context.Context, path string) error {
	delete(b.files, path)
	return nil
}
