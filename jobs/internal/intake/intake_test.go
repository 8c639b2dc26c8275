package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

var options = []string{"Round up", "Round down"}

func TestRepliesThatPickAnOption(t *testing.T) {
	for _, body := range []string{
		"2", "2.", "#2", "(2)", "Option 2", "option 2, please", "**2**", "round down.", "@errand 2", "@our-bot: 2",
		"Hi,\n\n2\n\nThanks!", "> 1. Round up\n> 2. Round down\n\n2", "2" + mailThread, "2\n\nSent from my phone",
		"2\n-- \nA maintainer", mailThread + "\r\n2", "2\n\nAm 5.1.2026 um 10:00 schrieb errand:\n> Which?",
	} {
		got := ParseReply(body, options, "our-bot[bot]")
		assert.Equal(t, Reply{Text: got.Text, Option: 2}, got, body)
		assert.NotContains(t, got.Text, "Which", body)
	}
}

func TestRepliesInWordsAreKeptWhole(t *testing.T) {
	for _, body := range []string{
		"3", "0", "2, but only for prices", "ok", "yes", "Ask @maintainer's script", "Looking at it again, round up",
		"I'll check later, but round up for now", "> Should it warn?\n\nNo", "Check it", "tomorrow",
	} {
		assert.Equal(t, Reply{Text: body}, ParseReply(body, options))
	}
}

func TestRepliesThatAreNoAnswer(t *testing.T) {
	for _, body := range []string{
		"looking tomorrow", "Good question. I’ll take a look on Monday!", "Let me think about it", "", mailThread,
		"<!-- 2 -->",
	} {
		assert.True(t, ParseReply(body, options).NoAnswer, body)
	}
	assert.Equal(t, "reviewer", ParseReply("Hey @reviewer, 1 or 2?", options).Addressee)
	assert.Equal(t, "org/team", ParseReply("> Which?\n\ncc @org/team", options).Addressee)
}

func TestParseIssueReadsAForm(t *testing.T) {
	got := ParseIssue("Vec<T>\u200b  panics", "### Repositories\r\n\r\n"+
		"- [x] acme/api\n- [ ] acme/docs\nhttps://github.com/acme/web.git, `Acme/API`\nserver and/or client\n\n"+
		"### Go version\n\n1.26\n\n### Environment\n\n_No response_\n\n"+
		"**Steps to reproduce**\n```sh\n# Environment\nmake ![x](https://example.com/code.png)\n```\n\n"+
		"Acceptance criteria\n---\n- [ ] No panic\n  on empty input\n- Tested<!-- or not -->\n\n"+
		"### Screenshots\n![alt](https://example.com/a.png)\n\n<img alt=x src=\"https://example.com/b?c=1&amp;d\">\n\n"+
		"<!-- ![](https://example.com/hidden.png) -->")
	assert.NotContains(t, got.Body, "or not")
	assert.Equal(t, Issue{
		Title: "Vec<T> panics", Body: got.Body,
		Repositories: []string{"acme/api", "acme/web"},
		Environment:  "Go version:\n1.26",
		Acceptance:   []string{"No panic\n  on empty input", "Tested"},
		Reproduction: "```sh\n# Environment\nmake ![x](https://example.com/code.png)\n```",
		Images:       []string{"https://example.com/a.png", "https://example.com/b?c=1&d"},
	}, got)
}

func TestInferKind(t *testing.T) {
	for want, requests := range map[job.Kind][]string{
		job.Review:   {"review", "Please review this PR.", "review the changes for races"},
		job.Security: {"Fix CVE-2026-1234", "SQL injection in search", "[Security] tokens in logs"},
		job.Coverage: {"Increase test coverage of the parser", "add unit tests for Clip"},
		job.Enhance:  {"Add a --json flag", "feat(cli): colours", "Could you support YAML?"},
		job.Fix: {
			"", "Review page shows no avatar", "review this for races and fix them", "Coverage report is empty",
			"Add button crashes", "Typo in the security page", "Slow start\nAdd tests too",
		},
	} {
		for _, request := range requests {
			got := InferChange(request)
			if AsksReview(request) {
				got = job.Review
			}
			assert.Equal(t, want, got, request)
		}
	}
	assert.Equal(t, job.Enhance, InferChange("go ahead", "Add a --json flag"))
	assert.Equal(t, job.Coverage, InferChange("coverage", "Add a --json flag"))
}

func TestKeepTemplate(t *testing.T) {
	const (
		template = "<!-- Thanks! -->\r\n## Why\r\nExplain.\r\n\r\n## Testing\r\n\r\n## Checklist\r\n" +
			"- [ ] I signed\r\n  the CLA\r\n- [x] Docs"
		checklist = "## Checklist\n\n- [ ] I signed\n  the CLA\n- [ ] Docs"
	)
	assert.Equal(t, "## Why\n\nFixes #\u200b9\n\n**Proven**\n\n## Testing\n\n`go test`\n\n"+checklist,
		KeepTemplate(template, "### testing\n`go test`\n## Why\nFixes #9\n## Proven\n## Checklist\n- [X] Docs"))
	assert.Equal(t, "## Why\n\nIt rounds down.\n\n## Testing\n\n"+checklist, KeepTemplate(template, "It rounds down."))
	assert.Equal(t, "It rounds down.", KeepTemplate("", "It rounds down."))
}
