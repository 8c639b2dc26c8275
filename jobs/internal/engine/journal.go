package engine

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	maxEntryBytes = 20_000
	// maxJournalBytes bounds what a program's own reports add in one run.
	maxJournalBytes = 16 << 20
)

// entry is an input, or what the agent said and did next.
type entry struct {
	FromAgent bool   `json:"from_agent,omitempty"`
	Text      string `json:"text,omitempty"`
	Images    int    `json:"images,omitempty"`
	Calls     []call `json:"calls,omitempty"`
}

type call struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name"`
	Args   string `json:"args,omitempty"`
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// journal is the conversation for people to read, in the job's log and in the dashboard. Apart from the inputs and
// Errand's own tools, it holds what the program reported, which nothing confirms.
type journal struct {
	log, told io.Writer

	mu       sync.Mutex
	entries  []entry
	reported int // bytes
}

func (j *journal) logf(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	writeLine(j.log, fmt.Sprintf(format, args...))
}

// writeLine never fails: a log that cannot be written must not stop the work.
func writeLine(w io.Writer, text string) { _, _ = fmt.Fprintln(w, plaintext.Printable(text)) }

func (j *journal) input(id string, m message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry{Text: m.Text, Images: len(m.Images)})
	writeLine(j.told, "── Input "+id+" ──\n"+plaintext.ClipMiddle(m.Text, maxEntryBytes))
}

// errandCall adds a call that the toolbox has logged.
func (j *journal) errandCall(name, args, result string, failed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.add(call{Name: name, Args: j.fit(args), Result: j.fit(result), Failed: failed})
}

func (j *journal) said(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	text = j.fit(strings.TrimSpace(text))
	if text != "" {
		j.entries = append(j.entries, entry{FromAgent: true, Text: text})
		writeLine(j.log, text)
	}
}

func (j *journal) called(id, name, args string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if c := (call{ID: j.fit(id), Name: plaintext.OneLine(j.fit(name)), Args: j.fit(args)}); c.Name != "" {
		j.add(c)
		writeLine(j.log, "▶ "+c.Name+" "+plaintext.ClipMiddle(c.Args, 2000))
	}
}

// returned gives a call its result. The result of a call that was not reported is dropped.
func (j *journal) returned(id, result string, failed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range slices.Backward(j.entries) {
		if i := slices.IndexFunc(e.Calls, func(c call) bool { return c.ID == id && c.Result == "" }); i >= 0 {
			c := &e.Calls[i]
			c.ID = ""
			c.Result = cmp.Or(j.fit(strings.TrimSpace(result)), "(no output)")
			c.Failed = failed
			writeLine(j.told, c.Result)
			return
		}
		if !e.FromAgent {
			return // IDs may repeat between launches
		}
	}
}

func (j *journal) add(c call) {
	if n := len(j.entries); n == 0 || !j.entries[n-1].FromAgent {
		j.entries = append(j.entries, entry{FromAgent: true})
	}
	last := &j.entries[len(j.entries)-1]
	last.Calls = append(last.Calls, c)
}

// fit shortens a report, to nothing once a program has reported too much.
func (j *journal) fit(text string) string {
	const overhead = 64
	text = plaintext.Printable(plaintext.ClipMiddle(text, maxEntryBytes))
	j.reported += len(text) + overhead
	if j.reported > maxJournalBytes {
		return ""
	}
	return text
}

func (j *journal) copy() []entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	entries := slices.Clone(j.entries)
	for i := range entries {
		entries[i].Calls = slices.Clone(entries[i].Calls)
	}
	return entries
}

func transcript(entries []entry, redact func(string) string) []agent.Message {
	messages := make([]agent.Message, len(entries))
	for i, e := range entries {
		messages[i] = agent.Message{FromAgent: e.FromAgent, Text: redact(e.Text), Images: e.Images}
		for _, c := range e.Calls {
			arguments := agent.ReadArguments(c.Args, "input", redact) // some programs' tools take plain text
			messages[i].Calls = append(messages[i].Calls, agent.ToolCall{
				Name: redact(c.Name), Arguments: arguments, Result: redact(c.Result), Failed: c.Failed,
			})
		}
	}
	return messages
}
