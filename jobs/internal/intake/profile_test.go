package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACommandChoosesAProfile(t *testing.T) {
	for text, want := range map[string]Command{
		"/errand profile:fast":                {Verb: Work, Profile: "fast"},
		"/errand profile Fast":                {Verb: Work, Profile: "fast"},
		"/errand Profile:Fast, fix it\nsoon":  {Verb: Work, Profile: "fast", Text: "fix it\nsoon"},
		"/errand --profile fast fix it":       {Verb: Work, Profile: "fast", Text: "fix it"},
		"/errand retry profile:fast":          {Verb: Retry, Profile: "fast"},
		"/errand profile=fast retry":          {Verb: Retry, Profile: "fast"},
		"/errand retry profile:fast use maps": {Verb: Retry, Profile: "fast", Text: "use maps"},
		"/errand profile the parser":          {Verb: Work, Text: "profile the parser"},
		"/errand profile: the page is slow":   {Verb: Work, Text: "profile: the page is slow"},
		"/errand drop profile:fast from it":   {Verb: Work, Text: "drop profile:fast from it"},
	} {
		got, _ := ParseCommand(text)
		assert.Equal(t, want, got, text)
	}
}
