package model

import (
	"bytes"
	"encoding/json"
)

// meter reads one call's usage from the wire. Where the provider gives no final count, it estimates one.
type meter struct {
	endpoint endpoint
	request  []byte

	tokens     Tokens
	longWrites int64
	final      bool  // the provider's count is complete
	generated  int64 // bytes of output seen
}

const (
	bytesPerToken = 4
	// A run of base64 longer than this is an image or a signature, whose tokens do not grow with its bytes.
	longestCountedRun = 8000
)

// frame has the fields of a reply or stream event, in any of the three APIs, that bear on usage.
type frame struct {
	Type              string
	Usage             *wireUsage
	Message, Response struct{ Usage *wireUsage }
	Error, Delta      json.RawMessage
	Choices           []struct {
		Delta        json.RawMessage
		FinishReason string `json:"finish_reason"`
	}
}

type wireUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
	// CacheHit is DeepSeek's name for the cached part of the prompt.
	CacheHit int64 `json:"prompt_cache_hit_tokens"`

	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Long int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	// Iterations has the cost of compaction, which the totals leave out.
	Iterations []wireUsage `json:"iterations"`

	InputDetails  cacheDetails `json:"input_tokens_details"`
	PromptDetails cacheDetails `json:"prompt_tokens_details"`
}

type cacheDetails struct {
	Read         int64 `json:"cached_tokens"`
	Write        int64 `json:"cache_write_tokens"`
	WriteDetails struct {
		Long int64 `json:"ttl_12h_tokens"`
	} `json:"cache_write_tokens_details"`
}

// observeEvent takes the data of one stream event, and reports whether it may be an error message.
func (m *meter) observeEvent(data []byte) (isError bool) {
	f := parseFrame(data)
	m.generated += textBytes(f.Delta)
	for _, choice := range f.Choices {
		m.generated += textBytes(choice.Delta)
	}
	m.take(f.Message.Usage, false)
	m.take(f.Response.Usage, true)
	// Some servers put a running count on every chunk.
	running := len(f.Choices) > 0 && f.Choices[0].FinishReason == "" && textBytes(f.Choices[0].Delta) > 0
	m.take(f.Usage, !running)
	return f.isError() || !json.Valid(data)
}

// observeWhole is observeEvent for a reply that is not streamed.
func (m *meter) observeWhole(body []byte) (isError bool) {
	f := parseFrame(body)
	m.generated = int64(len(body))
	m.take(f.Usage, true)
	return f.isError() || !json.Valid(body)
}

func parseFrame(data []byte) frame {
	var f frame
	_ = json.Unmarshal(data, &f) // a field of another shape is skipped, and the rest is still read
	return f
}

func (f frame) isError() bool {
	return f.Type == "error" || f.Type == "response.failed" || (len(f.Error) > 0 && string(f.Error) != "null")
}

// take keeps the highest figures: counts are cumulative, and a later event may leave some out.
func (m *meter) take(u *wireUsage, final bool) {
	if u == nil {
		return
	}
	t, long := u.tokens(m.endpoint)
	if t.Total() <= 0 {
		return
	}
	if m.endpoint != messages {
		m.tokens.Input = 0 // it is what remains after the cache figures, which may come late
	}
	m.tokens = Tokens{
		Input:      max(m.tokens.Input, t.Input),
		Output:     max(m.tokens.Output, t.Output),
		CacheRead:  max(m.tokens.CacheRead, t.CacheRead),
		CacheWrite: max(m.tokens.CacheWrite, t.CacheWrite),
	}
	m.longWrites = max(m.longWrites, long)
	m.final = m.final || final
}

func (u wireUsage) tokens(e endpoint) (t Tokens, longWrites int64) {
	if e != messages {
		// OpenAI counts cached tokens within the input; Anthropic counts them beside it.
		input, output, cache := u.Input, u.Output, u.InputDetails
		if e == chat {
			input, output, cache = u.Prompt, u.Completion, u.PromptDetails
		}
		cache.Read = max(cache.Read, u.CacheHit)
		if input > 0 {
			output = max(output, u.Total-input) // Gemini bills for thinking, and counts it in the total alone
		}
		return Tokens{input - cache.Read - cache.Write, output, cache.Read, cache.Write}, cache.WriteDetails.Long
	}
	parts := u.Iterations
	if len(parts) == 0 {
		parts = []wireUsage{u}
	}
	for _, p := range parts {
		t = Tokens{t.Input + p.Input, t.Output + p.Output, t.CacheRead + p.CacheRead, t.CacheWrite + p.CacheWrite}
		longWrites += p.CacheCreation.Long
	}
	return t, longWrites
}

func (m *meter) result() (t Tokens, estimated bool) {
	t = m.tokens
	if m.final {
		return t, false
	}
	if t.Total() == t.Output {
		t.Input = estimateTokens(m.request)
	}
	t.Output = max(t.Output, (m.generated+bytesPerToken-1)/bytesPerToken)
	return t, true
}

// textBytes measures the generated text in a delta, which is either a string or an object.
func textBytes(delta json.RawMessage) int64 {
	var text string
	if len(delta) == 0 || json.Unmarshal(delta, &text) == nil {
		return int64(len(text))
	}
	var d struct {
		Text, Thinking, Content, Reasoning string
		ReasoningContent                   string                                          `json:"reasoning_content"`
		PartialJSON                        string                                          `json:"partial_json"`
		ToolCalls                          []struct{ Function struct{ Arguments string } } `json:"tool_calls"`
	}
	_ = json.Unmarshal(delta, &d) // as in parseFrame
	n := len(d.Text) + len(d.Thinking) + len(d.Content) + len(d.Reasoning) + len(d.ReasoningContent) + len(d.PartialJSON)
	for _, call := range d.ToolCalls {
		n += len(call.Function.Arguments)
	}
	return int64(n)
}

func estimateTokens(request []byte) int64 {
	var n int64
	for run := range bytes.FieldsFuncSeq(request, func(r rune) bool { return r == ' ' || r == '"' || r == '\\' }) {
		n += int64(min(len(run), longestCountedRun)) + 1
	}
	return n/bytesPerToken + 1
}
