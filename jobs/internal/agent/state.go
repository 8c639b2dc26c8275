package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const stateVersion = 1

// state is a conversation. Turns are only ever added, since providers cache by prefix and bind reasoning to it. The
// few methods that rewrite the past all go through rewritten.
type state struct {
	Version int `json:"version"`
	// Binding is a hash of the provider, model, system prompt and tools under which the native replies were made.
	Binding string `json:"binding"`
	// Model names the provider and the model alone, and Needs is what their server has been found to insist on.
	Model string `json:"model,omitempty"`
	Needs needs  `json:"needs,omitzero"`
	// Tools are those that the model is shown.
	Tools []ToolSpec `json:"tools,omitempty"`
	// Count is what the provider has said of the conversation's size.
	Count count `json:"count,omitzero"`
	// Warned has the limits of which the model has been told that they are near.
	Warned map[string]urgency `json:"warned,omitempty"`
	// CacheKey groups the conversation's requests at the provider.
	CacheKey string   `json:"cache_key"`
	Taken    []string `json:"taken"`
	// Told has a hash of each part of the brief as the model last saw it.
	Told map[string]string `json:"told"`
	// Open is the latest question, until the agent goes back to work.
	Open *Question `json:"open,omitempty"`
	// Outcome is set while the agent waits for an input.
	Outcome   *Outcome `json:"outcome,omitempty"`
	Malformed int      `json:"malformed,omitempty"` // replies in a row
	// Recent has the signatures of the turns since the last input, by which a model that repeats itself is noticed.
	Recent []string `json:"recent,omitempty"`
	// Said has every input and question in its own words, which no summary replaces.
	Said []string `json:"said,omitempty"`
	// Reports has the indexes in Said of the inputs that no person wrote.
	Reports []int `json:"reports,omitempty"`
	// Start is the first turn that the model is still shown.
	Start int    `json:"start,omitempty"`
	Turns []turn `json:"turns"`

	// portable is set when the model's reasoning stays valid after a change to what came before it.
	portable bool
}

// turn is a message to the model, or a reply from it together with the results of its calls.
type turn struct {
	FromModel bool    `json:"from_model,omitempty"`
	Text      string  `json:"text,omitempty"`
	Images    []Image `json:"images,omitempty"`
	Calls     []call  `json:"calls,omitempty"`
	// Native is the reply as the provider sent it, reasoning included. Without it the reply is rebuilt from Text and
	// Calls, which any provider accepts.
	Native []json.RawMessage `json:"native,omitempty"`
}

type call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args string `json:"args"`
	// Result is empty while the call is pending.
	Result  string `json:"result,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
	// Images are part of the result.
	Images []Image `json:"images,omitempty"`
	// Public, if set, is shown to people in place of the result.
	Public string `json:"public,omitempty"`
	// Stopped marks a call that became an outcome. It gets its result when the next input comes.
	Stopped bool `json:"stopped,omitempty"`
}

// object returns the arguments if they are a JSON object, as providers demand of the history, or else an empty one.
func (c call) object() string {
	if !isObject(c.Args) {
		return "{}"
	}
	return c.Args
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// TakenInputs returns the IDs of the inputs that a saved state has taken in, oldest first. A nil state has none.
func TakenInputs(saved []byte) ([]string, error) {
	s, err := decodeState(saved)
	if err != nil {
		return nil, err
	}
	return s.Taken, nil
}

func decodeState(saved []byte) (*state, error) {
	s := &state{Told: map[string]string{}}
	if len(saved) == 0 {
		s.Version = stateVersion
		return s, nil
	}
	if err := json.Unmarshal(saved, s); err != nil {
		return nil, &Error{CauseBadState, err}
	}
	if s.Version != stateVersion || s.Told == nil || s.Start < 0 || s.Start > len(s.Turns) {
		return nil, &Error{CauseBadState, fmt.Errorf("state has format %d, not %d", s.Version, stateVersion)}
	}
	if s.Outcome != nil && (*s.Outcome == Outcome{} || len(s.pending()) != 1) {
		return nil, &Error{CauseBadState, errors.New("state has an outcome but no call that waits on it")}
	}
	return s, nil
}

// pending returns the calls that have no result yet. Only the last turn can have any.
func (s *state) pending() []*call {
	if len(s.Turns) == 0 {
		return nil
	}
	var open []*call
	calls := s.Turns[len(s.Turns)-1].Calls
	for i := range calls {
		if calls[i].Result == "" {
			open = append(open, &calls[i])
		}
	}
	return open
}

func (s *state) tell(text string, images ...Image) {
	s.Turns = append(s.Turns, turn{Text: text, Images: images})
}

// rewritten follows a change to what the model has already been shown. It reports whether that cost any reasoning.
func (s *state) rewritten() bool {
	s.Count = count{}
	return !s.portable && s.forgetReasoning()
}

// forgetReasoning makes the history acceptable under any provider, model, prompt and tools. It reports whether there
// was anything to forget.
func (s *state) forgetReasoning() bool {
	s.Count = count{}
	had := slices.ContainsFunc(s.Turns, func(t turn) bool { return t.Native != nil })
	for i := range s.Turns {
		s.Turns[i].Native = nil
		for j := range s.Turns[i].Calls {
			s.Turns[i].Calls[j].ID = callID(i, j)
		}
	}
	return had
}

// callID has nine letters and digits, the only form that every provider accepts.
func callID(turn, index int) string { return fmt.Sprintf("c%05dx%02d", turn, index) }

// shrink makes room by removing long output from all but the latest turns. What people said is kept. It reports
// whether it removed anything.
func (s *state) shrink() bool {
	const keptTurns, shortResult = 3, 1000
	shrunk := false
	for _, t := range s.visible()[:max(0, len(s.visible())-keptTurns)] {
		for i := range t.Calls {
			if c := &t.Calls[i]; !c.Stopped && len(c.Result) > shortResult {
				c.Result = outputRemoved
				shrunk = true
			}
		}
	}
	if shrunk {
		s.rewritten()
	}
	return shrunk
}
