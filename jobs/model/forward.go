package model

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStalled marks a call that was given up because the provider fell silent.
var ErrStalled = errors.New("the model provider stopped sending")

const (
	maxReplyBytes = 64 << 20
	maxErrorBytes = 1 << 20
)

// Only these headers cross the gateway, so no credential, cookie or account name does.
var (
	requestHeaders = []string{"Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta"}
	replyHeaders   = []string{"Content-Type", "Retry-After", "Retry-After-Ms", "Request-Id", "X-Request-Id"}
)

// forward sends an admitted request to the provider, and calls record once if the provider may bill for it.
func (g *Gateway) forward(r *http.Request, call admitted, record func(Call)) (*http.Response, error) {
	key, err := g.currentKey(r.Context())
	if err != nil {
		g.config.Logger.Error("the model's key cannot be read", "model", g.config.Name, "error", err)
		return errorResponse(r, http.StatusUnauthorized, "Errand has no usable key for the model"), nil
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	watchdog := time.AfterFunc(g.config.StallTimeout, func() { cancel(ErrStalled) })
	release := func() { watchdog.Stop(); cancel(nil) }
	usage := &meter{endpoint: call.endpoint, request: call.body}
	charge := func() { record(g.bill(usage)) }

	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) }}
	upstream, err := g.send(httptrace.WithClientTrace(ctx, trace), r, call, key)
	if err != nil {
		defer release()
		if ctx.Err() != nil && sent.Load() {
			charge() // we hung up on a provider that was at work
		}
		return nil, fmt.Errorf("call the model provider: %w", cmp.Or(context.Cause(ctx), err))
	}
	watchdog.Reset(g.config.StallTimeout)
	header := pick(upstream.Header, replyHeaders)
	body := &watchedReader{ctx: ctx, body: upstream.Body, alive: func() { watchdog.Reset(g.config.StallTimeout) }}
	done := func() { release(); upstream.Body.Close() }

	switch status := upstream.StatusCode; {
	case status >= 300 && status < 400:
		done()
		return errorResponse(r, http.StatusMisdirectedRequest,
			"the provider answered with a redirect, which Errand does not follow: correct model.base_url"), nil
	case status >= 400:
		defer done()
		text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status stands even if the body is cut
		return newResponse(r, status, header, io.NopCloser(bytes.NewReader(key.scrub(text)))), nil
	case strings.HasPrefix(header.Get("Content-Type"), "text/event-stream"):
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxReplyBytes)
		stream := &meteredStream{key: key, lines: lines, usage: usage, abort: done, charge: sync.OnceFunc(charge)}
		return newResponse(r, status, header, stream), nil
	default:
		defer done()
		defer charge()
		text, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
		if usage.observeWhole(text) {
			text = key.scrub(text)
		}
		if err != nil {
			return nil, fmt.Errorf("read the model's reply: %w", err)
		}
		return newResponse(r, status, header, io.NopCloser(bytes.NewReader(text))), nil
	}
}

// send uses the transport directly, which follows no redirect. It also asks for gzip and undoes it.
func (g *Gateway) send(ctx context.Context, r *http.Request, call admitted, key apiKey) (*http.Response, error) {
	target := *g.root
	target.Path += "/" + string(call.endpoint)
	if r.URL.RawQuery == "beta=true" && target.RawQuery == "" {
		target.RawQuery = r.URL.RawQuery
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	out.Header = pick(r.Header, requestHeaders)
	out.Header.Set("Content-Type", "application/json")
	key.addTo(out.Header, g.provider)
	return g.config.Transport.RoundTrip(out)
}

func (g *Gateway) bill(usage *meter) Call {
	tokens, estimated := usage.result()
	call := Call{Model: g.config.Name, Tokens: tokens, Cost: g.price.cost(tokens, usage.longWrites), Priced: g.priced, Estimated: estimated}
	if g.atHighest {
		call.Cost = max(call.Cost, 1) // zero would say that the call was left out of the spend
	}
	return call
}

func pick(from http.Header, names []string) http.Header {
	to := http.Header{}
	for _, name := range names {
		if values := from.Values(name); len(values) > 0 {
			to[name] = values
		}
	}
	return to
}

// watchedReader reports signs of life, and names the cause when the call was given up.
type watchedReader struct {
	ctx   context.Context
	body  io.Reader
	alive func()
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > 0 {
		w.alive()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(w.ctx), err)
	}
	return n, err
}

// meteredStream passes server-sent events on line by line, and charges for them however the stream ends.
type meteredStream struct {
	key    apiKey
	abort  func()
	charge func()

	mu      sync.Mutex // Close may be called during a Read
	lines   *bufio.Scanner
	usage   *meter
	pending []byte
}

func (s *meteredStream) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) == 0 {
		if !s.lines.Scan() {
			s.charge()
			return 0, cmp.Or(s.lines.Err(), io.EOF)
		}
		line := bytes.Clone(s.lines.Bytes())
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && s.usage.observeEvent(data) {
			line = s.key.scrub(line)
		}
		s.pending = append(line, '\n')
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func (s *meteredStream) Close() error {
	s.abort()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charge()
	return nil
}
