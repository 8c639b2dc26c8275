package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
)

// stoppingTools are those whose calls are addressed to people, and whose results are what people said.
var stoppingTools = []string{"ask_human", "keep_waiting", "request_host", "finish"}

// HandOver prepares a session for the named engine. No engine can read another's conversation, so where a thread has
// changed engines the session begins a new one, whose first input is what was said in the old.
func HandOver(session agent.Session, name string) (agent.Session, error) {
	if len(session.State) == 0 || author(session.State) == name {
		return session, nil
	}
	earlier, err := Transcript(session.State, verbatim)
	if err != nil {
		return session, err
	}
	first, inputs := agent.Input{ID: "handover", Text: recap(earlier)}, session.Inputs
	session.State = nil
	session.Inputs = func(ctx context.Context) ([]agent.Input, error) {
		later, err := inputs(ctx)
		return slices.Insert(later, 0, first), err
	}
	return session, nil
}

func verbatim(text string) string { return text }

// recap retells a conversation without the work in it, which the files show.
func recap(messages []agent.Message) string {
	parts := []string{"# Earlier\n\nThis work began in a conversation that cannot be resumed. The files are as that " +
		"left them. This is what was said there, oldest first."}
	for _, m := range messages {
		if !m.FromAgent {
			parts = append(parts, m.Text)
		}
		for _, call := range m.Calls {
			if !slices.Contains(stoppingTools, call.Name) || call.Failed {
				continue
			}
			var arguments []string
			for _, a := range call.Arguments {
				arguments = append(arguments, a.Name+": "+a.Value)
			}
			parts = append(parts, fmt.Sprintf("You called %s:\n%s", call.Name, agent.Untrusted(strings.Join(arguments, "\n"))))
			if call.Result != "" && call.Result != recorded {
				parts = append(parts, call.Result)
			}
		}
	}
	return strings.Join(parts, "\n\n")
}
