package agent

import (
	"cmp"
	"encoding/json"
	"slices"
)

// chatMessage is an assistant message or a piece of one. It has the fields that servers add for reasoning and expect
// back, which the SDK's accumulator would drop.
type chatMessage struct {
	Role             string            `json:"role"`
	Content          chatText          `json:"content"`
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage   `json:"extra_content,omitempty"`
	ToolCalls        []chatCall        `json:"tool_calls,omitempty"`
}

type chatCall struct {
	Index    int    `json:"index,omitempty"` // in a piece only
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// chatText is a string, which some servers send as a list of parts.
type chatText string

func (t *chatText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += chatText(part.Text)
	}
	return err
}

// reasoningDetail is a block of reasoning in OpenRouter's form, which has the signatures of the model behind it.
type reasoningDetail map[string]any

// join adds a piece to the block that it continues, and reports whether it does. Only text comes in pieces, and its
// signature comes last.
func (d reasoningDetail) join(piece reasoningDetail) bool {
	kind, _ := piece["type"].(string)
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	index, _ := d["index"].(float64)
	nextIndex, _ := piece["index"].(float64)
	signature, _ := d["signature"].(string)
	if field == "" || d["type"] != kind || index != nextIndex || signature != "" {
		return false
	}
	start, _ := d[field].(string)
	rest, _ := piece[field].(string)
	for name, value := range piece {
		if value != nil && value != "" {
			d[name] = value
		}
	}
	d[field] = start + rest
	return true
}

func (m *chatMessage) add(piece chatMessage) {
	m.Content += piece.Content
	m.ReasoningContent += piece.ReasoningContent
	m.Reasoning += piece.Reasoning
	m.ExtraContent = later(m.ExtraContent, piece.ExtraContent)
	for _, detail := range piece.ReasoningDetails {
		if n := len(m.ReasoningDetails); n == 0 || !m.ReasoningDetails[n-1].join(detail) {
			m.ReasoningDetails = append(m.ReasoningDetails, detail)
		}
	}
	for _, part := range piece.ToolCalls {
		m.addCall(part)
	}
}

func (m *chatMessage) addCall(part chatCall) {
	// Some servers give every call the index 0, and some give none an ID.
	i := len(m.ToolCalls) - 1
	for i >= 0 && (m.ToolCalls[i].Index != part.Index || part.ID != "" && m.ToolCalls[i].ID != part.ID) {
		i--
	}
	if i < 0 || part.Function.Name != "" && part.Function.Arguments != "" && isObject(string(m.ToolCalls[i].Function.Arguments)) {
		m.ToolCalls = append(m.ToolCalls, part)
		return
	}
	c := &m.ToolCalls[i]
	c.Function.Name = cmp.Or(c.Function.Name, part.Function.Name)
	c.Function.Arguments += part.Function.Arguments
	c.ExtraContent = later(c.ExtraContent, part.ExtraContent)
}

// later returns the second value, unless that is missing.
func later(first, second json.RawMessage) json.RawMessage {
	if second == nil || string(second) == "null" {
		return first
	}
	return second
}

// turn makes a finished message into turn number n.
func (m chatMessage) turn(n int) turn {
	t := turn{Text: string(m.Content)}
	for i, sent := range m.ToolCalls {
		c := call{ID: sent.ID, Name: sent.Function.Name, Args: unwrap(string(sent.Function.Arguments))}
		if c.ID == "" || slices.ContainsFunc(t.Calls, func(other call) bool { return other.ID == c.ID }) {
			c.ID = callID(n, i)
		}
		t.Calls = append(t.Calls, c)
		m.ToolCalls[i] = toChatCall(c)
		m.ToolCalls[i].ExtraContent = sent.ExtraContent
	}
	m.Role = "assistant"
	native, _ := json.Marshal(m) // its raw fields were decoded from JSON
	t.Native = []json.RawMessage{native}
	return t
}

// chatMessageOf returns a reply as it came, or else rebuilds it.
func chatMessageOf(t turn) chatMessage {
	var native chatMessage
	if len(t.Native) > 0 && json.Unmarshal(t.Native[0], &native) == nil {
		return native
	}
	m := chatMessage{Role: "assistant", Content: chatText(t.Text)}
	for _, c := range t.Calls {
		m.ToolCalls = append(m.ToolCalls, toChatCall(c))
	}
	return m
}

func toChatCall(c call) chatCall {
	out := chatCall{ID: c.ID, Type: "function"}
	out.Function.Name = c.Name
	out.Function.Arguments = arguments(c.object())
	return out
}

// needs are what a Chat Completions server insists on in the history. Each is learnt from a refusal, since the model's
// name does not tell which server has it, and another server may refuse the remedy.
type needs struct {
	// Signatures: Gemini wants one on each turn's first call, even if another model made it.
	Signatures bool `json:"signatures,omitempty"`
	// Reasoning: DeepSeek wants some with every reply.
	Reasoning bool `json:"reasoning,omitempty"`
	// Alternation: Mistral, and many templates, let the user speak only after the model.
	Alternation bool `json:"alternation,omitempty"`
}

// learn reports whether a refusal names a need that was not known.
func (n *needs) learn(refusal *providerError) bool {
	before := *n
	missing := refusal.mentions("missing", "must be passed back")
	n.Signatures = n.Signatures || missing && refusal.mentions("thought_signature")
	n.Reasoning = n.Reasoning || missing && refusal.mentions("reasoning_content")
	n.Alternation = n.Alternation || refusal.mentions("must alternate", "after role 'tool'")
	return *n != before
}

// unsigned is what Google documents for a call that has no signature.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// meeting fills in what the server needs and the message lacks.
func (m chatMessage) meeting(n needs) chatMessage {
	if n.Reasoning {
		m.ReasoningContent = cmp.Or(m.ReasoningContent, noText)
	}
	if n.Signatures && len(m.ToolCalls) > 0 {
		m.ToolCalls[0].ExtraContent = later(json.RawMessage(unsigned), m.ToolCalls[0].ExtraContent)
	}
	return m
}
