package agent

import (
	"encoding/json"
	"strings"
)

// NewEnding makes the tool for [Session.Ending]. A call of it stops the agent, with its arguments as [Outcome.Ended].
func NewEnding[Args any](name, description string) Tool {
	return stopTool(name, description, func(args Args) (*Outcome, error) {
		ended, err := json.Marshal(args)
		return &Outcome{Ended: string(ended)}, err
	})
}

// Nudge fits words that send the model to finish or ask_human to a conversation that has neither.
func (s Session) Nudge(usual string) string {
	if s.Ending.Name == "" {
		return usual
	}
	first, _, _ := strings.Cut(usual, ". ")
	return first + ". Go on with the work, or end with " + s.Ending.Name + "."
}
