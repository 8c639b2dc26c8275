package modeltest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestTheCacheServesOnlyWhatTheRulesAllow(t *testing.T) {
	const mark = `"cache_control":{"type":"ephemeral"},`
	long := `{"role":"user","content":"` + strings.Repeat("word ", 2000) + `"}`
	more := `,{"role":"assistant","content":"a"},` + hello
	for name, tc := range map[string]struct {
		format        modeltest.Format
		first, second string
		served        bool
	}{
		"marked":        {modeltest.Messages, mark + `"messages":[` + long, mark + `"messages":[` + long + more, true},
		"unmarked":      {modeltest.Messages, `"messages":[` + long, `"messages":[` + long + more, false},
		"too short":     {modeltest.Messages, mark + `"messages":[` + hello, mark + `"messages":[` + hello + more, false},
		"too far back":  {modeltest.Messages, mark + `"messages":[` + long, mark + `"messages":[` + long + strings.Repeat(more, 10), false},
		"other tools":   {modeltest.Messages, mark + `"messages":[` + long, mark + `"tools":[{"name":"a"}],"messages":[` + long, false},
		"unasked":       {modeltest.Chat, `"messages":[` + long, `"messages":[` + long + more, true},
		"another start": {modeltest.Chat, `"messages":[` + long, `"messages":[` + hello + "," + long, false},
	} {
		var cache modeltest.Cache
		serve := func(fields string) {
			cache.Serve(modeltest.Request{Conversation: modeltest.Conversation{Format: tc.format}, Body: []byte("{" + fields + "]}")})
		}
		serve(tc.first)
		serve(tc.second)
		assert.Equal(t, tc.served, cache.Read > 0, name)
		cache.Expire()
		before := cache.Read
		serve(tc.second)
		assert.Equal(t, before, cache.Read, name)
	}
}
