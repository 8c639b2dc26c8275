//go:build slow

package engines

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// subject is an engine under test, and the way in which a model calls its tools.
type subject struct {
	// isKilledInACall excuses one refusal. Claude Code may then rebuild its history otherwise at each resume, and asks
	// again without its reasoning.
	isKilledInACall bool

	engine proof.Engine
	// program is in .tools/agents/bin. The rest of the profile follows it in YAML's flow style.
	program, profile string
	shell            func(command string) modeltest.Reply
	// errand turns a call of one of Errand's tools into the engine's form.
	errand func(modeltest.Reply) modeltest.Reply
}

const (
	anthropic = "model: {prices: {input: 1, output: 100}}"
	openAI    = "model: {provider: openai, name: %s, base_url: MODEL_URL, api_key_env: E2E_MODEL_KEY, prices: {input: 1, output: 100}}"

	// openCode is the profile that docs/engines.md gives.
	openCode = `
      state: [.local/share/opencode]
      env:
        OPENCODE_DISABLE_PROJECT_CONFIG: "1"
        OPENCODE_DISABLE_CLAUDE_CODE: "1"
        OPENCODE_DISABLE_EXTERNAL_SKILLS: "1"
        OPENCODE_DISABLE_MODELS_FETCH: "1"
        OPENCODE_DISABLE_AUTOUPDATE: "1"
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
        OPENCODE_CONFIG_CONTENT: >-
          {"model": "anthropic/${ERRAND_MODEL}", "snapshot": false, "agent": {"title": {"disable": true}},
          "provider": {"anthropic": {"models": {"${ERRAND_MODEL}": {}}, "options": {"baseURL": "${ERRAND_GATEWAY_URL}/v1"}}}}`
)

var (
	builtin = subject{engine: proof.Engine{Name: "builtin"}, profile: anthropic, shell: modeltest.Bash, errand: prefixed("")}
	claude  = subject{
		engine: proof.Engine{Name: "claude-code", Version: "2.1.358"}, program: "claude", profile: anthropic,
		shell: shellTool("Bash"), errand: prefixed("mcp__errand__"),
	}
	// With its present models, Codex has one tool, which takes JavaScript that calls the others.
	codex = subject{
		engine: proof.Engine{Name: "codex", Version: "0.177.3"}, program: "codex", profile: fmt.Sprintf(openAI, "gpt-6.2-sol"),
		shell: func(command string) modeltest.Reply {
			return inJavaScript("", modeltest.Call("exec_command", modeltest.Args{"cmd": command, "yield_time_ms": 30_000}))
		},
		errand: func(r modeltest.Reply) modeltest.Reply { return inJavaScript("mcp__errand__", r) },
	}
	copilot = subject{
		engine: proof.Engine{Name: "copilot", Version: "1.0.102"}, program: "copilot", profile: anthropic,
		shell: shellTool("bash"), errand: prefixed("errand-"),
	}
	acp = subject{
		engine: proof.Engine{Name: "acp", Program: "OpenCode", Version: "1.19.5"}, program: "opencode", profile: anthropic,
		shell: shellTool("bash"), errand: prefixed("errand_"),
	}
)

func shellTool(name string) func(string) modeltest.Reply {
	return func(command string) modeltest.Reply {
		return modeltest.Call(name, modeltest.Args{"command": command, "description": "Run it"})
	}
}

func prefixed(prefix string) func(modeltest.Reply) modeltest.Reply {
	return func(r modeltest.Reply) modeltest.Reply {
		r.Calls = []modeltest.ToolCall{{Name: prefix + r.Calls[0].Name, Args: r.Calls[0].Args}}
		return r
	}
}

func inJavaScript(prefix string, r modeltest.Reply) modeltest.Reply {
	const patient = "// @exec: {\"yield_time_ms\": 120000}\n"
	r.Calls = []modeltest.ToolCall{{Name: "exec", Args: fmt.Sprintf("%stext(await tools.%s%s(%s))", patient, prefix, r.Calls[0].Name, r.Calls[0].Args)}}
	return r
}

