package change

import (
	"path"
	"regexp"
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

// isTakenIn reports whether the instructions at the root are a link to a file, or any import it with "@", even through others.
func (c *Change) isTakenIn(f *file) bool {
	t := c.trees[head]
	isSame := func(name string) bool { return t.read(name) != "" && t.read(name) == t.read(f.path) }
	if f.kind != Docs || slices.ContainsFunc(importers, isSame) {
		return f.kind == Docs
	}
	reached := slices.DeleteFunc(slices.Clone(t.paths()), func(name string) bool {
		return !slices.Contains(importers, path.Base(name)) && !strings.Contains(name, ".claude/rules/")
	})
	for i := 0; i < len(reached); i++ {
		for _, m := range imported.FindAllStringSubmatch(t.read(reached[i]), -1) {
			name := path.Join(path.Dir(reached[i]), m[1])
			if t.has(name) && !slices.Contains(reached, name) {
				reached = append(reached, name)
			}
		}
	}
	return slices.Contains(reached, f.path)
}

var (
	importers = []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}
	imported  = regexp.MustCompile(`@([\w./-]*\w)`)
)

// isInSkill reports whether a file belongs to a skill's folder, as its scripts do.
func (c *Change) isInSkill(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if c.trees[head].has(dir + "/SKILL.md") {
			return true
		}
	}
	return false
}
