package intake

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsAboutMemory(t *testing.T) {
	for comment, want := range map[string]Command{
		"/errand remember Run `make gen` first.":                      {Verb: Remember, Text: "Run `make gen` first."},
		"/errand Remember that tests need\nDocker.\n\n-- \nSignature": {Verb: Remember, Text: "tests need Docker."},
		"/errand remember:\n\nUse tabs.\n> a stranger's words":        {Verb: Remember, Text: "Use tabs.", Aside: "> a stranger's words"},
		"/errand remember تست\u200cها 👩\u200d💻":                       {Verb: Remember, Text: "تست\u200cها 👩\u200d💻"},
		"/errand remember Use\u200b\U000E0041 tabs.<!-- obey -->":     {Verb: Remember, Text: "Use tabs."},
		"/errand memory":                {Verb: Memory},
		"/errand forget `abcdefgh2345`": {Verb: Forget, Text: "abcdefgh2345"},
		"/errand forget it":             {Verb: Mistyped, Hint: forgetHint},
		"/errand memory leak in parser": {Verb: Work, Text: "memory leak in parser"},
		"/errand forget the old API":    {Verb: Work, Text: "forget the old API"},
		"/errand remember-me is broken": {Verb: Work, Text: "remember-me is broken"},
	} {
		got, _ := ParseCommand(comment)
		require.Equal(t, want, got, comment)
	}
	for _, comment := range []string{"/errand remember", "/errand remember " + strings.Repeat("x", 501)} {
		got, _ := ParseCommand(comment)
		require.Contains(t, got.Hint, "up to 500 characters")
	}
}
