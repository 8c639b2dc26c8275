package engine

import (
	"context"
	"encoding/json"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/settings"
)

const stateVersion = 1

// state is all that a later launch needs, on any server.
type state struct {
	// Engine tells this state from the built-in loop's, which has no such field.
	Engine  string `json:"engine"`
	Version int    `json:"version"`
	// Session is the program's ID for its conversation, and Files are its own record of that: each is compressed, and
	// keyed by its path from the sandbox's home.
	Session string            `json:"session,omitempty"`
	Files   map[string][]byte `json:"files,omitempty"`
	// Told has a hash of each part of the brief as that conversation last had it.
	Told  map[string]string `json:"told,omitempty"`
	Taken []string          `json:"taken,omitempty"`
	// Unheard are the inputs that have been taken, but are not yet in Files.
	Unheard []message `json:"unheard,omitempty"`
	// Working is set when Files end in the middle of the work.
	Working bool            `json:"working,omitempty"`
	Open    *agent.Question `json:"open,omitempty"`
	// Outcome is set while the agent waits for an input.
	Outcome *agent.Outcome `json:"outcome,omitempty"`
	Journal []entry        `json:"journal,omitempty"`
}

type message struct {
	Text   string        `json:"text"`
	Images []agent.Image `json:"images,omitempty"`
}

func decodeState(saved []byte) (*state, error) {
	if len(saved) == 0 {
		return &state{Version: stateVersion}, nil
	}
	s := &state{}
	if err := json.Unmarshal(saved, s); err != nil || s.Version != stateVersion || (s.Outcome != nil && *s.Outcome == agent.Outcome{}) {
		return nil, &agent.Error{Cause: agent.CauseBadState}
	}
	return s, nil
}

func (r *run) save(ctx context.Context, filesMayHaveChanged bool) error {
	r.state.Journal = r.journal.copy()
	r.state.Open = r.tools.Open()
	return r.session.Store(ctx, r.state, filesMayHaveChanged)
}

// author returns the engine that saved a state. What cannot be read is left for the built-in loop to refuse.
func author(saved []byte) string {
	var head struct{ Engine string }
	if json.Unmarshal(saved, &head) != nil || head.Engine == "" {
		return settings.EngineBuiltin
	}
	return head.Engine
}

// TakenInputs is [agent.TakenInputs] for the state of any engine.
func TakenInputs(saved []byte) ([]string, error) {
	if author(saved) == settings.EngineBuiltin {
		return agent.TakenInputs(saved)
	}
	s, err := decodeState(saved)
	if err != nil {
		return nil, err
	}
	return s.Taken, nil
}

// Transcript is [agent.Transcript] for the state of any engine.
func Transcript(saved []byte, redact func(string) string) ([]agent.Message, error) {
	if author(saved) == settings.EngineBuiltin {
		return agent.Transcript(saved, redact)
	}
	s, err := decodeState(saved)
	if err != nil {
		return nil, err
	}
	return transcript(s.Journal, redact), nil
}
