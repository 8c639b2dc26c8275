package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type messagesRequest struct {
	common
	MaxTokens int `json:"max_tokens"`
	System    content
	Thinking  struct {
		Type, Display string
		Binding       struct {
			OnMismatch string `json:"prefix_mismatch_behavior"`
		} `json:"block_binding"`
	}
	Tools []struct {
		Name, Description string
		InputSchema       objectSchema `json:"input_schema"`
	}
	Messages []struct {
		Role    Role
		Content content
	}
}

// signature binds a thinking block to all that comes before message n.
func (q *messagesRequest) signature(n int) string {
	return digest(encode(q.System), encode(q.Tools), encode(q.Messages[:n]))
}

func (q *messagesRequest) conversation() (Conversation, error) {
	c := Conversation{Model: q.Model, System: q.System.text()}
	if q.MaxTokens < 1 {
		return c, errors.New("max_tokens: Field required")
	}
	for i, tool := range q.Tools {
		if tool.InputSchema.Type != "object" {
			return c, fmt.Errorf("tools.%d.input_schema.type: Input should be 'object'", i)
		}
		c.Tools = append(c.Tools, tool.Name)
	}
	ids := map[string]bool{}
	last := User
	for i, m := range q.Messages {
		if m.Role == "system" && i > 0 { // as Claude Code sends them, in the middle of a conversation
			c.System += "\n" + m.Content.text()
			continue
		}
		last = m.Role
		messages, err := q.message(i, ids)
		if err != nil {
			return c, fmt.Errorf("messages.%d: %w", i, err)
		}
		c.Messages = append(c.Messages, messages...)
	}
	if last != User {
		return c, errors.New("the conversation must end with a user message")
	}
	return c, nil
}

func (q *messagesRequest) message(i int, ids map[string]bool) ([]Message, error) {
	role, blocks := q.Messages[i].Role, q.Messages[i].Content
	if (role != User && role != Assistant) || len(blocks) == 0 {
		return nil, errors.New("a message needs content, and the role user or assistant")
	}
	var results []Message
	m := Message{Role: role, Text: blocks.text()}
	for j, b := range blocks {
		switch {
		case b.Type == "text":
			if strings.TrimSpace(b.Text) == "" {
				return nil, errors.New("text content blocks must contain non-whitespace text")
			}
		case b.Type == "image" && role == User:
			if err := checkImage(b.Source.MediaType, b.Source.Data); err != nil {
				return nil, err
			}
			m.Images++
		case b.Type == "tool_result" && role == User && j == len(results):
			images, err := b.Content.images()
			if err != nil {
				return nil, err
			}
			results = append(results, Message{Role: Tool, CallID: b.ToolUseID, Text: b.Content.text(), Images: images})
		case b.Type == "tool_use" && role == Assistant:
			if !identifier.MatchString(b.ID) || ids[b.ID] || !strings.HasPrefix(string(b.Input), "{") {
				return nil, errors.New("tool_use needs a valid, unique id and an object as its input")
			}
			ids[b.ID] = true
			m.Calls = append(m.Calls, ToolCall{b.ID, b.Name, string(b.Input)})
		case b.Type == "thinking" && role == Assistant:
			if b.Signature != q.signature(i) && q.Thinking.Binding.OnMismatch != "drop_block" {
				return nil, errors.New("invalid `signature` in `thinking` block: it is bound to a different conversation")
			}
			m.Reasoning = b.Signature == q.signature(i)
		default:
			return nil, fmt.Errorf("content.%d: a block of type %q is not allowed here", j, b.Type)
		}
	}
	if len(results) == len(blocks) {
		return results, nil
	}
	return append(results, m), nil
}

func (q *messagesRequest) render(id string, r Reply) (whole string, content, ending []event) {
	message := func(blocks []string, stop string, output int64) string {
		return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":%s,`+
			`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,`+
			`"cache_read_input_tokens":%d,"output_tokens":%d}}`,
			id, encode(q.Model), list(blocks), stop, r.Usage.Input, r.Usage.CacheWrite, r.Usage.CacheRead, output)
	}
	content = []event{newEvent("message_start", `"message":%s`, message(nil, "null", 1)), {"ping", `{"type":"ping"}`}}
	var blocks []string
	add := func(empty, full string, parts []string) {
		i := len(blocks)
		blocks = append(blocks, full)
		content = append(content, newEvent("content_block_start", `"index":%d,"content_block":%s`, i, empty))
		for _, part := range parts {
			content = append(content, newEvent("content_block_delta", `"index":%d,"delta":%s`, i, part))
		}
		content = append(content, newEvent("content_block_stop", `"index":%d`, i))
	}
	if q.Thinking.Type == "adaptive" || q.Thinking.Type == "enabled" {
		const thinking = `{"type":"thinking","thinking":%s,"signature":%q}`
		signature, shown := q.signature(len(q.Messages)), ""
		if q.Thinking.Display == "summarized" {
			shown = r.Thinking
		}
		add(fmt.Sprintf(thinking, `""`, ""), fmt.Sprintf(thinking, encode(shown), signature),
			append(deltas("thinking_delta", "thinking", pieces(shown)), deltas("signature_delta", "signature", []string{signature})...))
	}
	if r.Text != "" {
		add(`{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text","text":%s}`, encode(r.Text)),
			deltas("text_delta", "text", pieces(r.Text)))
	}
	stop := Stop("end_turn")
	for _, call := range r.Calls {
		const toolUse = `{"type":"tool_use","id":"toolu_%s","name":%s,"input":%s}`
		input := call.Args
		if !json.Valid([]byte(input)) {
			input = "{}"
		}
		add(fmt.Sprintf(toolUse, call.ID, encode(call.Name), "{}"), fmt.Sprintf(toolUse, call.ID, encode(call.Name), input),
			deltas("input_json_delta", "partial_json", pieces(call.Args)))
		stop = "tool_use"
	}
	if r.Stop != "" {
		stop = r.Stop
	}
	details := "null"
	if r.Category != "" {
		details = fmt.Sprintf(`{"type":"refusal","category":%q,"explanation":null}`, r.Category)
	}
	return message(blocks, encode(stop), r.Usage.Output), content, []event{
		newEvent("message_delta", `"delta":{"stop_reason":%q,"stop_sequence":null,"stop_details":%s},"usage":{"output_tokens":%d}`,
			stop, details, r.Usage.Output),
		{"message_stop", `{"type":"message_stop"}`},
	}
}

func deltas(kind, field string, parts []string) []string {
	var all []string
	for _, part := range parts {
		all = append(all, fmt.Sprintf(`{"type":%q,%q:%s}`, kind, field, encode(part)))
	}
	return all
}
