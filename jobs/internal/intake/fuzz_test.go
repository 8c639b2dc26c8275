package intake

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/job"
)

var commandSeeds = []string{
	"/errand budget 2" + mailThread, "Hi, /errand allow *.Example.com:8443", "/errand undo file a/b since 4", "/erand cancle",
	"/errand retry profile:fast mend it\nand more", "/errand remember: run make\nfirst", "/errand forget abcdefghijkl",
	"/errand ask: why?", "/errand plan profile:fast it\nall", "/errand split it up",
	"/errand undo job abcdefghijkl", "/errand cancel, wrong issue", "```\n/errand cancel", "</blockquote>\n/errand cancel",
	"<!--\n-->/errand cancel", "[a]: b\n/errand cancel", "![\n](a)\n/errand cancel",
}

// A command's arguments are fit for use as they are, and a hint repeats nothing that a stranger wrote.
func FuzzCommand(f *testing.F) {
	for _, seed := range commandSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		c, found := ParseCommand(body)
		if !found {
			require.Zero(t, c)
			return
		}
		require.Equal(t, c.Verb == Budget, c.USD > 0 && c.USD <= maxBudgetUSD)
		require.Equal(t, c.Verb == Allow, c.Host != "")
		require.Empty(t, strings.Trim(c.Host, "abcdefghijklmnopqrstuvwxyz0123456789-.*:"))
		require.Empty(t, strings.Trim(c.Profile, "abcdefghijklmnopqrstuvwxyz0123456789-_"))
		require.True(t, c.Verb == Undo || c.Undo == job.Undo{})
		require.Equal(t, c.Verb == Mistyped, c.Hint != "")
		require.Regexp(t, "^(|Did you mean `/errand[ a-zA-Z]*`\\?|`/errand [a-z]+` takes .*)$", c.Hint)
		require.NotRegexp(t, `[\x{200b}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}]|[[:ascii:]]\p{Cf}+[[:ascii:]]`, c.Whole())
		if c.Verb == Remember {
			require.LessOrEqual(t, utf8.RuneCountInString(c.Text), job.MaxNoteLength)
		}
	})
}

// Nothing that a maintainer quotes is a command, and nothing below a command makes it another.
func FuzzQuotedCommand(f *testing.F) {
	for _, seed := range commandSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		each := func(prefix string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }
		fence := strings.Repeat("`", strings.Count(text, "`")+3)
		for _, body := range []string{each("> "), each("    "), fence + "\n" + text + "\n" + fence} {
			command, found := ParseCommand(body)
			require.False(t, found, "%q gives %+v", body, command)
		}
		if body := "/errand cancel\n\n" + text; hidden.Strip(body) != hidden.Unreadable {
			command, _ := ParseCommand(body)
			require.Equal(t, Cancel, command.Verb)
		}
	})
}

func FuzzReplyAndIssue(f *testing.F) {
	f.Add("Option 2, thanks" + mailThread)
	f.Add("@someone I'll look tomorrow")
	f.Add("## Repos\n- [x] a/b\n\nSteps\n--\n`a\nb`\n\n**Done when**\n1. ![](https://example.com/a.png)")
	f.Fuzz(func(t *testing.T, body string) {
		reply := ParseReply(body, []string{"a", "b"})
		require.Contains(t, []int{0, 1, 2}, reply.Option)
		require.True(t, reply.Option == 0 || !reply.NoAnswer && reply.Addressee == "")

		issue := ParseIssue(body, body)
		require.NotContains(t, issue.Title, "\n")
		for _, name := range issue.Repositories {
			require.Regexp(t, `^[\w-]+/[\w.-]+$`, name)
		}
		for _, address := range issue.Images {
			require.Regexp(t, `^https?://`, address)
		}
		require.Contains(t, KeepTemplate("## Why\n- [x] Tested", body), "## Why\n")
	})
}
