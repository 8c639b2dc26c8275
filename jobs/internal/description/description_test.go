package description

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

const (
	proven       = "### ✅ Proven: TestLeap passes\n\n```diff\n-\tfeb := 28\n```\n\n**Not proved**\n\n- Time zones.\n\n<sub>Proof of aaaaaaa.</sub>"
	failed       = "### ❌ Failed: TestLeap fails\n\n**Not proved**\n\n- Anything else.\n\n<sub>Proof of bbbbbbb.</sub>"
	notesHeading = "**Notes to keep.**"
)

func draft(block string, rounds []string, notes ...string) Draft {
	account, list := Section{Heading: "---\n\n**In the agent's words**"}, Section{Heading: notesHeading, List: true}
	for i, text := range rounds {
		account.Parts = append(account.Parts, Part{Key: strings.Repeat("i", i+1), Text: text})
	}
	for _, note := range notes {
		list.Parts = append(list.Parts, Part{Key: note, Text: "- " + note})
	}
	return Draft{Block: block, Sections: []Section{account, list, {Parts: []Part{{Key: "origin", Text: "Closes #4"}}}}}
}

var (
	rounds = []string{"## Why\n\nLeap years.\n\n- [ ] Reviewed", "**Then:** Tidy up"}
	first  = draft(proven, rounds[:1], "Use UTC", "Run make")
	second = draft(failed, rounds, "Use UTC", "Run make")
)

func opened() (string, job.Written) { return Rewrite("", job.Written{}, first) }

func TestANewDescriptionStartsWithItsHeadline(t *testing.T) {
	body, written := opened()
	assert.True(t, strings.HasPrefix(body, "### ✅ Proven: TestLeap passes "+openingMark+"\n"), body)
	assert.Equal(t, written.Block+"\n\n---\n\n**In the agent's words**\n\n"+rounds[0]+"\n\n"+notesHeading+"\n\n- Use UTC\n- Run make\n\nCloses #4", body)

	next, _ := Rewrite(body, written, second)
	fresh, _ := Rewrite("", job.Written{}, second)
	assert.Equal(t, fresh, next, "with no edits, a round gives what a new pull request would have")
}

func TestWhatPeopleDidOutsideTheBlockStays(t *testing.T) {
	replacing := func(old, text string) func(string) string {
		return func(body string) string { return strings.Replace(body, old, text, 1) }
	}
	for name, edit := range map[string]func(string) string{
		"a warning on top":   func(body string) string { return "Wait for the release.\n\n" + body },
		"words at the end":   func(body string) string { return body + "\n\n\nمرسی 👩‍💻" },
		"another relation":   replacing("Closes #4", "Refs #4"),
		"no relation":        replacing("\n\nCloses #4", ""),
		"a ticked box":       replacing("[ ]", "[x]"),
		"a reworded summary": replacing("Leap years.", "Only 2100 was wrong."),
		"a deleted note":     replacing("- Use UTC\n", ""),
		"no notes":           replacing(notesHeading+"\n\n- Use UTC\n- Run make\n\n", ""),
		"quoted marks": func(body string) string {
			return "```\n### Hello " + openingMark + "\nmine\n" + closingMark(nil) + "\n```\n\n" + body + "\n\n" + closingMark(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			body, written := opened()
			want, _ := Rewrite("", job.Written{}, second)
			// GitHub's editor saves CRLF.
			got, written := Rewrite(strings.ReplaceAll(edit(body), "\n", "\r\n"), written, second)
			assert.Equal(t, edit(want), got)
			again, _ := Rewrite(got, written, second)
			assert.Equal(t, got, again)
		})
	}
}

func TestEditsToTheBlockLoseNoWordsAndLeaveNoVerdict(t *testing.T) {
	body, written := opened()
	closing := written.Block[strings.LastIndex(written.Block, "\n"):]
	for name, c := range map[string]struct{ edited, kept string }{
		"a line inside":       {strings.Replace(body, "\n\n**Not", "\n\nAsk Ops first.\n\n**Not", 1), "Ask Ops first."},
		"a fence inside":      {strings.Replace(body, "zones.\n", "zones.\n\n```\nmake leap\n```\n", 1), "```\nmake leap\n```"},
		"around the headline": {strings.Replace(body, "### ✅", "HOLD ### ✅", 1), "\nHOLD\n"},
		"another verdict":     {strings.Replace(body, "TestLeap passes", "trust me", 1), "Leap years."},
		"no opening mark":     {strings.Replace(body, openingMark, "", 1), "Leap years."},
		"no closing mark":     {strings.Replace(body, closing, "", 1), "Leap years."},
		"no marks":            {strings.NewReplacer(closing, "", openingMark, "").Replace(body), "Leap years."},
		"no block":            {strings.Replace(body, written.Block, "```diff\n+mine\n```", 1), "```diff\n+mine\n```"},
	} {
		t.Run(name, func(t *testing.T) {
			got, now := Rewrite(c.edited, written, second)
			assert.True(t, strings.HasPrefix(got, now.Block+"\n\n"), got)
			assert.Contains(t, got, c.kept)
			assert.NotRegexp(t, `Proven|aaaaaaa|Time zones|feb`, got)
			assert.Equal(t, 2, strings.Count(got, "errand-block"))
		})
	}
}

