package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/errand-bot/errand/sandbox"
)

var codex = adapter{run: runCodex, folders: []string{".errand/engine/sessions"}, toolPrefix: "mcp__errand__", takesSystem: true}

// codexSettings come first in config.toml. The checkout's own settings are read only for a project that is trusted.
const codexSettings = `model_provider = "errand"
web_search = "disabled"
project_doc_max_bytes = 0
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
skills.include_instructions = false
features = {plugins = false, apps = false, hooks = false, image_generation = false}
model_providers.errand = {name = "Errand", base_url = %[1]q, env_key = %[2]q, wire_api = "responses"}
mcp_servers.errand = {url = %[3]q, bearer_token_env_var = %[2]q, required = true, tool_timeout_sec = %[4]d}
`

func runCodex(ctx context.Context, l *launch) error {
	settings := fmt.Appendf(nil, codexSettings, l.url+"/v1", keyVariable, l.url+toolsPath, int64(l.toolTime().Seconds()))
	texts, err := toml.Marshal(map[string]string{"model": l.modelName(), "developer_instructions": l.system})
	if err != nil {
		return err
	}
	if err := l.Sandbox.WriteFile(ctx, home+"/config.toml", append(settings, texts...)); err != nil {
		return err
	}
	images, err := l.imageFlags(ctx, "--image")
	if err != nil {
		return err
	}
	args := []string{"exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check", "--ignore-rules"}
	if l.resumed {
		args = append(args, "resume", l.state.Session)
	}
	return l.start(ctx, sandbox.Command{
		Args: append(append(args, images...), "--", "-"), Env: []string{"CODEX_HOME=" + home}, Stdin: strings.NewReader(l.prompt.Text),
		Stdout: &lines{each: l.codexEvent},
	})
}

func (l *launch) codexEvent(line []byte) {
	var event struct {
		Type     string
		ThreadID string `json:"thread_id"`
		Error    struct{ Message string }
		Item     struct {
			ID, Type, Text, Command, Status string
			Output                          string `json:"aggregated_output"`
			Changes                         []struct{ Path, Kind string }
		}
	}
	_ = json.Unmarshal(line, &event) // a field of another shape is skipped, and the rest is still read
	switch item := event.Item; event.Type + " " + item.Type {
	case "thread.started ":
		l.sessionID.Store(&event.ThreadID)
	case "turn.failed ":
		l.reportFailure(event.Error.Message)
	case "item.completed agent_message":
		l.journal.said(item.Text)
	case "item.started command_execution":
		l.journal.called(item.ID, "shell", item.Command)
	case "item.completed command_execution":
		l.journal.returned(item.ID, item.Output, item.Status != "completed")
	case "item.completed file_change":
		var changes []string
		for _, change := range item.Changes {
			changes = append(changes, change.Kind+" "+change.Path)
		}
		l.journal.called(item.ID, "apply_patch", strings.Join(changes, "\n"))
		l.journal.returned(item.ID, item.Status, item.Status != "completed")
	}
}
