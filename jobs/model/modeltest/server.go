package modeltest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Server is the scripted model. Set its fields before it serves.
type Server struct {
	Key    string // the API key that it accepts; empty accepts any
	Model  string // the model that it knows; empty knows all
	Script Script
	// Reviewer plays the independent reviewer, whose conversation Script never sees. If it is nil, that finds nothing.
	Reviewer Script
	// Dialect is whose Chat Completions it speaks.
	Dialect Dialect
	// Window, if set, is the most tokens that it reads. As Ollama does, it drops the oldest messages without a word.
	Window int64

	mu       sync.Mutex
	requests []Request
	reviews  []Request
	attempts map[string]int
}

// New returns a server that accepts one key.
func New(key string, script Script) *Server { return &Server{Key: key, Script: script} }

// Request is a request that the server received.
type Request struct {
	Conversation
	Header http.Header
	Body   []byte
	// Invalid says why the request was refused without consulting the script.
	Invalid string
}

// Requests returns every request so far, oldest first, but for the [Server.Reviews].
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// wire is one format's request, and its way of answering.
type wire interface {
	conversation() (Conversation, error)
	// render gives the reply both whole and as a stream, split where faults strike.
	render(id string, r Reply) (whole string, content, ending []event)
}

// common has the fields that all formats share.
type common struct {
	Model  string
	Stream bool
}

type event struct{ name, data string }

func newEvent(name, fields string, args ...any) event {
	return event{name, fmt.Sprintf(`{"type":%q,%s}`, name, fmt.Sprintf(fields, args...))}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, modelsPath) {
		s.serveModels(w, r)
		return
	}
	format := Format(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	request, conversation, refused := s.read(r, body)
	record := Request{Conversation: conversation, Header: r.Header.Clone(), Body: body}
	if refused != nil {
		_, record.Invalid = refused.render(format)
	}
	id := digest(string(body))
	attempt := s.record(id, record)
	if refused != nil {
		refused.write(w, format)
		return
	}

	conversation, tokens := s.fit(conversation, int64(len(body)/4))
	reply := s.scriptFor(conversation)(conversation)
	if reply.gate != nil {
		reply.gate.reach()
		select {
		case <-reply.gate.opened:
		case <-r.Context().Done():
			return
		}
	}
	fault := reply.always
	if attempt < len(reply.faults) {
		fault = &reply.faults[attempt]
	}
	var options common
	_ = json.Unmarshal(body, &options) // read has checked it
	if fault != nil && (fault.midway == 0 || fault.midway == errorEvent && !options.Stream) {
		fault.write(w, format)
		return
	}
	whole, content, ending := request.render(id, complete(reply, id, tokens))
	if options.Stream {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		answer(w, r, frames(content), frames(ending), fault)
	} else {
		w.Header().Set("Content-Type", "application/json")
		answer(w, r, whole[:len(whole)/2], whole[len(whole)/2:], fault)
	}
}

func answer(w http.ResponseWriter, r *http.Request, start, end string, fault *Fault) {
	fmt.Fprint(w, start)
	_ = http.NewResponseController(w).Flush() // a client that has gone needs nothing more
	switch {
	case fault == nil:
		fmt.Fprint(w, end)
	case fault.midway == errorEvent:
		fmt.Fprint(w, frames([]event{fault.event(Format(r.URL.Path))}))
	case fault.midway == stall:
		<-r.Context().Done()
	default:
		panic(http.ErrAbortHandler)
	}
}

func frames(events []event) string {
	var out strings.Builder
	for _, e := range events {
		if e.name != "" {
			fmt.Fprintf(&out, "event: %s\n", e.name)
		}
		fmt.Fprintf(&out, "data: %s\n\n", e.data)
	}
	return out.String()
}

func (s *Server) record(id string, r Request) (earlierAttempts int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.IsReview() {
		s.reviews = append(s.reviews, r)
	} else {
		s.requests = append(s.requests, r)
	}
	if s.attempts == nil {
		s.attempts = map[string]int{}
	}
	s.attempts[id]++
	return s.attempts[id] - 1
}

func (s *Server) read(r *http.Request, body []byte) (wire, Conversation, *Fault) {
	format := Format(r.URL.Path)
	request := map[Format]wire{Messages: &messagesRequest{}, Responses: &responsesRequest{}, Chat: &chatRequest{dialect: s.Dialect}}[format]
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if format == Messages && key == "" {
		key = r.Header.Get("X-Api-Key")
	}
	var c Conversation
	switch {
	case request == nil || r.Method != http.MethodPost:
		return nil, c, new(HTTPError(http.StatusNotFound, "Not found"))
	case s.Key != "" && key != s.Key:
		return nil, c, new(badKey(key))
	case format == Messages && r.Header.Get("Anthropic-Version") == "":
		return nil, c, new(HTTPError(http.StatusBadRequest, "anthropic-version: header is required"))
	}
	err := json.Unmarshal(body, request)
	if err == nil {
		c, err = request.conversation()
		c.Format = format
	}
	if err == nil {
		err = c.validate()
	}
	if err != nil {
		return nil, c, new(HTTPError(http.StatusBadRequest, err.Error()))
	}
	if s.Model != "" && c.Model != s.Model {
		return nil, c, new(unknownModel(c.Model))
	}
	return request, c, nil
}

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// validate applies the rules that all formats share.
func (c Conversation) validate() error {
	if c.Model == "" || len(c.Messages) == 0 {
		return errors.New("a model and at least one message are required")
	}
	for i, name := range c.Tools {
		if !identifier.MatchString(name) || slices.Contains(c.Tools[:i], name) {
			return fmt.Errorf("tools.%d: names must be unique and match %s", i, identifier)
		}
	}
	var open []ToolCall
	for _, m := range c.Messages {
		if m.Role == Tool {
			i := slices.IndexFunc(open, func(call ToolCall) bool { return call.ID == m.CallID })
			if i < 0 {
				return fmt.Errorf("the result %q answers no call of the previous turn", m.CallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		open = slices.Clone(m.Calls)
	}
	if len(open) > 0 {
		return fmt.Errorf("the call %q has no result immediately after it", open[0].ID)
	}
	return nil
}

// fit returns what the model reads of a conversation, and its tokens.
func (s *Server) fit(c Conversation, tokens int64) (Conversation, int64) {
	if s.Window == 0 {
		return c, tokens
	}
	for tokens > s.Window && len(c.Messages) > 1 {
		tokens -= int64(len(encode(c.Messages[0].Text)) / 4)
		c.Messages = c.Messages[1:]
	}
	return c, min(tokens, s.Window)
}

func complete(r Reply, id string, promptTokens int64) Reply {
	r.Calls = slices.Clone(r.Calls)
	size := len(r.Text)
	for i := range r.Calls {
		r.Calls[i].ID = fmt.Sprintf("%s%d", id, i)
		size += len(r.Calls[i].Args)
	}
	if r.Usage == (Usage{}) {
		r.Usage = Usage{Input: promptTokens, Output: int64(size/4 + 1)}
	}
	return r
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:10])
}

// pieces splits text as a stream would, so that clients must put it together.
func pieces(text string) []string {
	var out []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max(16, len(runes)/8)) {
		out = append(out, string(piece))
	}
	return out
}

func list(items []string) string { return "[" + strings.Join(items, ",") + "]" }
