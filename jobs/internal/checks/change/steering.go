package change

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// These files act on whoever works in the repository after the merge, and no test tries them. The globs are in lower case.
var (
	instructionFiles = []string{
		"**/{agents,agent,agents.override,claude,claude.local,gemini,copilot-instructions,skill}.md",
		"**/*.{instructions,prompt,agent,chatmode}.md", "**/.{cursorrules,windsurfrules,clinerules,mcp.json,aider.conf.yml}",
		"**/.{claude,cursor,codex,agents,gemini,windsurf,opencode,squad,roo,junie,kiro}/*", "**/opencode.json",
		".github/{instructions,prompts,agents,skills,chatmodes,hooks}", ".vscode/mcp.json",
	}
	hookFiles = []string{
		"**/{.husky,.githooks,.git-hooks,githooks,git-hooks,.hooks,.lefthook}/*", "**/.pre-commit-config.{yaml,yml}",
		"**/{,.}lefthook{,-local}.{yml,yaml,toml,json}", "**/.{huskyrc,lintstagedrc,simple-git-hooks,overcommit}*",
		"**/{pre-commit,pre-push,commit-msg,prepare-commit-msg,post-checkout,post-merge,post-commit}{,.sh}",
	}
)

// Steering returns a concern for each change to agents' instructions, their skills or git hooks.
func (c *Change) Steering() []proof.Concern {
	var concerns []proof.Concern
	for _, f := range c.files {
		name := strings.ToLower(f.path)
		switch {
		case policy.Match(instructionFiles, name) || c.isInSkill(f.path) || c.isTakenIn(f):
			concerns = append(concerns, proof.Concern{
				Kind: proof.AgentInstructions, Path: f.path, Text: "The change alters what later agents are told to do in this repository.",
			})
		case policy.Match(hookFiles, name) || f.changedKey(splitKeys(known.GitHookKeys[path.Base(f.path)])) != "":
			concerns = append(concerns, proof.Concern{
				Kind: proof.GitHook, Path: f.path, Text: "The change alters a git hook, which runs on the computer of whoever works in this repository.",
			})
		}
	}
	return concerns
}

// isTakenIn reports whether the instructions at the root are a link to a file, or import it with "@".
func (c *Change) isTakenIn(f *file) bool {
	return f.kind == Docs && slices.ContainsFunc([]string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}, func(name string) bool {
		text := c.trees[head].read(name)
		return text != "" && (text == c.trees[head].read(f.path) || hasWord(text, "@"+f.path) || hasWord(text, "@./"+f.path))
	})
}

// isInSkill reports whether a file belongs to a skill's folder, as its scripts do.
func (c *Change) isInSkill(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if c.trees[head].has(dir + "/SKILL.md") {
			return true
		}
	}
	return false
}