// mend fixes the sample and adds a test, with the engine's own shell.
func (s subject) mend() modeltest.Reply {
	return s.shell(fmt.Sprintf("printf %%s '%s' > sum.sh; printf %%s '%s' > test/sum.sh; echo mended-$((6 * 7))", e2e.FixedSum, e2e.SumTest))
}

// tools returns a folder of .tools, which .ci/tools/agents.sh fills.
func tools(t *testing.T, name string) string {
	folder, err := filepath.Abs("../../../../.tools/" + name)
	require.NoError(t, err)
	folder, err = filepath.EvalSymlinks(folder)
	require.NoError(t, err, "run .ci/tools/agents.sh")
	return folder
}

// settings make the subject the default engine. Its program is named by its whole path, so no other copy can run.
func (s subject) settings(t *testing.T, program string, toolchains ...string) string {
	agents := tools(t, "agents")
	text := fmt.Sprintf("sandbox: {toolchains: [%s]}\nprofiles:\n  default:\n    engine: %s\n    %s\n",
		strings.Join(append(toolchains, agents), ", "), s.engine.Name, s.profile)
	switch path := filepath.Join(agents, "bin", s.program); s.engine.Name {
	case "builtin":
		return text
	case "acp":
		return text + "    program:\n      run: [" + path + ", acp, --pure]" + openCode + "\n"
	default:
		return text + "    program: {run: [" + path + "], " + program + "}\n"
	}
}

// world starts a server with further top-level settings.
func (s subject) world(t *testing.T, options e2e.Options) *e2e.World {
	if !strings.Contains(options.Settings, "profiles:") {
		options.Settings = s.settings(t, "") + options.Settings
	}
	settings := options.Settings
	options.Stopped = true
	options.Settings = ""
	w := e2e.New(t, options)
	w.Configure(strings.ReplaceAll(settings, "MODEL_URL", w.ModelURL()))
	t.Cleanup(func() {
		for _, request := range w.Model.Requests() {
			if s.isKilledInACall && strings.Contains(request.Invalid, "bound to a different conversation") {
				continue
			}
			require.Empty(t, request.Invalid, "a provider would have refused a request")
		}
	})
	w.Start()
	return w
}

// steps is [modeltest.Steps] for programs, which add turns of their own to a conversation that was interrupted.
func steps(replies ...modeltest.Reply) modeltest.Script {
	return func(c modeltest.Conversation) modeltest.Reply {
		c.Messages = slices.DeleteFunc(slices.Clone(c.Messages), func(m modeltest.Message) bool { return len(m.Calls) == 0 })
		return modeltest.Steps(replies...)(c)
	}
}

// loseWorkspaces leaves a stopped server as another machine would find it.
func loseWorkspaces(w *e2e.World) {
	workspaces := filepath.Join(w.DataDir, "workspaces")
	entries, err := os.ReadDir(workspaces)
	require.NoError(w.T, err)
	require.NotEmpty(w.T, entries)
	// The processes of a server that was killed take a moment to go.
	w.Await("the workspaces to go", func() bool { return os.RemoveAll(workspaces) == nil })
}

func lastRequest(w *e2e.World) modeltest.Request {
	requests := w.Model.Requests()
	require.NotEmpty(w.T, requests)
	return requests[len(requests)-1]
}

// results is what tools have returned, in a conversation that the program has kept itself.
func results(c modeltest.Conversation) string {
	c.Messages = slices.DeleteFunc(slices.Clone(c.Messages), func(m modeltest.Message) bool { return m.Role != modeltest.Tool })
	return c.Text()
}

func jobLog(w *e2e.World, id string) string {
	var log strings.Builder
	require.NoError(w.T, w.Records().CopyLog(w.T.Context(), id, false, &log))
	return log.String()
}

func proofOf(w *e2e.World) (*proof.Statement, string) {
	statement, dir := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	page, err := os.ReadFile(filepath.Join(dir, "proof.md"))
	require.NoError(w.T, err)
	return statement, string(page)
}

func reach(w *e2e.World, gate *modeltest.Gate) {
	w.Await("the model to be asked", func() bool {
		select {
		case <-gate.Reached():
			return true
		default:
			all := w.Jobs()
			require.True(w.T, len(all) == 0 || all[0].State.Live(), "the job has ended")
			return false
		}
	})
}
