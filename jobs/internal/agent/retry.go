package agent

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/model"
)

// How a turn is retried while its failure is transient, whichever engine runs.
const (
	MaxAttempts = 8
	// FirstDelay comes before the first retry, and is doubled for each further one, up to MaxDelay.
	FirstDelay = 2 * time.Second
	MaxDelay   = time.Minute
	// MaxRetryAfter is the longest wait that a provider may ask for. Beyond it the run fails at once.
	MaxRetryAfter = 5 * time.Minute
)

// ask gets one whole reply to the conversation. The extra turn is a last message for this request alone, and is not stored.
// The SDKs' own retries are off, as they do not cover a stream that breaks.
func (r *run) ask(ctx context.Context, extra ...turn) (reply, error) {
	gateway := r.session.Model
	delay := cmp.Or(r.engine.FirstDelay, FirstDelay)
	for attempt := 1; ; {
		p := prompt{
			model: gateway.Name(), system: r.system, cacheKey: r.state.CacheKey, tools: r.state.Tools, needs: r.state.Needs,
			turns: slices.Concat(r.state.visible(), extra), maxTokens: r.session.MaxOutputTokens, window: r.window,
		}
		got, err := complete(ctx, gateway, p)
		switch {
		case err == nil && got.stop == stopRefusal:
			// The reply is not stored: providers go on refusing a conversation that holds one.
			return reply{}, r.refusal(got)
		case err == nil && got.stop == stopContextFull:
			err = &providerError{status: http.StatusBadRequest, body: "the reply ran into the end of the context window"}
		case err == nil:
			return got, r.checkCount(ctx, p, gateway.Latest())
		case ctx.Err() != nil:
			return reply{}, context.Cause(ctx)
		case errors.Is(err, model.ErrLedger):
			return reply{}, err
		}
		if limit, ok := errors.AsType[*model.LimitError](err); ok {
			r.logf("Stopped: %v.", limit)
			return reply{}, &Error{CauseLimit, limit}
		}

		failure := asProviderError(err)
		r.logf("The call to the model failed: %v", failure)
		cause := failure.cause()
		if cause == CauseConfused {
			return reply{stop: stopGarbled}, nil
		}
		if cause == CauseContextFull {
			r.window = cmp.Or(failure.window(), r.window)
		}
		if r.mend(cause, failure) {
			continue
		}
		if !cause.Transient() || attempt >= cmp.Or(r.engine.Attempts, MaxAttempts) || failure.retryAfter > MaxRetryAfter {
			return reply{}, &Error{cause, failure}
		}
		wait := max(failure.retryAfter, delay-rand.N(delay/4+1))
		r.logf("Trying again in %s.", wait.Round(time.Millisecond))
		if err := Pause(ctx, wait); err != nil {
			return reply{}, err
		}
		attempt, delay = attempt+1, min(2*delay, MaxDelay)
	}
}

func (r *run) refusal(got reply) error {
	r.logf("The model refused. %s", got.turn.Text)
	if got.category != "" {
		r.logf("The provider's category for that is %s.", got.category)
	}
	if got.category == "cyber" {
		return &Error{Cause: CauseSafeguard}
	}
	return &Error{Cause: CauseRefusal}
}

// Pause waits, or returns why the context ended first.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// mend changes a history that the provider would otherwise refuse for ever. Each remedy can apply only once in a turn.
func (r *run) mend(cause Cause, failure *providerError) bool {
	// Some local servers refuse an image with HTTP 500.
	aboutImages := failure.status >= 400 && cause != CauseRateLimit && failure.mentions("image", "multimodal")
	switch {
	case cause == CauseContextFull && r.state.shrink():
		r.logf("Trying again without the output of older tool calls.")
	case cause == CauseContextFull && r.state.canCompact():
		return r.compact("") == nil
	case cause == CauseContextFull && r.clipResults():
		r.logf("Trying again with less of the latest output.")
	case aboutImages && r.state.dropImages():
		r.logf("Trying again without the images.")
	case cause == CauseRejected && r.session.Model.Provider() == model.OpenAICompatible && r.state.Needs.learn(failure):
		r.logf("Trying again in the form that the server asks for.")
	case cause == CauseRejected && failure.mentions("thinking", "reasoning", "encrypted", "signature", "extra_content") && r.state.forgetReasoning():
		r.logf("Trying again without the earlier reasoning.")
	default:
		return false
	}
	return true
}
