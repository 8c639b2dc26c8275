package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox"
)

var copilot = adapter{run: runCopilot, folders: []string{".errand/engine/session-state"}, toolPrefix: "errand-"}

// copilotInlineBytes is the most of a tool's result that Copilot shows the model, unless it is told otherwise.
const copilotInlineBytes = 20 << 10

// copilotCache keeps the 235 MB that Copilot unpacks out of the workspace.
const copilotCache = "COPILOT_PKG_CACHE_HOME=/var/tmp/errand-copilot"

func runCopilot(ctx context.Context, l *launch) error {
	const toolsFile = home + "/errand-mcp.json"
	servers := l.mcpConfig()
	// With the folder not trusted, the checkout's hooks and MCP servers are left alone. COPILOT_ALLOW_ALL would trust it.
	args := []string{
		"--output-format=json", "--allow-all", "--no-ask-user", "--no-auto-update", "--no-custom-instructions",
		"--disable-builtin-mcps", "--no-remote-export", "--excluded-tools=skill", "--session-id=" + l.chooseSessionID(),
		"--additional-mcp-config=@" + toolsFile,
	}
	if name := l.Program.Agent; name != "" {
		if err := l.addCopilotAgent(ctx, name, servers); err != nil {
			return err
		}
		args = append(args, "--agent="+name)
	}
	if l.Subscription != nil {
		args = append(args, "--secret-env-vars="+TokenVariable, "--disable-client-telemetry")
	} else if err := l.writeJSON(ctx, home+"/providers.json", l.copilotGateway()); err != nil {
		return err
	}
	if err := l.writeJSON(ctx, toolsFile, servers); err != nil {
		return err
	}
	images, err := l.imageFlags(ctx, "--attachment")
	if err != nil {
		return err
	}
	events := &lines{each: func(line []byte) { l.copilotEvent(ctx, line) }}
	return l.start(ctx, sandbox.Command{Args: append(args, images...), Env: l.copilotEnv(), Stdin: strings.NewReader(l.prompt.Text), Stdout: events})
}

// addCopilotAgent installs the pinned definition as the user's own, which wins over the checkout's.
func (l *launch) addCopilotAgent(ctx context.Context, name string, servers mcpConfig) error {
	if err := l.Sandbox.WriteFile(ctx, home+"/agents/"+name+".agent.md", l.AgentFile); err != nil || name != "squad" {
		return err
	}
	// The checkout's .mcp.json would download Squad's state server. An installed one is used instead.
	program, err := l.Sandbox.LookPath(ctx, "squad")
	if sandbox.IsCode(err, sandbox.CodeNoProgram) {
		l.journal.logf("The program squad is not in the sandbox, so Squad works without its state server.")
		return nil
	}
	servers.Servers["squad_state"] = mcpServer{Type: "local", Command: program, Args: []string{"state-mcp"}}
	return err
}

func (l *launch) copilotEnv() []string {
	env := []string{"COPILOT_HOME=" + home, copilotCache, "COPILOT_ALLOW_ALL="}
	if l.PrivateBytes > copilotInlineBytes {
		env = append(env, fmt.Sprint("COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES=", l.PrivateBytes))
	}
	if l.Subscription != nil {
		return append(env, "COPILOT_MODEL="+l.modelName(), TokenVariable+"="+l.Subscription.Token)
	}
	return append(env, "COPILOT_MODEL="+serverName+"/"+l.modelName(), "COPILOT_OFFLINE=true")
}

// copilotProviders is providers.json. Variables can name a provider too, but Copilot then takes its model to be blind,
// and drops the images that tools return without a word.
type copilotProviders struct {
	Providers []copilotProvider `json:"providers"`
	Models    []copilotModel    `json:"models"`
}

type copilotProvider struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	WireAPI string `json:"wireApi"`
	BaseURL string `json:"baseUrl"`
	APIKey  string `json:"apiKey"`
}

type copilotModel struct {
	ID              string          `json:"id"`
	Provider        string          `json:"provider"`
	MaxOutputTokens int64           `json:"maxOutputTokens,omitempty"`
	Capabilities    json.RawMessage `json:"capabilities"`
}

const copilotVision = `{"supports": {"vision": true}, "limits": {"vision": {
	"supported_media_types": ["image/png", "image/jpeg", "image/gif", "image/webp"], "max_prompt_images": 20, "max_prompt_image_size": %d}}}`

func (l *launch) copilotGateway() copilotProviders {
	gateway := copilotProvider{Name: serverName, Type: "openai", WireAPI: "completions", BaseURL: l.url + "/v1", APIKey: l.key}
	switch l.session.Model.Provider() {
	case model.Anthropic:
		gateway.Type = "anthropic"
		gateway.BaseURL = l.url
	case model.OpenAI:
		gateway.WireAPI = "responses"
	default:
	}
	return copilotProviders{[]copilotProvider{gateway}, []copilotModel{{
		ID: l.modelName(), Provider: serverName, MaxOutputTokens: l.session.MaxOutputTokens,
		Capabilities: fmt.Appendf(nil, copilotVision, agent.MaxImageBytes),
	}}}
}

func (l *launch) copilotEvent(ctx context.Context, line []byte) {
	var event struct {
		Type string
		Data struct {
			Content, Message, ToolCallID, ToolName string
			Arguments                              json.RawMessage
			Success                                bool
			Result                                 struct{ Content string }
			Error                                  struct{ Message string }
		}
	}
	_ = json.Unmarshal(line, &event) // a field of another shape is skipped, and the rest is still read
	switch data := event.Data; event.Type {
	case "assistant.turn_start":
		// With a subscription, this event is all that Errand sees of a call to the model.
		if l.Subscription != nil && l.beforeTurn(ctx) {
			if err := l.Subscription.CountTurn(ctx); err != nil {
				l.stop(err)
			}
		}
	case "assistant.message":
		l.heard()
		l.journal.said(data.Content)
	case "tool.execution_start":
		if !l.isErrandTool(data.ToolName) {
			l.journal.called(data.ToolCallID, data.ToolName, string(data.Arguments))
		}
	case "tool.execution_complete":
		l.journal.returned(data.ToolCallID, data.Result.Content+data.Error.Message, !data.Success)
	case "session.error":
		l.reportFailure(data.Message)
	}
}
