// Package modeltest is a scripted model: an [http.Handler] that speaks Anthropic Messages, OpenAI Responses and Chat
// Completions, streamed or not, and refuses the malformed requests that those APIs are documented to refuse.
//
// A [Script] is a function of the conversation, so one server can serve many jobs, across retries and restarts.
package modeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Script chooses the next reply. It may be called concurrently, and more than once for the same conversation.
type Script func(Conversation) Reply

// Steps gives the first reply to a conversation with no assistant turn, the second after one, and so on. Past the last
// step it answers with HTTP 400.
func Steps(replies ...Reply) Script {
	return func(c Conversation) Reply {
		if n := c.Turns(); n < len(replies) {
			return replies[n]
		}
		return Fail(HTTPError(http.StatusBadRequest, fmt.Sprintf("the script ends after %d steps", len(replies))))
	}
}

// Format is a wire format.
type Format string

// The formats, named by their paths.
const (
	Messages  Format = "/v1/messages"
	Responses Format = "/v1/responses"
	Chat      Format = "/v1/chat/completions"
)

// Role says who a message is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Conversation is a request, in the same terms for every format.
type Conversation struct {
	Format   Format
	Model    string
	System   string
	Tools    []string
	Messages []Message
}

// Message is what the user said, one assistant turn, or the result of one tool call.
type Message struct {
	Role      Role
	Text      string
	Images    int
	Calls     []ToolCall // of an assistant turn
	Reasoning bool       // the assistant turn came back with its reasoning intact
	CallID    string     // of a result
}

// Turns is the number of assistant turns so far.
func (c Conversation) Turns() int {
	n := 0
	for _, m := range c.Messages {
		if m.Role == Assistant {
			n++
		}
	}
	return n
}

// Text is all that the model has been told by the user and by tools.
func (c Conversation) Text() string { return told(c.Messages) }

// Last is what the model has been told since its latest turn.
func (c Conversation) Last() string {
	start := len(c.Messages)
	for start > 0 && c.Messages[start-1].Role != Assistant {
		start--
	}
	return told(c.Messages[start:])
}

// Contains reports whether Text holds s.
func (c Conversation) Contains(s string) bool { return strings.Contains(c.Text(), s) }

// Offers reports whether the request lists a tool.
func (c Conversation) Offers(tool string) bool { return slices.Contains(c.Tools, tool) }

func told(messages []Message) string {
	var texts []string
	for _, m := range messages {
		if m.Role != Assistant {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// ToolCall is a call of a tool. In a reply, the server chooses the ID.
type ToolCall struct {
	ID, Name string
	Args     string // JSON, unless a test wants otherwise
}

// Stop is an unusual reason for a reply to end.
type Stop string

// The stop reasons. A format that lacks one uses its nearest.
const (
	MaxTokens     Stop = "max_tokens"
	Refusal       Stop = "refusal"
	PauseTurn     Stop = "pause_turn"
	ContextWindow Stop = "model_context_window_exceeded"
)

// Usage is the token count that a reply reports. No token is in two kinds.
type Usage struct{ Input, Output, CacheRead, CacheWrite int64 }

// Reply is one turn of the model.
type Reply struct {
	Text  string
	Calls []ToolCall
	Stop  Stop
	// Thinking is what a Claude model says between its calls. It shows only if the request asks for that.
	Thinking string
	// Category is Anthropic's reason for a refusal.
	Category string
	Usage    Usage // if zero, it is worked out from the sizes of the request and the reply

	gate   *Gate
	faults []Fault
	always *Fault
}

// Args are a tool's arguments.
type Args map[string]any

// Say replies with text and no tool call.
func Say(text string) Reply { return Reply{Text: text} }

// Call replies with a call of one tool. It panics if args, often an [Args], cannot be encoded as JSON.
func Call(tool string, args any) Reply {
	if args == nil {
		args = Args{}
	}
	return Reply{Calls: []ToolCall{{Name: tool, Args: encode(args)}}}
}

// Bash calls the bash tool.
func Bash(command string) Reply { return Call("bash", Args{"command": command}) }

// WriteFile calls the write_file tool.
func WriteFile(path, content string) Reply {
	return Call("write_file", Args{"path": path, "content": content})
}

// EditFile calls the edit_file tool.
func EditFile(path, from, to string) Reply {
	return Call("edit_file", Args{"path": path, "old": from, "new": to})
}

// Ask calls the ask_human tool.
func Ask(question, assumption string, options ...string) Reply {
	return Call("ask_human", Args{"question": question, "assumption": assumption, "options": append([]string{}, options...)})
}

// Finish calls the finish tool.
func Finish(title, summary string) Reply {
	return Call("finish", Args{"title": title, "summary": summary})
}

// Fail answers with a fault, however often it is asked.
func Fail(f Fault) Reply { return Reply{Text: "This reply does not arrive whole.", always: &f} }

// Saying adds text before the calls.
func (r Reply) Saying(text string) Reply { r.Text = text; return r }

// And adds another reply's calls to this turn.
func (r Reply) And(other Reply) Reply { r.Calls = slices.Concat(r.Calls, other.Calls); return r }

// Using sets the reported usage.
func (r Reply) Using(u Usage) Reply { r.Usage = u; return r }

// Stopping sets the stop reason.
func (r Reply) Stopping(s Stop) Reply { r.Stop = s; return r }

// After holds the reply back until the gate is open.
func (r Reply) After(g *Gate) Reply { r.gate = g; return r }

// Failing answers with a fault. One that strikes midway does so after this reply's content.
func (r Reply) Failing(f Fault) Reply { r.always = &f; return r }

// FailingFirst answers the first attempts at the same request with these faults, one each.
func (r Reply) FailingFirst(faults ...Fault) Reply { r.faults = faults; return r }

// Gate lets a test act while the model is "thinking".
type Gate struct {
	reached, opened chan struct{}
	reach, open     func()
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	g := &Gate{reached: make(chan struct{}), opened: make(chan struct{})}
	g.reach = sync.OnceFunc(func() { close(g.reached) })
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

// Reached is closed once a request has come to the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Open lets all requests through, now and later.
func (g *Gate) Open() { g.open() }

func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("modeltest: encode %T: %v", v, err))
	}
	return string(text)
}
