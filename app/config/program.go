package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/jobs/yamlfile"
)

// nativePrograms have an adapter of their own. Each package is the release that the adapter is tested with.
var nativePrograms = map[string]struct{ command, npmPackage string }{
	settings.EngineClaude:  {"claude", "@anthropic-ai/claude-code@2.1.358"},
	settings.EngineCodex:   {"codex", "@openai/codex@0.177.3"},
	settings.EngineCopilot: {"copilot", "@github/copilot@1.0.102"},
}

// Program says how an outside engine's program is run in the sandbox.
type Program struct {
	// Run starts the program. A native adapter adds its own arguments.
	Run []string          `yaml:"run,omitempty"`
	Env map[string]string `yaml:"env,omitempty"`
	// State names the folders, from the home folder, in which an ACP agent keeps its conversations.
	State []string `yaml:"state,omitempty"`
	// Mode is the ACP session mode to select.
	Mode string `yaml:"mode,omitempty"`
	// Agent is a custom agent of Copilot's, such as squad.
	Agent string `yaml:"agent,omitempty"`
	// Subscription is the token with which Copilot uses GitHub's models, in place of the gateway.
	Subscription *Source `yaml:"subscription,omitempty"`
}

// InstallCommand installs the profile's program. It is empty for an engine that is not one program.
func (p Profile) InstallCommand() string {
	if native, ok := nativePrograms[p.Engine]; ok {
		return "npm install --global " + native.npmPackage
	}
	return ""
}

// withProgram fills in what follows from the engine.
func (p Profile) withProgram(given func(key string) bool) Profile {
	if native, ok := nativePrograms[p.Engine]; ok && len(p.Program.Run) == 0 {
		p.Program.Run = []string{native.command}
	}
	// GitHub has its own names for the models, so that of the top-level provider is of no use.
	if p.Program.Subscription != nil && !given("model.name") {
		p.Model.Name = "auto"
	}
	return p
}

func (c *Config) validateProgram(r *report, profile string, p Profile) {
	key := profile + ".program"
	if p.Engine == settings.EngineBuiltin {
		if r.given(key) {
			r.at(key, "is for an outside program; set engine, or remove the section")
		}
		return
	}
	for _, only := range [][2]string{{"state", settings.EngineACP}, {"mode", settings.EngineACP}, {"agent", settings.EngineCopilot}, {"subscription", settings.EngineCopilot}} {
		if at := key + "." + only[0]; r.given(at) && p.Engine != only[1] {
			r.at(at, "is only for the engine %s; remove the line", only[1])
		}
	}
	p.validateEngine(r, profile+".engine")
	p.Program.validate(r, key)
	if token := p.Program.Subscription; token != nil {
		c.validateSource(r, key+".subscription", *token)
		if !c.Gates.RequireVerifiedEgress || !c.Gates.DeleteAfterRun {
			r.at(key+".subscription", "puts a token in the sandbox; turn on gates.require_verified_egress and gates.delete_after_run")
		} else if !c.Gates.AllowCreate || p.Workspace.Lifetime != LifetimeFresh {
			r.at(key+".subscription", "puts a token in the workspace, which must be the job's own; turn on gates.allow_create, "+
				"and remove workspace.lifetime")
		}
	}
}

// validateEngine holds the rest of the profile against what the program can do.
func (p Profile) validateEngine(r *report, key string) {
	switch {
	case !slices.Contains(engines, p.Engine):
	case p.Engine == settings.EngineACP && len(p.Program.Run) == 0:
		r.at(key, "is acp, which needs program.run; give the agent's command, such as [opencode, acp]")
	case p.Engine == settings.EngineClaude && (p.Model.Provider == ProviderOpenAI || p.Model.Provider == ProviderCompatible):
		r.at(key, "is %s, which speaks only Anthropic's API; set the profile's model.provider to %s", p.Engine, ProviderAnthropic)
	case p.Engine == settings.EngineCodex && p.Model.Provider != ProviderOpenAI:
		r.at(key, "is %s, which speaks only OpenAI's Responses API; set the profile's model.provider to %s", p.Engine, ProviderOpenAI)
	case p.Engine != settings.EngineClaude && !p.Can(CapabilityShell):
		r.at(key, "is %s, which cannot be kept from running commands; give the profile the capability shell, or use %s or %s",
			p.Engine, settings.EngineBuiltin, settings.EngineClaude)
	}
}

func (p Program) validate(r *report, key string) {
	if len(p.Run) > 0 && p.Run[0] == "" {
		r.at(key+".run", "must start with the program's name")
	}
	for i, folder := range p.State {
		if !filepath.IsLocal(folder) || filepath.Clean(folder) == "." || strings.HasPrefix(folder, "~") {
			r.at(yamlfile.Item(key+".state", i), "must be a folder below the sandbox's home, written from there, such as .local/share/opencode")
		}
	}
}
