package agent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Message is one turn of a conversation, in no provider's form. Reasoning is left out.
type Message struct {
	FromAgent bool
	Text      string
	Images    int
	Calls     []ToolCall
}

// ToolCall is the agent's use of a tool. Result is empty while the call is pending.
type ToolCall struct {
	Name      string
	Arguments []Argument
	Result    string
	Failed    bool
}

// Argument is a tool's parameter. The value is JSON, unless it was a string.
type Argument struct{ Name, Value string }

// Transcript reads a saved state. Every text goes through redact.
func Transcript(saved []byte, redact func(string) string) ([]Message, error) {
	s, err := decodeState(saved)
	if err != nil {
		return nil, err
	}
	messages := make([]Message, len(s.Turns))
	for i, t := range s.Turns {
		messages[i] = Message{FromAgent: t.FromModel, Text: redact(t.Text), Images: len(t.Images)}
		for _, c := range t.Calls {
			messages[i].Calls = append(messages[i].Calls, ToolCall{
				Name: redact(c.Name), Arguments: ReadArguments(c.Args, "malformed", redact),
				Result: redact(cmp.Or(c.Public, c.Result)), Failed: c.IsError,
			})
		}
	}
	return messages, nil
}

// ReadArguments redacts each of a call's arguments once it is decoded, since JSON's escapes would hide a secret. What is
// not a JSON object becomes one argument with the fallback name.
func ReadArguments(encoded, fallback string, redact func(string) string) []Argument {
	var fields map[string]json.RawMessage
	if encoded != "" && json.Unmarshal([]byte(encoded), &fields) != nil {
		return []Argument{{Name: fallback, Value: redact(encoded)}}
	}
	var arguments []Argument
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var value string
		if json.Unmarshal(fields[name], &value) != nil {
			value = string(fields[name])
		}
		arguments = append(arguments, Argument{Name: redact(name), Value: redact(value)})
	}
	return arguments
}
