package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"
)

// ClientURL is the base address for requests sent through [Client.RoundTrip]. It is never resolved.
const ClientURL = "http://gateway.invalid"

// ErrLedger marks a call that was refused because the spend could not be read or written.
var ErrLedger = errors.New("the spend could not be accounted for")

const (
	recordTimeout = 30 * time.Second
	// maxInFlight bounds how far a job can run past a limit, since a call is counted only once it ends.
	maxInFlight = 8
)

// Client is the gateway for one job. It is safe for concurrent use.
type Client struct {
	gateway  *Gateway
	account  Account
	inFlight chan struct{}

	mu         sync.Mutex
	unrecorded []Call
	limit      *LimitError
	latest     Call
}

// Provider is the one whose API the gateway speaks.
func (c *Client) Provider() Provider { return c.gateway.provider }

// Name is the configured model.
func (c *Client) Name() string { return c.gateway.config.Name }

// ContextTokens is the model's context window, or zero if the operator has not said.
func (c *Client) ContextTokens() int64 { return c.gateway.config.ContextTokens }

// Near reports whether the model's server is on this machine or on the operator's own network.
func (c *Client) Near() bool { return isNear(c.gateway.root.Hostname()) }

// Latest returns the call that ended last, or the zero Call.
func (c *Client) Latest() Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.latest
}

// Allowances says how far the job is from its limits.
func (c *Client) Allowances(ctx context.Context) (Allowances, error) {
	totals, err := c.account.Ledger.Totals(ctx)
	if err != nil {
		return Allowances{}, fmt.Errorf("%w: %w", ErrLedger, err)
	}
	return c.account.Limits.allowances(totals, c.gateway.priced), nil
}

// Limit returns the limit that refused the latest call, or nil. It tells why an agent in a sandbox gave up.
func (c *Client) Limit() *LimitError {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit
}

// RoundTrip forwards one call and streams its reply. The call is in the ledger by the time that the body has been read
// to its end or closed. A limit is returned as a [*LimitError].
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	call, refused := c.gateway.admit(r)
	if refused != nil {
		return errorResponse(r, refused.status, refused.message), nil
	}
	select {
	case c.inFlight <- struct{}{}:
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
	release := sync.OnceFunc(func() { <-c.inFlight })
	if err := c.checkLimits(r.Context()); err != nil {
		release()
		return nil, err
	}
	reply, err := c.gateway.forward(r, call, func(used Call) { c.record(r.Context(), used); release() })
	if err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		release() // there was nothing to record
	}
	return reply, err
}

// ServeHTTP is RoundTrip for agents outside this process. A limit is HTTP 400, which agents do not retry.
func (c *Client) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resp, err := c.RoundTrip(r)
	if limit, ok := errors.AsType[*LimitError](err); ok {
		resp = errorResponse(r, http.StatusBadRequest, "Errand refused this call: "+limit.Error())
	} else if err != nil {
		c.gateway.config.Logger.Warn("model call failed", "error", err)
		resp = errorResponse(r, http.StatusBadGateway, "Errand could not complete the call to the model")
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(flushWriter{w}, resp.Body); err != nil {
		// Ending the reply in good order would pass a cut stream off as a whole one.
		panic(http.ErrAbortHandler)
	}
}

type flushWriter struct{ w http.ResponseWriter }

func (f flushWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if flusher, ok := f.w.(http.Flusher); ok {
		flusher.Flush()
	}
	return n, err
}

func (c *Client) checkLimits(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = nil
	if err := c.flush(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrLedger, err)
	}
	totals, err := c.account.Ledger.Totals(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrLedger, err)
	}
	c.limit = c.account.Limits.reached(totals, c.gateway.priced)
	if c.limit != nil {
		return c.limit
	}
	return nil
}

// record does not fail a reply that is already paid for. If the ledger fails, the next call is refused instead.
func (c *Client) record(ctx context.Context, call Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = call
	c.unrecorded = append(c.unrecorded, call)
	if err := c.flush(ctx); err != nil {
		c.gateway.config.Logger.Error("model call not recorded", "cost", call.Cost, "tokens", call.Tokens.Total(), "error", err)
	}
}

func (c *Client) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	for len(c.unrecorded) > 0 {
		if err := c.account.Ledger.Record(ctx, c.unrecorded[0]); err != nil {
			return err
		}
		c.unrecorded = c.unrecorded[1:]
	}
	return nil
}
