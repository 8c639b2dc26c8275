package engine_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// The real programs are tested in cmd/errand/e2e/engines. These tests are for what none of them does.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "acp" {
		servePlainAgent()
		return
	}
	sandboxtest.Main(m)
}

type scene struct {
	t       *testing.T
	box     *sandbox.Sandbox
	engine  *engine.Engine
	session agent.Session
	inputs  []agent.Input
	log     lockedLog
}

// lockedLog takes writes from several goroutines, as a job's log does.
type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func newScene(t *testing.T, name string, program settings.Program) *scene {
	s := &scene{t: t, box: sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})}
	if program.Run == nil {
		program.Run = []string{s.box.GuestPath(), "acp"}
	}
	gateway, err := model.New(model.Config{Provider: model.Anthropic, Name: "unused", BaseURL: "http://127.0.0.1:1", APIKey: "unused"})
	require.NoError(t, err)
	s.engine = &engine.Engine{Name: name, Program: program, Sandbox: s.box}
	s.session = agent.Session{
		Brief: agent.Brief{Shell: true}, Model: gateway.For(model.Account{}), Log: &s.log,
		Inputs: func(context.Context) ([]agent.Input, error) { return s.inputs, nil },
		Save:   func(_ context.Context, state []byte, _ bool) error { s.session.State = state; return nil },
	}
	return s
}

func (s *scene) say(text string) (*agent.Outcome, error) {
	s.inputs = append(s.inputs, agent.Input{ID: fmt.Sprint(len(s.inputs)), Text: text})
	return s.engine.Run(s.t.Context(), s.session)
}

func TestThePlainestACPAgent(t *testing.T) {
	t.Parallel()
	s := newScene(t, settings.EngineACP, settings.Program{Mode: "bold", State: []string{"kept"}})
	s.session.Tools = []agent.Tool{agent.NewTool("sql_query", "Query.", func(context.Context, struct{}) (agent.Reply, error) {
		return agent.Reply{Text: "a private row", Public: "1 row"}, nil
	})}
	outcome, err := s.say(`The request. CALL sql_query {}; ask_human {"question": "Which?", "assumption": "Both."}; finish {"title": "a", "summary": "b"}`)
	require.NoError(t, err, s.log.String())
	require.Equal(t, &agent.Outcome{Question: &agent.Question{Text: "Which?", Assumption: "Both."}}, outcome, "the first call that stops it counts")

	sandboxtest.Shell(t, s.box, "rm prompt")
	again, err := s.engine.Run(t.Context(), s.session)
	require.NoError(t, err)
	assert.Equal(t, outcome, again)
	sandboxtest.Shell(t, s.box, "test ! -e prompt")

	outcome, err = s.say(`The answer. CALL finish {"title": "Done", "summary": "It is."}`)
	require.NoError(t, err, s.log.String())
	assert.Equal(t, &agent.Outcome{Finished: &agent.Finished{Title: "Done", Summary: "It is."}}, outcome)
	assert.Regexp(t, `(?s)You are Errand.*The request\..*You called ask_human.*Which\?.*The answer\.`, sandboxtest.Shell(t, s.box, "cat prompt"))

	messages, err := engine.Transcript(s.session.State, strings.ToUpper)
	require.NoError(t, err)
	for _, shown := range []string{fmt.Sprint(messages), strings.ToUpper(s.log.String())} {
		assert.Contains(t, shown, "MODE BOLD, PERMISSION YES")
		assert.Contains(t, shown, "1 ROW")
		assert.NotContains(t, shown, "PRIVATE ROW")
	}
	taken, err := engine.TakenInputs(s.session.State)
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "1"}, taken)

	handed, err := engine.HandOver(s.session, settings.EngineBuiltin)
	require.NoError(t, err)
	inputs, err := handed.Inputs(t.Context())
	require.NoError(t, err)
	assert.Nil(t, handed.State)
	assert.Contains(t, inputs[0].Text, "The answer.")
}

func TestAnAgentThatNeverFinishesIsGivenUp(t *testing.T) {
	t.Parallel()
	s := newScene(t, settings.EngineACP, settings.Program{})
	_, err := s.say("Say nothing.")
	assert.Equal(t, &agent.Error{Cause: agent.CauseConfused}, err)
	assert.Equal(t, 3, strings.Count(s.log.String(), "permission yes"))
}

func TestAProgramThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	const script = `if [ "$1" = --version ]; then echo 1.2.3; else echo "no such flag" >&2; exit 2; fi`
	for _, name := range []string{settings.EngineClaude, settings.EngineCodex, settings.EngineCopilot, settings.EngineACP} {
		_, err := newScene(t, name, settings.Program{Run: []string{"sh", "-c", script, "sh"}}).say("Work.")
		var failed *engine.Error
		require.ErrorAs(t, err, &failed, name)
		assert.Contains(t, failed.What, "exit code 2", name)
		assert.Equal(t, "no such flag", failed.Output, name)
	}
}

func TestWhatIsRefusedBeforeAProgramStarts(t *testing.T) {
	t.Parallel()
	s := newScene(t, settings.EngineCodex, settings.Program{Run: []string{"touch", "ran"}})
	s.session.Brief.Shell = false
	_, err := s.say("Work.")
	require.ErrorContains(t, err, "cannot be kept from running commands")

	s.session.Brief.Shell = true
	s.session.State = []byte(`{"engine": "codex", "version": 2}`)
	_, err = s.say("Work.")
	assert.Equal(t, &agent.Error{Cause: agent.CauseBadState}, err)
	sandboxtest.Shell(t, s.box, "test ! -e ran")
}

func TestThePortOpensOnlyToThePlaceholder(t *testing.T) {
	t.Parallel()
	const script = `[ "$1" = --version ] && exec echo 1.0
for key in wrong "$ERRAND_GATEWAY_KEY"; do
	exec 3<>"/dev/tcp/127.0.0.1/${ERRAND_GATEWAY_URL##*:}"
	printf 'GET /v1/files HTTP/1.0\r\nX-Api-Key: %s\r\n\r\n' "$key" >&3
	head -n 1 <&3 >&2
done
exit 1`
	_, err := newScene(t, settings.EngineClaude, settings.Program{Run: []string{"bash", "-c", script, "bash"}}).say("Work.")
	var failed *engine.Error
	require.ErrorAs(t, err, &failed)
	assert.Regexp(t, `(?s)401.*404`, failed.Output)
}
