package skill_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/skill"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func valid(name, body string) *fstest.MapFile {
	return file("---\nname: " + name + "\ndescription: What it is for.\n---\n" + body)
}

func TestEachKindOfJobHasABuiltinSkill(t *testing.T) {
	skills, err := skill.Builtin()
	require.NoError(t, err)
	var names []string
	for _, s := range skills {
		names = append(names, s.Name)
	}
	require.Equal(t, []string{"ask", "coverage", "enhance", "fix", "reproduce", "review", "security"}, names)
}

func TestARepositorysSkills(t *testing.T) {
	skills, problems := skill.Load(fstest.MapFS{
		".github/skills/fix/SKILL.md":           valid("fix", "Ours."),
		".github/skills/fix/references/more.md": file("\xff\xfeM\x00o\x00r\x00e\x00.\x00"),
		".github/skills/README.md":              file("Not a skill."),
		".claude/skills/fix/SKILL.md":           valid("fix", "Shadowed."),
		".agents/skills/db-2/SKILL.md": file("\uFEFF---\r\nname: db-2\r\ndescription: >\r\n  Two\r\n  lines.\r\nlicense: MIT\r\n" +
			"metadata: {version: \"1\"}\r\nallowed-tools: Bash(git:*) Read\r\n---\r\nAbove\r\n---\r\nbelow {{.}}"),
	})
	require.Empty(t, problems)
	require.Len(t, skills, 2)
	require.Equal(t, "Ours.", skills[0].Instructions)
	require.Equal(t, "Two lines.", skills[1].Description)
	require.Equal(t, "Above\n---\nbelow {{.}}", skills[1].Instructions)

	more, err := skills[0].File("./references/more.md")
	require.NoError(t, err)
	require.Equal(t, "More.", more)
	for _, name := range []string{"../README.md", "/README.md", "references", "absent"} {
		_, err := skills[0].File(name)
		require.ErrorIs(t, err, fs.ErrNotExist, name)
	}
}

func TestABrokenSkillIsReportedAndLeftOut(t *testing.T) {
	for _, c := range []struct {
		path    string
		content *fstest.MapFile
		problem string
	}{
		{"a/SKILL.md", file("Just text."), "must begin with name and description"},
		{"a/SKILL.md", file("---\nname: a\ndescription: Use when: always\n---\nText"), "needs quotes"},
		{"a/SKILL.md", file("---\nname: a\n---\nText"), "needs a description"},
		{"a/SKILL.md", valid("b", "Text"), "that of its folder"},
		{"A--b/SKILL.md", valid("A--b", "Text"), "single hyphens"},
		{"a/SKILL.md", valid("a", " \n"), "no instructions"},
		{"a/SKILL.md", valid("a", strings.Repeat("x", 70_000)), "larger than 64 KiB"},
		{"a/SKILL.md", valid("a", "\xff"), "line 5 is not UTF-8"},
		{"a/SKILL.md", valid("a\u00a0", "Text"), "line 2: the line has a no-break"},
		{"a/skill.md", valid("a", "Text"), "rename it"},
	} {
		skills, problems := skill.Load(fstest.MapFS{".github/skills/" + c.path: c.content, ".github/skills/good/SKILL.md": valid("good", "Text")})
		require.Len(t, skills, 1)
		require.Len(t, problems, 1)
		require.Contains(t, problems[0], ".github/skills/"+c.path)
		require.Contains(t, problems[0], c.problem)
	}

	many := fstest.MapFS{}
	for i := range 150 {
		many[fmt.Sprintf(".agents/skills/s%d/SKILL.md", i)] = valid(fmt.Sprint("s", i), "Text")
	}
	skills, problems := skill.Load(many)
	require.Len(t, skills, 100)
	require.Len(t, problems, 1)
}
