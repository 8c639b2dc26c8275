package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATranscriptIsRedactedAndLeavesReasoningOut(t *testing.T) {
	saved := `{"version": 1, "told": {}, "turns": [
		{"text": "Use a<b."},
		{"from_model": true, "text": "Looking.", "native": [{"thinking": "private"}], "calls": [
			{"name": "bash", "args": "{\"command\": \"echo a\\u003cb\", \"paths\": [1]}", "result": "a<b", "is_error": true},
			{"name": "finish", "args": "{a<b"}]}]}`
	messages, err := Transcript([]byte(saved), strings.NewReplacer("a<b", "***").Replace)
	require.NoError(t, err)
	require.Equal(t, []Message{
		{Text: "Use ***."},
		{FromAgent: true, Text: "Looking.", Calls: []ToolCall{
			{Name: "bash", Arguments: []Argument{{"command", "echo ***"}, {"paths", "[1]"}}, Result: "***", Failed: true},
			{Name: "finish", Arguments: []Argument{{"malformed", "{***"}}},
		}},
	}, messages)

	_, err = Transcript([]byte(`{"version": 99}`), strings.Clone)
	require.ErrorContains(t, err, "newer version of Errand")
}
