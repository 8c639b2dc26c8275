package engine

import (
	"context"
	"encoding/json"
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
`

// codexConfig is the rest of config.toml.
type codexConfig struct {
	Model        string                   `toml:"model"`
	Instructions string                   `toml:"developer_instructions"`
	Providers    map[string]codexProvider `toml:"model_providers"`
	Servers      map[string]codexServer   `toml:"mcp_servers"`
}

type codexProvider struct {
	Name    string `toml:"name"`
	BaseURL string `toml:"base_url"`
	EnvKey  string `toml:"env_key"`
	WireAPI string `toml:"wire_api"`
}

type codexServer struct {
	URL      string `toml:"url"`
	EnvKey   string `toml:"bearer_token_env_var"`
	Required bool   `toml:"required"`
	Timeout  int64  `toml:"tool_timeout_sec"`
}

func runCodex(ctx context.Context, l *launch) error {
	config, err := toml.Marshal(codexConfig{
		Model: l.modelName(), Instructions: l.system,
		Providers: map[string]codexProvider{"errand": {"Errand", l.url + "/v1", keyVariable, "responses"}},
		Servers:   map[string]codexServer{serverName: {l.url + toolsPath, keyVariable, true, int64(l.toolTime().Seconds())}},
	})
	if err != nil {
		return err
	}
	if err := l.Sandbox.WriteFile(ctx, home+"/config.toml", append([]byte(codexSettings), config...)); err != nil {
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
	command := sandbox.Command{
		Args: append(append(args, images...), "--", "-"), Env: []string{"CODEX_HOME=" + home}, Stdin: strings.NewReader(l.prompt.Text),
	}
	return l.startWithEvents(ctx, command, l.codexEvent)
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
		l.setSessionID(event.ThreadID)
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
