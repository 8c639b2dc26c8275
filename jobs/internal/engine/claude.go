package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/sandbox"
)

var claude = adapter{
	run: runClaude, folders: []string{".errand/engine/projects"}, toolPrefix: "mcp__errand__", takesSystem: true, takesNoShell: true,
}

// claudeLeftOut are tools that need the web or a person, outlive the launch, or move the work out of the checkout.
const claudeLeftOut = "WebSearch,WebFetch,AskUserQuestion,EnterPlanMode,ExitPlanMode,EnterWorktree,ExitWorktree," +
	"CronCreate,CronDelete,CronList,ScheduleWakeup"

// claudeInlineBytes is the most of a tool's result that Claude Code shows the model, unless the tool says otherwise.
const claudeInlineBytes = 50_000

func runClaude(ctx context.Context, l *launch) error {
	const systemFile, toolsFile = home + "/system.md", home + "/mcp.json"
	if err := l.Sandbox.WriteFile(ctx, systemFile, []byte(l.system)); err != nil {
		return err
	}
	if err := l.writeJSON(ctx, toolsFile, l.mcpConfig()); err != nil {
		return err
	}
	args := []string{
		"--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose", "--dangerously-skip-permissions",
		"--model=" + l.modelName(), "--append-system-prompt-file=" + systemFile, "--disallowedTools=" + claudeLeftOut,
		// No settings, hooks, skills or MCP servers from the checkout.
		"--setting-sources=", "--disable-slash-commands", "--strict-mcp-config", "--mcp-config=" + toolsFile,
	}
	if !l.session.Brief.Shell {
		args = append(args, "--tools=") // Errand's file tools keep to the repository's files, and its own do not
	}
	if l.resumed {
		args = append(args, "--resume="+l.state.Session)
	} else {
		args = append(args, "--session-id="+l.chooseSessionID())
	}
	prompt, err := json.Marshal(claudePrompt(l.prompt))
	if err != nil {
		return err
	}
	return l.start(ctx, sandbox.Command{
		Args: args, Env: l.claudeEnv(), Stdin: bytes.NewReader(append(prompt, '\n')), Stdout: &lines{each: l.claudeEvent},
	})
}

func (l *launch) claudeEnv() []string {
	env := []string{
		"CLAUDE_CONFIG_DIR=" + home, "ANTHROPIC_BASE_URL=" + l.url, "ANTHROPIC_API_KEY=" + l.key, "IS_SANDBOX=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		"ENABLE_TOOL_SEARCH=false",
		fmt.Sprint("MCP_TOOL_TIMEOUT=", l.toolTime().Milliseconds()), fmt.Sprint("BASH_MAX_TIMEOUT_MS=", l.CommandTime.Milliseconds()),
	}
	for _, use := range []string{"HAIKU", "SONNET", "OPUS", "FABLE"} {
		env = append(env, "ANTHROPIC_DEFAULT_"+use+"_MODEL="+l.modelName())
	}
	if l.Bedrock {
		env = append(env, "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1")
	}
	if l.session.MaxOutputTokens > 0 {
		env = append(env, fmt.Sprint("CLAUDE_CODE_MAX_OUTPUT_TOKENS=", l.session.MaxOutputTokens))
	}
	return append(env, "CLAUDE_CODE_SUBAGENT_MODEL="+l.modelName())
}

// claudeLine is a line of Claude Code's input or output.
type claudeLine struct {
	Type    string `json:"type"`
	Message struct {
		Role    string        `json:"role"`
		Content []claudeBlock `json:"content"`
	} `json:"message"`
	IsError bool     `json:"is_error,omitempty"`
	Result  string   `json:"result,omitempty"`
	Errors  []string `json:"errors,omitempty"`
}

type claudeBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Source    *claudeImage    `json:"source,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

type claudeImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func claudePrompt(prompt message) claudeLine {
	line := claudeLine{Type: "user"}
	line.Message.Role = "user"
	line.Message.Content = []claudeBlock{{Type: "text", Text: prompt.Text}}
	for _, image := range prompt.Images {
		line.Message.Content = append(line.Message.Content, claudeBlock{Type: "image", Source: &claudeImage{"base64", image.MediaType, image.Data}})
	}
	return line
}

func (l *launch) claudeEvent(text []byte) {
	var line claudeLine
	_ = json.Unmarshal(text, &line) // a field of another shape is skipped, and the rest is still read
	if line.Type == "result" && line.IsError {
		l.reportFailure(strings.Join(append(line.Errors, line.Result), "\n"))
	}
	for _, block := range line.Message.Content {
		switch {
		case block.Type == "text" && line.Type == "assistant":
			l.journal.said(block.Text)
		case block.Type == "tool_use" && !l.isErrandTool(block.Name):
			l.journal.called(block.ID, block.Name, string(block.Input))
		case block.Type == "tool_result":
			l.journal.returned(block.ToolUseID, block.resultText(), block.IsError)
		}
	}
}

// resultText reads a result's content, which is a string or a list of blocks.
func (b claudeBlock) resultText() string {
	var text string
	if json.Unmarshal(b.Content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	_ = json.Unmarshal(b.Content, &blocks) // as in claudeEvent
	for _, block := range blocks {
		text += block.Text + "\n"
	}
	return text
}
