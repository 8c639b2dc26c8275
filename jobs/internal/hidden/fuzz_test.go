package hidden_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/hidden"
)

var (
	// unseen matches a control or format character that shapes nothing, two that do in a row, or one among ASCII.
	unseen = regexp.MustCompile(`[^\PC\n\t\p{Co}\p{Cn}` + shaping + signs + `]|[` + shaping + `]{2}|[[:ascii:]][` + shaping + `][[:ascii:]]`)
	flags  = regexp.MustCompile(`🏴[\x{e0061}-\x{e007a}]{5}\x{e007f}`)
)

const (
	shaping = `\x{200c}-\x{200f}\x{061c}`
	// signs are the format characters that are drawn.
	signs = `\x{0600}-\x{0605}\x{06dd}\x{070f}\x{0890}\x{0891}\x{08e2}\x{110bd}\x{110cd}`
)

// What is left has no invisible character, and nothing that a second reading would remove.
func FuzzStripIsComplete(f *testing.F) {
	for _, test := range stripped {
		f.Add(test.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		got := hidden.Strip(input)
		require.NotRegexp(t, unseen, flags.ReplaceAllString(got, "🏴"))
		require.Equal(t, got, hidden.Strip(got))
	})
}

// Each of these took many seconds or gigabytes, and fits in one comment.
func TestATextThatIsBuiltToBeCostlyIsLeftOut(t *testing.T) {
	for name, text := range map[string]string{
		"deep quotes":        strings.Repeat(">", 60_000),
		"deep lists":         strings.Repeat("- > ", 15_000),
		"unclosed addresses": strings.Repeat("[a](", 15_000),
		"the same, defined":  "[a]: b\n\n" + strings.Repeat("[a](", 15_000),
		"short rows":         strings.Repeat("|a", 8000) + "\n" + strings.Repeat("|-", 8000) + strings.Repeat("\na", 16_000),
		"a repeated address": "[a]: /" + strings.Repeat("x", 30_000) + "\n\n" + strings.Repeat("[a] ", 8000),
	} {
		require.Equal(t, hidden.Unreadable, hidden.Strip(text), name)
	}
}

func TestALongOrdinaryTextIsKept(t *testing.T) {
	text := strings.Repeat("> ", 30) + "quoted\n\n| a | b | c |\n| - | - | - |\n" + strings.Repeat("| [d](e) | f[0](g | h |\n", 500) +
		"\n```\n" + strings.Repeat(">[a](", 5000) + "\n```\n"
	require.Equal(t, text, hidden.Strip(text))
}
