package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAskPlanAndSplitAreToldFromWork(t *testing.T) {
	for text, want := range map[string]Command{
		"/errand ask Why is it slow?":         {Verb: Ask, Text: "Why is it slow?"},
		"/errand Ask:\nWhy?":                  {Verb: Ask, Text: "Why?"},
		"/errand ask":                         {Verb: Ask},
		"/errand plan this, please":           {Verb: Plan},
		"/errand plan profile:fast the cache": {Verb: Plan, Text: "the cache", Profile: "fast"},
		"/errand profile:fast plan":           {Verb: Plan, Profile: "fast"},
		"/errand split it into sub-issues":    {Verb: Split},
		"/errand split the parser in two":     {Verb: Work, Text: "split the parser in two"},
		"/errand plan.go panics":              {Verb: Work, Text: "plan.go panics"},
		"/errand planets are misspelt":        {Verb: Work, Text: "planets are misspelt"},
	} {
		got, _ := ParseCommand(text)
		assert.Equal(t, want, got, text)
	}
}
