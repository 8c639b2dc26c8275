package guide

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/job"
)

type listed struct{ fstest.MapFS }

func (l listed) Paths() []string { return slices.Collect(maps.Keys(l.MapFS)) }

func instructionsOf(files map[string]string) *Instructions {
	tree := listed{fstest.MapFS{}}
	for name, text := range files {
		tree.MapFS[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Find(tree)
}

func TestEveryConventionIsFoundWithItsScope(t *testing.T) {
	shown, lost := instructionsOf(map[string]string{
		"AGENTS.md": "Root.", ".claude/CLAUDE.md": "Claude.", ".github/copilot-instructions.md": "Copilot.", ".cursorrules": "Old.",
		".claude/rules/db/sql.md":                    "---\npaths:\n  - \"db/**\"\n  - '*.sql'\n---\nSQL.",
		".github/instructions/go/go.instructions.md": "---\r\napplyTo: \"**/*.go\"\r\n---\r\nGo.",
		".cursor/rules/always.mdc":                   "---\ndescription:\nglobs: *.ts\nalwaysApply: true\n---\nAlways.",
		".cursor/rules/asked.mdc":                    "---\ndescription: >\n  Making a\n  release\nglobs:\n---\nRelease.",
		"Web/.cursor/rules/ts.mdc":                   "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nTypes.",
		"Web/agents.md":                              "Web.", "Web/src/deep/CLAUDE.md": "Deep.", "Web/CLAUDE.md": "Root.",
		"vendor/lib/AGENTS.md": "Theirs.", "docs/NOT-AGENTS.md": "No.", "lib/AGENTS.md": " \n",
	}).ForPrompt()
	assert.Empty(t, lost)
	assert.Equal(t, []agent.Instruction{
		{Path: "AGENTS.md", Text: "Root."},
		{Path: ".claude/CLAUDE.md", Text: "Claude."},
		{Path: ".claude/rules/db/sql.md", Scope: "for files that match db/**, *.sql", Text: "SQL."},
		{Path: ".github/copilot-instructions.md", Text: "Copilot."},
		{Path: ".github/instructions/go/go.instructions.md", Scope: "for files that match **/*.go", Text: "Go."},
		{Path: ".cursorrules", Text: "Old."},
		{Path: ".cursor/rules/always.mdc", Text: "Always."},
		{Path: ".cursor/rules/asked.mdc", Scope: "when this fits: Making a release", Text: "Release."},
		{Path: "Web/agents.md", Scope: "under Web/", Text: "Web."},
		{Path: "Web/.cursor/rules/ts.mdc", Scope: "under Web/, for files that match *.ts,*.tsx", Text: "Types."},
		{Path: "Web/src/deep/CLAUDE.md", Scope: "under Web/src/deep/", Text: "Deep."},
	}, shown)
}

func TestImportsAreFollowedInsideTheRepositoryAndComeOnce(t *testing.T) {
	shown, _ := instructionsOf(map[string]string{
		"CLAUDE.md": "@AGENTS.md\nSee @docs/git_flow.md. Ask @alice, not @~/mine.md, @/etc/passwd or @../out.md.\n`@span.md`\n```\n@block.md\n```",
		"AGENTS.md": "Root, with @style.md", "style.md": "Style.", "docs/git_flow.md": "Flow. @./more.md @../CLAUDE.md", "docs/more.md": "More. @git_flow.md",
		"span.md": "No.", "block.md": "No.", "etc/passwd": "No.",
	}).ForPrompt()
	var paths []string
	for _, file := range shown {
		paths = append(paths, file.Path)
	}
	assert.Equal(t, []string{"AGENTS.md", "CLAUDE.md", "style.md", "docs/git_flow.md", "docs/more.md"}, paths)
}

func TestWhatHasNoRoomIsNamedAndWhatIsLostIsCounted(t *testing.T) {
	files := map[string]string{"AGENTS.md": strings.Repeat("long\n", 20_000), "CLAUDE.md": "caf\xe9"}
	for i := range maxNamed {
		files[fmt.Sprintf("p%03d/AGENTS.md", i)] = fmt.Sprint(i, strings.Repeat(" rule", 200))
	}
	all := instructionsOf(files)
	shown, lost := all.ForPrompt()
	require.Len(t, shown, maxNamed)
	assert.NotEmpty(t, shown[2].Text)
	assert.Equal(t, agent.Instruction{Path: "p200/AGENTS.md", Scope: "under p200/"}, shown[202])
	text, ok := all.Text("p200/AGENTS.md")
	assert.True(t, ok)
	assert.Equal(t, files["p200/AGENTS.md"], text)
	_, ok = all.Text("README.md")
	assert.False(t, ok)
	assert.Equal(t, job.Omissions{
		{What: job.UnreadEnd, In: job.InInstructions, Count: 1, Quote: "AGENTS.md"},
		{What: job.UnreadEncoding, In: job.InInstructions, Count: 1, Quote: "CLAUDE.md"},
		{What: job.UnreadFiles, In: job.InInstructions, Count: 2},
	}, lost)
}

func FuzzInstructionMarkup(f *testing.F) {
	f.Add("---\npaths:\n - a\n---\n@b.md `@c`\n\n\t@d\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, body := cutFrontMatter(text)
		assert.True(t, strings.HasSuffix(text, body))
		for _, target := range importsIn(text) {
			assert.Contains(t, text, target)
		}
	})
}
