package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	maxPeekBytes  = 32 << 20
	maxErrorBytes = 4 << 10
)

var turnPaths = []string{"/v1/messages", "/v1/responses", "/v1/chat/completions"}

// serveModel hands a request to the gateway, which decides what may pass, and notes how it ended.
func (l *launch) serveModel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	gateway := l.session.Model
	if !slices.Contains(turnPaths, r.URL.Path) {
		gateway.ServeHTTP(w, r)
		return
	}
	if asked := peekModel(r); asked != "" && asked != gateway.Name() {
		// This is a side task or a sub-agent. The program can go on without it.
		l.journal.logf("Refused a call to the model %.100q: only %s may be used.", asked, gateway.Name())
		gateway.ServeHTTP(w, r)
		return
	}
	if !l.beforeTurn(ctx) || agent.Pause(ctx, l.pace.wait()) != nil {
		<-r.Context().Done() // any reply would become part of the conversation
		return
	}
	reply := &watchedReply{ResponseWriter: w, began: l.heard}
	// Deferred, because the gateway passes a broken stream on by panicking.
	defer func() { l.afterTurn(r.Context(), reply) }()
	gateway.ServeHTTP(reply, r)
	reply.whole = true
}

func (l *launch) afterTurn(request context.Context, reply *watchedReply) {
	if limit := l.session.Model.Limit(); limit != nil {
		l.journal.logf("Stopped: %v.", limit)
		l.stop(limit)
		return
	}
	cause := agent.CauseOutage
	switch {
	case reply.status >= http.StatusBadRequest:
		l.journal.logf("The call to the model failed: HTTP %d: %s", reply.status, plaintext.OneLine(string(reply.failure)))
		cause = agent.CauseOf(reply.status, string(reply.failure))
	case reply.whole || request.Err() != nil: // a program may hang up once it has read the last event
		l.pace.succeeded()
		return
	default:
		l.journal.logf("The model's reply was cut short.")
	}
	if err := l.pace.failed(cause, agent.RetryAfter(reply.Header())); err != nil {
		l.stop(err)
	}
}

// peekModel returns the model that a request names, and leaves its body to be read again.
func peekModel(r *http.Request) string {
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxPeekBytes)) // the gateway refuses what is cut short
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	var request struct{ Model string }
	_ = json.Unmarshal(body, &request) // and what is not JSON
	return request.Model
}

// watchedReply notes the status of a reply, and the start of an error.
type watchedReply struct {
	http.ResponseWriter
	began   func()
	status  int
	failure []byte
	whole   bool
}

func (w *watchedReply) WriteHeader(status int) {
	w.status = status
	if status < http.StatusBadRequest {
		w.began()
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedReply) Write(p []byte) (int, error) {
	if w.status >= http.StatusBadRequest {
		w.failure = append(w.failure, p[:min(len(p), maxErrorBytes-len(w.failure))]...)
	}
	return w.ResponseWriter.Write(p)
}

func (w *watchedReply) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

// pace gives every program the built-in loop's retries and pauses when a provider fails. Left to themselves, one gives
// up on the first HTTP 429 and another goes on for minutes with a key that is refused.
type pace struct {
	mu       sync.Mutex
	failures int // in a row
	cause    agent.Cause
	next     time.Time
}

func (p *pace) wait() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.next)
}

func (p *pace) succeeded() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures = 0
	p.cause = ""
}

// failed returns an error once there is no point in letting the program try again.
func (p *pace) failed(cause agent.Cause, retryAfter time.Duration) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures++
	p.cause = cause
	// A program may mend a request that was rejected, or shorten one that was too long.
	hopeless := cause == agent.CauseBadKey || cause == agent.CauseNoCredit || cause == agent.CauseUnknownModel
	if hopeless || p.failures >= agent.MaxAttempts || retryAfter > agent.MaxRetryAfter {
		return &agent.Error{Cause: cause}
	}
	if cause.Transient() {
		p.next = time.Now().Add(max(retryAfter, min(agent.FirstDelay<<(p.failures-1), agent.MaxDelay)))
	}
	return nil
}

// lastFailure explains the end of a program whose last call failed. It is nil if that call succeeded.
func (p *pace) lastFailure() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	cause := p.cause
	p.cause = "" // the next launch may end before it makes a call
	switch {
	case cause == "":
		return nil
	case cause.Transient():
		return errTryAgain
	}
	return &agent.Error{Cause: cause}
}
