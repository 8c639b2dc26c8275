package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

const maxMalformed = 3

// Engine is the built-in agent. It keeps nothing between runs and is safe for concurrent use. The zero value has the
// default limits.
type Engine struct {
	Attempts   int           // at one model turn; MaxAttempts
	FirstDelay time.Duration // before the first retry; FirstDelay
}

// run is one call of Run.
type run struct {
	*Toolbox
	engine Engine
	state  *state
	system string
	// window is the model's context in tokens, as the operator or the provider has said. It is zero if neither has.
	window int64
}

// Run works until the agent has an outcome. On a state that already has one, and with no new input, it returns that
// outcome without calling the model. An input that arrives during the last turn is not taken in: see [TakenInputs].
//
// A failure to tell people about is an [*Error]. Any other error comes from the context, the ledger, the workspace, Inputs
// or Save. In every case a later Run can go on from the state that was last saved.
func (e Engine) Run(ctx context.Context, session Session) (*Outcome, error) {
	r, err := e.begin(session)
	if err != nil {
		return nil, err
	}
	for {
		if r.state.Outcome == nil && len(r.state.pending()) > 0 {
			if outcome, err := r.runCalls(ctx); outcome != nil || err != nil {
				return outcome, err
			}
		}
		if r.state.Malformed >= maxMalformed {
			r.state.Malformed = 0 // a retry starts afresh
			return nil, cmp.Or[error](r.save(ctx, false), &Error{Cause: r.state.confusion()})
		}
		if err := r.takeInputs(ctx); err != nil {
			return nil, err
		}
		if r.state.Outcome != nil {
			return r.state.Outcome, nil
		}
		if err := r.modelTurn(ctx); err != nil {
			return nil, err
		}
	}
}

func (e Engine) begin(session Session) (*run, error) {
	r := &run{Toolbox: newToolbox(session, nil, basicTools(session)), engine: e}
	var err error
	if r.state, err = decodeState(session.State); err != nil {
		r.logf("The saved conversation cannot be read: %v", errors.Unwrap(err))
		return nil, err
	}
	r.open = r.state.Open
	if r.system, err = SystemPrompt(); err != nil {
		return nil, err
	}
	r.state.CacheKey = cmp.Or(r.state.CacheKey, rand.Text())
	r.window = r.session.Model.ContextTokens()
	r.bind()
	return r, nil
}

// confusion says why the latest reply could not be acted on.
func (s *state) confusion() Cause {
	if s.Turns[len(s.Turns)-1].Text == cutOff {
		return CauseCutOff
	}
	return CauseConfused
}

// modelTurn gets one reply and stores it, with the answer to it if it calls nothing that can be run.
func (r *run) modelTurn(ctx context.Context) error {
	if len(r.state.Turns) == 0 {
		return errors.New("the agent has no input to begin with")
	}
	if err := r.makeRoom(ctx); err != nil {
		return err
	}
	if err := r.warnOfLimits(ctx); err != nil {
		return err
	}
	r.logf("── Turn %d ──", countReplies(r.state.Turns)+1)
	reply, err := r.ask(ctx)
	if err != nil {
		return err
	}
	t := reply.turn
	t.FromModel = true
	t.Text = strings.TrimSpace(t.Text)
	for _, said := range []string{reply.thoughts, t.Text} {
		if said != "" {
			r.logf("%s", said)
		}
	}
	for i, c := range t.Calls {
		t.Calls[i] = r.straighten(c)
	}
	var followUp string
	switch {
	case reply.stop == stopMaxTokens:
		// Only the text of a reply that was cut off is kept: its reasoning may be unsigned, and its last call half
		// written.
		t, followUp = turn{FromModel: true, Text: t.Text}, cutOff
		r.state.Malformed++
	case reply.stop == stopGarbled:
		followUp = garbled
		r.state.Malformed++
	case len(t.Calls) > 0:
	case reply.stop == stopPaused:
		followUp = carryOn
	default:
		followUp = r.session.Nudge(nudge)
		r.state.Malformed++
	}
	if t.Text == "" && len(t.Calls) == 0 {
		t = turn{FromModel: true, Text: noText} // providers refuse an empty turn, and reasoning that leads to nothing
	}
	r.state.Turns = append(r.state.Turns, t)
	if followUp != "" {
		r.logf("Errand: %s", followUp)
		r.state.tell(followUp)
	}
	return r.save(ctx, false)
}

func (r *run) save(ctx context.Context, filesMayHaveChanged bool) error {
	r.state.Open = r.open
	return r.session.Store(ctx, r.state, filesMayHaveChanged)
}

// Store encodes an engine's state and hands it to Save.
func (s Session) Store(ctx context.Context, state any, filesMayHaveChanged bool) error {
	saved, err := json.Marshal(state)
	if err == nil {
		err = s.Save(ctx, saved, filesMayHaveChanged)
	}
	if err != nil {
		return fmt.Errorf("save the conversation: %w", err)
	}
	return nil
}
