package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

func reporting(text string) *job.Thread {
	return &job.Thread{Request: job.Request{Title: "A crash", Issue: job.Remark{Text: text}}}
}

func TestWhatIsSaidToHaveWorkedComesFirst(t *testing.T) {
	for text, want := range map[string][]string{
		"It crashes in 2.1.0, but v2.0.3 was fine.":             {"v2.0.3", "2.1.0"},
		"Python: 3.12\nVersion: 1.5\nLast good version: 1.4rc1": {"1.4rc1", "3.12", "1.5"},
		"Worked at 3f9ab21.":                                    {"3f9ab21"},
		"It takes 20 minutes.":                                  nil,
	} {
		assert.Equal(t, want, Versions(reporting(text)), text)
	}
	thread := reporting("1.0 works.")
	thread.Request.Instruction = "since v1.1"
	assert.Equal(t, []string{"v1.1", "1.0"}, Versions(thread))
}

func FuzzVersions(f *testing.F) {
	f.Add("It worked in 1.2.0, but not in v2.\n# Log: deadbeef")
	f.Fuzz(func(t *testing.T, text string) {
		versions := Versions(reporting(text))
		assert.LessOrEqual(t, len(versions), maxVersions)
		for _, version := range versions {
			assert.Contains(t, text, version)
			assert.NotEqual(t, "-", version[:1], "git would take it for an option")
		}
	})
}
