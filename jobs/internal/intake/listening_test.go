package intake

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

const app = "acme-errand"

func TestAMentionOfTheAppWorksLikeTheCommand(t *testing.T) {
	for _, rest := range []string{"", "cancel", "cancle", "budget 25", "review", "rename it\n\nand add a test", "remember Use tabs", "?"} {
		want, _ := ParseCommand("/errand " + rest)
		for _, opening := range []string{"@acme-errand ", "@Acme-Errand[bot], ", "Hey @acme-errand: "} {
			got, found := ParseCommand(opening+rest, app)
			assert.True(t, found, opening+rest)
			assert.Equal(t, want, got, opening+rest)
		}
	}
	for _, body := range []string{
		"@acme-errand thanks!", "@acme-errand great work 🎉", "Thanks, @acme-errand", "@acme-errand-two fix it", "@acme-errand/team fix it",
		"@errand fix it", "> @acme-errand fix it", "`@acme-errand fix it`", "@acme-errand's change is wrong", "Ask @acme-errand later",
	} {
		_, found := ParseCommand(body, app)
		assert.False(t, found, body)
	}
	got, _ := ParseCommand("@acme-errand thanks!\nNow add a test.", app)
	assert.Equal(t, Command{Verb: Work, Text: "thanks!\nNow add a test."}, got)
}

func TestRemarksThatSeemMeantForErrand(t *testing.T) {
	for body, names := range map[string]bool{
		"Can you look at this, @acme-errand?": true, "@errand fix it": true, "Errand, add a test": true, "ok so /errand fix it": true,
		"Thanks @acme-errand!": false, "Use `/errand retry` for that": false, "See cmd/errand and ./errand/x": false,
		"> @errand fix it\n\nIt did.": false, "I ran an errand, so I am late": false, "Write to me@errand.example": false,
	} {
		assert.Equal(t, names, NamesErrand(body, app), body)
	}
	for body, asks := range map[string]bool{
		"Please add a line to the changelog.": true, "Rename this": true, "This should be a constant": true, "Why not a map?": true,
		"```suggestion\nx := 1\n```": true, "LGTM": false, "Merging tomorrow.": false, "@colleague could you look?": false, "> please\n\nDone.": false,
	} {
		assert.Equal(t, asks, AsksAuthor(body, app), body)
	}
	for body, nothing := range map[string]bool{"Thanks!": true, "/errand budget 5": true, "/errand cancel": false, "/errand use a map": false, "Use a map.": false} {
		assert.Equal(t, nothing, SaysNothing(body), body)
	}
}

func TestLabelsAndTypeHelpToChooseTheKind(t *testing.T) {
	for _, c := range []struct {
		instruction, title, issueType, labels string
		want                                  job.Kind
	}{
		{"", "Dark mode", "", "errand,enhancement", job.Enhance},
		{"", "Dark mode", "", "kind/feature", job.Enhance},
		{"", "Dark mode", "", "✨ Type: Feature Request", job.Enhance},
		{"", "Dark mode", "", "type::feature", job.Enhance},
		{"", "Dark mode", "Feature", "bug", job.Enhance},
		{"", "Add fails for negative numbers", "Task", "", job.Fix},
		{"", "Support for IPv6 is gone", "", ":bug: C-bug", job.Fix},
		{"", "Support IPv6", "", "bug,enhancement", job.Enhance},
		{"", "Support IPv6", "", "not a bug,area/security", job.Enhance},
		{"", "The parser", "", "test coverage", job.Coverage},
		{"", "Add tests for the parser", "", "enhancement", job.Coverage},
		{"", "SQL injection in search", "Bug", "bug", job.Security},
		{"fix this", "Search", "Bug", "bug,security", job.Security},
		{"enhance", "Search", "Bug", "security", job.Enhance},
		{"add a flag for it", "Search", "Bug", "bug", job.Enhance},
	} {
		assert.Equal(t, c.want, InferFromIssue(c.instruction, c.title, c.issueType, strings.Split(c.labels, ",")), "%+v", c)
	}
}

func TestWhatSaysThatItAddressesAnIssue(t *testing.T) {
	issue := job.Place{Repo: job.Repo{Owner: "acme", Name: "widgets"}, Number: 12}
	for text, closes := range map[string]bool{
		"Fixes #12": true, "closes: Acme/Widgets#12.": true, "Fix #3, resolves https://github.com/acme/widgets/issues/12": true, "**Fixes** GH-12": true,
		"Fixes #123": false, "See #12": false, "Fixes acme/gadgets#12": false, "<!-- Fixes #12 -->": false, "`Fixes #12`": false, "prefixes #12": false,
	} {
		assert.Equal(t, closes, Addresses("", text, "", issue), text)
	}
	assert.True(t, Addresses("", "Part of #12", "", issue))
	assert.True(t, Addresses("Mend the sum (#12)", "", "", issue))
	assert.False(t, Addresses("Port acme/gadgets#12", "", "", issue))
	for branch, addresses := range map[string]bool{
		"12-wrong-sum": true, "fix/issue-12": true, "ann/gh12_sum": true, "release/12": false, "patch-12": false, "issue-123": false, "12-01-notes": false,
	} {
		assert.Equal(t, addresses, Addresses("", "", branch, issue), branch)
	}
}

func FuzzMentions(f *testing.F) {
	f.Add("Hey @acme-errand[bot], fixes #12\n> /errand")
	f.Fuzz(func(t *testing.T, body string) {
		if !strings.Contains(body, "@") && !strings.Contains(body, "&") {
			plain, _ := ParseCommand(body)
			named, _ := ParseCommand(body, app)
			assert.Equal(t, plain, named)
		}
		assert.NotPanics(t, func() {
			_ = NamesErrand(body, app) && AsksAuthor(body) && SaysNothing(body) && Addresses(body, body, body, job.Place{})
		})
	})
}
