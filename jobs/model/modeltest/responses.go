package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type responsesRequest struct {
	common
	Instructions string
	Include      []string
	Input        responsesInput
	Tools        []responsesTool
}

type responsesInput []responsesItem

type responsesItem struct {
	Type, ID         string
	Role             Role
	Content, Output  content
	Name             string
	Arguments        arguments
	CallID           string `json:"call_id"`
	EncryptedContent string `json:"encrypted_content"`
	Summary          json.RawMessage
	Input, Namespace string
	Tools            []responsesTool
}

func (in *responsesInput) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]responsesItem)(in))
	}
	*in = responsesInput{{Role: User}}
	return json.Unmarshal(data, &(*in)[0].Content)
}

func (q *responsesRequest) conversation() (Conversation, error) {
	c := Conversation{Model: q.Model, System: q.Instructions}
	for i, tool := range q.offered() {
		if tool.Type == "function" && tool.Parameters.Type != "object" {
			return c, fmt.Errorf("tools[%d].parameters must be a schema of type object", i)
		}
		c.Tools = append(c.Tools, tool.fullName())
	}
	for i, item := range q.Input {
		if err := q.add(&c, item); err != nil {
			return c, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	for _, m := range c.Messages {
		if m.Reasoning && m.Text == "" && len(m.Calls) == 0 {
			return c, errors.New("an item of type 'reasoning' was provided without its required following item")
		}
	}
	return c, nil
}

func (q *responsesRequest) add(c *Conversation, item responsesItem) error {
	// The items of one assistant turn come one after another.
	turn := func() *Message {
		if n := len(c.Messages); n == 0 || c.Messages[n-1].Role != Assistant {
			c.Messages = append(c.Messages, Message{Role: Assistant})
		}
		return &c.Messages[len(c.Messages)-1]
	}
	switch {
	case item.Type == "reasoning":
		// Nothing is stored here, so reasoning can only come back encrypted.
		if item.EncryptedContent != digest(item.ID, q.Model) || item.Summary == nil {
			return errors.New("the encrypted content could not be verified")
		}
		turn().Reasoning = true
	case item.Type == "additional_tools":
	case item.Type == "function_call", item.Type == "custom_tool_call", item.Type == "tool_search_call":
		m := turn()
		if item.ID != "" && q.reasons() && !m.Reasoning {
			return errors.New("an item of type 'function_call' was provided without its required 'reasoning' item")
		}
		m.Calls = append(m.Calls, item.call())
	case item.Type == "function_call_output", item.Type == "custom_tool_call_output", item.Type == "tool_search_output":
		m, err := item.Output.message(Tool, "input_text", "input_image")
		m.CallID = item.CallID
		c.Messages = append(c.Messages, m)
		return err
	case item.Role == Assistant:
		m, err := item.Content.message(Assistant, "output_text", "refusal")
		turn().Text += m.Text
		return err
	case item.Role == User:
		m, err := item.Content.message(User, "input_text", "input_image")
		c.Messages = append(c.Messages, m)
		return err
	case item.Role == "system" || item.Role == "developer":
		c.System += item.Content.text()
	default:
		return fmt.Errorf("unknown item type %q", item.Type)
	}
	return nil
}

func (q *responsesRequest) reasons() bool {
	return slices.Contains(q.Include, "reasoning.encrypted_content")
}

// responsesStream collects a response's items and the events that announce them.
type responsesStream struct {
	items  []string
	events []event
}

func (s *responsesStream) emit(name, fields string, args ...any) {
	numbered := fmt.Sprintf(`"sequence_number":%d,`, len(s.events)) + fields
	s.events = append(s.events, newEvent("response."+name, numbered, args...))
}

func (s *responsesStream) item(empty, full string, between func()) {
	s.emit("output_item.added", `"output_index":%d,"item":%s`, len(s.items), empty)
	between()
	s.emit("output_item.done", `"output_index":%d,"item":%s`, len(s.items), full)
	s.items = append(s.items, full)
}

func (s *responsesStream) message(id, kind, field, text string) {
	const message = `{"type":"message","id":"msg_%s","role":"assistant","status":%q,"content":[%s]}`
	part := func(text string) string {
		if kind == "refusal" {
			return fmt.Sprintf(`{"type":"refusal","refusal":%s}`, encode(text))
		}
		return fmt.Sprintf(`{"type":"output_text","text":%s,"annotations":[]}`, encode(text))
	}
	at := fmt.Sprintf(`"item_id":"msg_%s","output_index":%d,"content_index":0`, id, len(s.items))
	s.item(fmt.Sprintf(message, id, "in_progress", ""), fmt.Sprintf(message, id, "completed", part(text)), func() {
		s.emit("content_part.added", `%s,"part":%s`, at, part(""))
		for _, piece := range pieces(text) {
			s.emit(kind+".delta", `%s,"delta":%s`, at, encode(piece))
		}
		s.emit(kind+".done", `%s,%q:%s`, at, field, encode(text))
		s.emit("content_part.done", `%s,"part":%s`, at, part(text))
	})
}

func (s *responsesStream) call(c ToolCall, tool responsesTool) {
	if whole := tool.unstreamedCall(c); whole != "" {
		s.item(whole, whole, func() {})
		return
	}
	item := func(status, args string) string {
		return fmt.Sprintf(`{"type":"function_call","id":"fc_%s","call_id":"call_%[1]s",%s,"arguments":%s,"status":%q}`,
			c.ID, tool.nameFields(), encode(args), status)
	}
	at := fmt.Sprintf(`"item_id":"fc_%s","output_index":%d`, c.ID, len(s.items))
	s.item(item("in_progress", ""), item("completed", c.Args), func() {
		for _, piece := range pieces(c.Args) {
			s.emit("function_call_arguments.delta", `%s,"delta":%s`, at, encode(piece))
		}
		s.emit("function_call_arguments.done", `%s,"arguments":%s`, at, encode(c.Args))
	})
}

func (q *responsesRequest) render(id string, r Reply) (whole string, content, ending []event) {
	var s responsesStream
	response := func(status, incomplete, usage string) string {
		return fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":0,"model":%s,"status":%q,"error":null,`+
			`"incomplete_details":%s,"output":%s,"usage":%s}`, id, encode(q.Model), status, incomplete, list(s.items), usage)
	}
	s.emit("created", `"response":%s`, response("in_progress", "null", "null"))
	if q.reasons() {
		start := fmt.Sprintf(`{"type":"reasoning","id":"rs_%s","summary":[]`, id)
		s.item(start+"}", fmt.Sprintf(`%s,"encrypted_content":%q}`, start, digest("rs_"+id, q.Model)), func() {})
	}
	if r.Stop == Refusal {
		s.message(id, "refusal", "refusal", strings.TrimSpace(r.Text+" I cannot help with that."))
	} else if r.Text != "" {
		s.message(id, "output_text", "text", r.Text)
	}
	for _, call := range r.Calls {
		s.call(call, q.tool(call.Name))
	}
	status, incomplete := "completed", "null"
	if r.Stop == MaxTokens || r.Stop == ContextWindow {
		status, incomplete = "incomplete", `{"reason":"max_output_tokens"}`
	}
	whole = response(status, incomplete, r.Usage.openAI("input", "output"))
	s.emit(status, `"response":%s`, whole)
	last := len(s.events) - 1
	return whole, s.events[:last], s.events[last:]
}

// openAI counts cached tokens within the input.
func (u Usage) openAI(in, out string) string {
	input := u.Input + u.CacheRead + u.CacheWrite
	return fmt.Sprintf(`{"%s_tokens":%d,"%s_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
		`"%s_tokens":%d,"%s_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		in, input, in, u.CacheRead, u.CacheWrite, out, u.Output, out, input+u.Output)
}
