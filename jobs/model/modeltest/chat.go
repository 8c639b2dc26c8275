package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
)

type chatRequest struct {
	common
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Type     string
		Function struct {
			Name       string
			Parameters objectSchema
		}
		Custom struct{ Name string } // a tool that takes plain text
	}
	Messages []chatMessage

	dialect Dialect
}

type chatMessage struct {
	Role       Role
	Content    content
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
	// Servers for open models use this field; OpenAI's has none.
	ReasoningContent string                                         `json:"reasoning_content"`
	ReasoningDetails []struct{ Type, Text, Signature, Data string } `json:"reasoning_details"`
}

const chatReasoning = "Thinking it over."

func (q *chatRequest) conversation() (Conversation, error) {
	c := Conversation{Model: q.Model}
	if q.StreamOptions != nil && !q.Stream {
		return c, errors.New("stream_options is only allowed when stream is enabled")
	}
	for i, tool := range q.Tools {
		if tool.Type == "custom" {
			c.Tools = append(c.Tools, tool.Custom.Name)
			continue
		}
		if tool.Type != "function" || tool.Function.Parameters.Type != "object" {
			return c, fmt.Errorf("tools[%d] must be a function with a schema of type object", i)
		}
		c.Tools = append(c.Tools, tool.Function.Name)
	}
	for i, sent := range q.Messages {
		if sent.Role == "system" || sent.Role == "developer" {
			c.System += sent.Content.text()
			continue
		}
		m, err := sent.read()
		if err != nil {
			return c, fmt.Errorf("messages[%d]: %w", i, err)
		}
		m.Reasoning = q.dialect.keptReasoning(sent)
		c.Messages = append(c.Messages, m)
	}
	return c, q.dialect.check(q.Messages)
}

func (sent chatMessage) read() (Message, error) {
	switch {
	case sent.Role != User && sent.Role != Assistant && sent.Role != Tool:
		return Message{}, fmt.Errorf("unknown role %q", sent.Role)
	case sent.ToolCalls != nil && len(sent.ToolCalls) == 0:
		return Message{}, errors.New("tool_calls must not be an empty array")
	case sent.Content == nil && sent.ToolCalls == nil:
		return Message{}, errors.New("content is required")
	case sent.Role == User:
		return sent.Content.message(User, "text", "image_url")
	}
	m, err := sent.Content.message(sent.Role, "text")
	m.CallID = sent.ToolCallID
	for _, call := range sent.ToolCalls {
		// Local servers parse the arguments to fill in their chat template.
		if call.ID == "" || call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
			return m, errors.New("a tool call needs an id, the type function, and JSON as its arguments")
		}
		m.Calls = append(m.Calls, ToolCall{call.ID, call.Function.Name, call.Function.Arguments})
	}
	return m, err
}

func (q *chatRequest) render(id string, r Reply) (whole string, content, ending []event) {
	head := fmt.Sprintf(`"id":"chatcmpl-%s","created":0,"model":%s`, id, encode(q.Model))
	chunk := func(delta, finish string) event {
		return event{data: fmt.Sprintf(`{%s,"object":"chat.completion.chunk",`+
			`"choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`, head, delta, finish)}
	}
	reasoning, streamed := q.dialect.reasoning()
	message := `"role":"assistant"` + reasoning
	for _, piece := range streamed {
		content = append(content, chunk(`"role":"assistant"`+piece, "null"))
	}
	for _, piece := range pieces(r.Text) {
		content = append(content, chunk(`"content":`+encode(piece), "null"))
	}
	message += `,"content":` + encode(r.Text)

	finish := "stop"
	var calls []string
	for i, call := range r.Calls {
		const fields = `"id":"call_%s","type":"function","function":{"name":%s,"arguments":%s}%s`
		args, first, rest := encode(call.Args), `""`, pieces(call.Args)
		if q.dialect == ObjectArguments {
			args = call.Args
			first = call.Args
			rest = nil
		}
		extra := q.dialect.signature(i)
		calls = append(calls, fmt.Sprintf("{"+fields+"}", call.ID, encode(call.Name), args, extra))
		start := fmt.Sprintf(`"tool_calls":[{"index":%d,`+fields+`}]`, i, call.ID, encode(call.Name), first, extra)
		content = append(content, chunk(start, "null"))
		for _, piece := range rest {
			more := fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, encode(piece))
			content = append(content, chunk(more, "null"))
		}
	}
	if len(calls) > 0 {
		message, finish = message+`,"tool_calls":`+list(calls), "tool_calls"
	}
	switch r.Stop {
	case MaxTokens, ContextWindow:
		finish = "length"
	case Refusal:
		finish = "content_filter"
	}

	usage := q.dialect.usage(r.Usage)
	ending = []event{chunk("", encode(finish))}
	if q.StreamOptions != nil && q.StreamOptions.IncludeUsage {
		last := fmt.Sprintf(`{%s,"object":"chat.completion.chunk","choices":[],"usage":%s}`, head, usage)
		ending = append(ending, event{data: last})
	}
	whole = fmt.Sprintf(`{%s,"object":"chat.completion","choices":[{"index":0,"message":{%s},"finish_reason":%q}],`+
		`"usage":%s}`, head, message, finish, usage)
	return whole, content, append(ending, event{data: "[DONE]"})
}
