package settings

import (
	"errors"
	"strings"
)

// The engines, as the operator's file spells them.
const (
	EngineBuiltin = "builtin"
	EngineClaude  = "claude-code"
	EngineCodex   = "codex"
	EngineCopilot = "copilot"
	EngineACP     = "acp"
)

// Program is an outside agent, which runs wholly in the sandbox.
type Program struct {
	// Run starts it. A native adapter adds its own arguments.
	Run []string
	// Install is the command that installs it, if Errand knows one.
	Install string
	Env     map[string]string
	// State names the folders, from the home folder, in which an ACP agent keeps its conversations.
	State []string
	// Mode is the ACP session mode to select.
	Mode string
	// Agent is a custom agent of Copilot's, such as squad.
	Agent string
	// Subscription is the token with which Copilot uses GitHub's models. The profile then has no gateway.
	Subscription *Credential
	// Model is the model that a subscription uses.
	Model string
}

// CheckSubscription accepts only a fine-grained token, the one kind that can be limited to Copilot's requests.
func CheckSubscription(token string) error {
	const fix = "; make a fine-grained personal access token whose only permission is Copilot Requests"
	switch {
	case strings.HasPrefix(token, "github_pat_"):
		return nil
	case strings.HasPrefix(token, "ghp_"):
		return errors.New("the Copilot token is a classic one" + fix)
	default:
		return errors.New("the Copilot token is not a fine-grained one" + fix)
	}
}
