package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

const mailThread = "\r\n\r\nOn Mon, 5 Jan 2026 at 10:00, errand[bot] ***@***.***>\r\nwrote:\r\n\r\n" +
	"> Which one?\r\n>\r\n> /errand retry\r\n>\r\n"

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for body, want := range map[string]Command{
		"/errand":                             {Verb: Work},
		"  /Errand CANCEL\r\n":                {Verb: Cancel},
		"Hello,\r\n/errand retry.":            {Verb: Retry},
		"Hi, /errand status?":                 {Verb: Status},
		"/errand\u00a0help":                   {Verb: Help},
		"/errand cancel this job, please":     {Verb: Cancel},
		"/errand continue\nUse the first one": {Verb: Continue, Text: "Use the first one"},
		"/errand cancel, wrong issue":         {Verb: Cancel, Text: "wrong issue"},
		"/errand retry - the key is paid for": {Verb: Retry, Text: "the key is paid for"},
		"/errand retry, please":               {Verb: Retry},
		"/errand undo src/Sum.go, please":     {Verb: Undo, Undo: job.Undo{Path: "src/Sum.go"}},
		"/errand undo file Makefile since 4":  {Verb: Undo, Undo: job.Undo{Path: "Makefile", Since: 4}},
		"/errand undo job abcdefghijkl":       {Verb: Undo, Undo: job.Undo{Job: "abcdefghijkl"}},
		"/errand undo since https://github.com/a/b/pull/2#issuecomment-77": {Verb: Undo, Undo: job.Undo{SinceComment: 77}},
		"/errand undo since yesterday":                                     {Verb: Mistyped, Hint: undoHint},
		"/errand undo the rename in sum.go":                                {Verb: Work, Text: "undo the rename in sum.go"},
		"/errand undo" + mailThread:                                        {Verb: Undo},
		"/errand check\n-- \nA maintainer":                                 {Verb: Check},
		"> /errand retry\n\n/errand cancel":                                {Verb: Cancel, Aside: "> /errand retry"},
		"/erand x\n/errand cancel":                                         {Verb: Cancel, Aside: "/erand x"},
		"Keep the old API.\n\n/errand use List<String>":                    {Verb: Work, Text: "use List<String>", Aside: "Keep the old API."},
		"/errand allow `Files.Example.com`":                                {Verb: Allow, Host: "files.example.com"},
		"/errand allow *.example.com:8443":                                 {Verb: Allow, Host: "*.example.com:8443"},
		"/errand budget $25":                                               {Verb: Budget, USD: 25},
		"/errand budget 1,000.50 USD":                                      {Verb: Budget, USD: 1000.5},
		"/errand fix it" + mailThread:                                      {Verb: Work, Text: "fix it"},
		"/errand Fix this:\n\n```\n--\n> x\n```":                           {Verb: Work, Text: "Fix this:\n\n```\n--\n> x\n```"},
		"/errand\nrename it <!-- and more -->":                             {Verb: Work, Text: "rename it"},
		"/errand fix this error:\n> no such file":                          {Verb: Work, Text: "fix this error:\n> no such file"},
	} {
		got, found := ParseCommand(body)
		assert.True(t, found, body)
		assert.Equal(t, want, got, body)
	}
}

func TestSentencesThatStartWithAVerbAreInstructions(t *testing.T) {
	for _, text := range []string{
		"cancel the timer when the page closes", "check why the build fails", "allow empty names in config.yml",
		"budget totals are wrong", "help text is missing", "fix", "review", "stop logging passwords", "allows nulls",
	} {
		got, _ := ParseCommand("/errand " + text)
		assert.Equal(t, Command{Verb: Work, Text: text}, got)
	}
}

func TestNearMissesGetAHint(t *testing.T) {
	for body, hint := range map[string]string{
		"/errand cancle": "`/errand cancel`", "/erand cancel": "`/errand cancel`", "/errandcancel": "`/errand cancel`",
		"/errand stop": "`/errand cancel`", "/errnad fix it": "`/errand`", "/errand contineu": "`/errand continue`",
		"/errand budgte 25": "budget USD", "/errand alow example.com": "allow HOST",
		"/errand allow": allowHint, "/errand allow *": allowHint, "/errand allow https://example.com/x": allowHint,
		"/errand allow a.example b.example": allowHint, "/errand budget": budgetHint, "/errand budget -5": budgetHint,
		"/errand budget NaN": budgetHint, "/errand budget 0": budgetHint, "/errand budget 25 euros": budgetHint,
	} {
		got, _ := ParseCommand(body)
		assert.Equal(t, Mistyped, got.Verb, body)
		assert.Contains(t, got.Hint, hint, body)
	}
}

func TestWhatIsNoCommand(t *testing.T) {
	for _, body := range []string{
		"", "Type /errand cancel to stop it", "`/errand cancel`", "> /errand cancel", "> quote\n/errand cancel",
		"```\n/errand cancel\n```", "~~~\n/errand cancel", "text\n\n    /errand cancel", "`a\n/errand cancel\nb`",
		"<!--\n/errand cancel\n-->", "<pre>\n/errand cancel\n</pre>", "<blockquote>\n\n/errand cancel\n\n</blockquote>",
		"![\n/errand cancel\n](a.png)", "/errand/main.go fails", "/lgtm", "/error", "Thanks" + mailThread,
		"Thanks\n\n-----Original Message-----\n/errand cancel",
		"Thanks\n\n________________________________\nFrom: maintainer\nSent: Monday\n\n/errand cancel",
	} {
		_, found := ParseCommand(body)
		assert.False(t, found, body)
	}
}