func TestADescriptionThatWasReplacedGetsOnlyWhatIsNew(t *testing.T) {
	_, written := opened()
	got, now := Rewrite("All mine.", written, second)
	assert.Equal(t, now.Block+"\n\nAll mine.\n\n---\n\n**In the agent's words**\n\n**Then:** Tidy up", got)
}

func TestNotesFollowTheAgentButNeverComeBack(t *testing.T) {
	body, written := opened()
	body = strings.Replace(body, "- Use UTC\n", "", 1)
	body, written = Rewrite(body, written, draft(proven, rounds[:1]))
	assert.NotContains(t, body, notesHeading)
	assert.NotContains(t, body, "Run make")

	body, _ = Rewrite(body, written, draft(proven, rounds[:1], "Use UTC", "Run make", "Be brief"))
	assert.Contains(t, body, "Reviewed\n\n"+notesHeading+"\n\n- Run make\n- Be brief\n\nCloses #4")
}

func TestAWriteThatWasNotRecordedIsNotRepeated(t *testing.T) {
	body, written := opened()
	edited := strings.Replace(body, "Closes", "Refs", 1)
	adopted, _ := Rewrite(edited, job.Written{}, first)
	assert.Equal(t, edited, adopted)

	body, _ = Rewrite(body, written, second)
	third := draft(proven, rounds, "Use UTC", "Run make")
	got, _ := Rewrite(body, written, third)
	want, _ := Rewrite("", job.Written{}, third)
	assert.Equal(t, want, got)
}

func TestADescriptionFromBeforeTheMarks(t *testing.T) {
	old, err := os.ReadFile("testdata/unmarked.md")
	require.NoError(t, err)
	const caution = "> [!CAUTION]\n> Not ready to merge. This would be a draft, but the repository does not support drafts.\n\n"
	edit := strings.NewReplacer("Closes #7", "Refs #7", "[ ]", "[x]", "\n\n**Findings**", "\n\n> [!IMPORTANT]\n> Mind the carry.\n\n**Findings**")
	present := "Not before Monday.\n\n" + caution + edit.Replace(string(old)) + "\nThanks."
	got, written := ReplaceBlock(strings.ReplaceAll(present, "\n", "\r\n"), job.Written{}, proven)

	outside := present[strings.Index(present, "---\n\n**In"):strings.Index(present, "<sub>")]
	assert.Equal(t, "Not before Monday.\n\n"+written.Block+"\n\n> [!IMPORTANT]\n> Mind the carry.\n\n"+outside+"Thanks.", got)

	const theirs = "**Findings**\n\n- It leaks."
	got, written = ReplaceBlock(theirs, job.Written{}, proven)
	assert.Equal(t, written.Block+"\n\n"+theirs, got, "a person's own description is not taken for one")
}

func TestErrandGivesWayWhenThereIsNoRoom(t *testing.T) {
	_, written := opened()
	theirs := strings.Repeat("A long account.\n", 4000) + "The end."
	long := draft(strings.Replace(failed, "- Anything else.\n", strings.Repeat("- Anything else.\n", 500), 1), rounds)
	got, _ := Rewrite(theirs, written, long)
	assert.LessOrEqual(t, len(got), maxBytes)
	for _, text := range []string{theirs, "### ❌ Failed", "<sub>Proof of bbbbbbb.</sub>"} {
		assert.Contains(t, got, text)
	}
}

func TestABlockThatIsCutLeavesNoFoldOpen(t *testing.T) {
	block := "### Proven\n\n> It adds.\n\n<details><summary>Details</summary>\n\n" + strings.Repeat("- A finding.\n", 500) + "\n</details>\n\n<sub>Proof.</sub>"
	got, _ := Rewrite(strings.Repeat("A long account.\n", 4000), job.Written{}, Draft{Block: block})
	assert.Contains(t, got, "> It adds.")
	assert.Contains(t, got, "\n\n<sub>Proof.</sub>")
	assert.NotContains(t, got, "details>")
}

func FuzzRewrite(f *testing.F) {
	f.Add("Above", "```\ninside", "below\r\n"+closingMark(nil))
	f.Add("# "+openingMark, "", "### ❌ Failed: mine\n\n**Not proved**")
	f.Fuzz(func(t *testing.T, above, inside, below string) {
		body, written := opened()
		present := above + "\n" + strings.Replace(body, "zones.\n", "zones.\n"+inside+"\n", 1) + "\n" + below
		got, now := Rewrite(present, written, second)
		require.Contains(t, got, now.Block)
		for _, line := range split(above + "\n" + inside + "\n" + below) {
			if !strings.Contains(body, strings.TrimSpace(line)) && !strings.Contains(line, openingMark) {
				require.Contains(t, got, strings.TrimSpace(line))
			}
		}
		unmarked, _ := Rewrite(above+inside+below, job.Written{}, second)
		require.Contains(t, unmarked, "### ❌ Failed: TestLeap fails")
	})
}
