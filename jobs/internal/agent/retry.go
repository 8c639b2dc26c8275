package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/plaintext"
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
		turns := slices.Concat(r.state.visible(), extra)
		got, err := complete(ctx, gateway, prompt{gateway.Name(), r.system, r.state.CacheKey, r.specs, turns, r.session.MaxOutputTokens})
		switch {
		case err == nil && got.stop == stopRefusal:
			// The reply is not stored: providers go on refusing a conversation that holds one.
			r.logf("The model refused. %s", got.turn.Text)
			return reply{}, &Error{Cause: CauseRefusal}
		case err == nil && got.stop == stopContextFull:
			err = &providerError{status: http.StatusBadRequest, body: "the reply ran into the end of the context window"}
		case err == nil:
			return got, nil
		case ctx.Err() != nil:
			return reply{}, context.Cause(ctx)
		case errors.Is(err, model.ErrLedger):
			return reply{}, err
		}
		if limit, ok := errors.AsType[*model.LimitError](err); ok {
			r.logf("Stopped: %v.", limit)
			return reply{}, &Error{CauseLimit, limit}
		}

		failure, ok := errors.AsType[*providerError](err)
		if !ok {
			failure = &providerError{body: err.Error()}
		}
		r.logf("The call to the model failed: %v", failure)
		cause := failure.cause()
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
	case aboutImages && r.state.dropImages():
		r.logf("Trying again without the images.")
	case cause == CauseRejected && failure.mentions("thinking", "reasoning", "encrypted") && r.state.forgetReasoning():
		r.logf("Trying again without the earlier reasoning.")
	default:
		return false
	}
	return true
}

// providerError is a failed call. Its status is zero if the failure came from the connection or within a stream.
type providerError struct {
	status     int
	body       string // the gateway has removed the key
	retryAfter time.Duration
}

func (e *providerError) Error() string {
	if e.status == 0 {
		return plaintext.OneLine(plaintext.ClipMiddle(e.body, 2000))
	}
	return fmt.Sprintf("HTTP %d: %s", e.status, plaintext.OneLine(plaintext.ClipMiddle(e.body, 2000)))
}

func (e *providerError) mentions(phrases ...string) bool {
	body := strings.ToLower(e.body)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(body, p) })
}

// cause has to read the body: an empty account is HTTP 400 at Anthropic and 429 at OpenAI.
func (e *providerError) cause() Cause {
	switch status := e.status; {
	case status == http.StatusPaymentRequired,
		e.mentions("credit balance", "insufficient_quota", "billing_error", "billing_hard_limit", "api usage limits"):
		return CauseNoCredit
	case status == http.StatusTooManyRequests && e.mentions("request too large"):
		return CauseContextFull // one request is over the account's limit for a minute, so no wait will do
	case status == http.StatusTooManyRequests, e.mentions("rate_limit"):
		return CauseRateLimit
	case status == http.StatusRequestEntityTooLarge,
		e.mentions("prompt is too long", "context_length", "context length", "context window", "context size"):
		return CauseContextFull
	case status == http.StatusNotFound, e.mentions("model_not_found"):
		return CauseUnknownModel
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return CauseBadKey
	case e.mentions("invalid_prompt", "content_filter", "_policy"):
		return CauseRefusal
	case status == 0 && e.mentions("authentication_error", "permission_error", "invalid_api_key"):
		return CauseBadKey
	case status == 0 && e.mentions("invalid_request_error"), status == http.StatusNotImplemented, status == http.StatusHTTPVersionNotSupported:
		return CauseRejected
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		return CauseOutage
	default:
		return CauseRejected
	}
}

// CauseOf reads a provider's error, for an engine that only watches the calls of its program.
func CauseOf(status int, body string) Cause {
	return (&providerError{status: status, body: body}).cause()
}

// RetryAfter returns how long a provider's reply asks its client to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		return time.Duration(ms * float64(time.Millisecond))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		return time.Duration(seconds * float64(time.Second))
	}
	if when, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(when)
	}
	return 0
}
