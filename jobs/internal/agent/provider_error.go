package agent

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/plaintext"
)

// providerError is a failed call. Its status is zero if the failure came from the connection or within a stream.
type providerError struct {
	status     int
	body       string // the gateway has removed the key
	retryAfter time.Duration
	known      Cause // set if the kind of error says it, whatever the body
}

func asProviderError(err error) *providerError {
	if failure, ok := errors.AsType[*providerError](err); ok {
		return failure
	}
	failure := &providerError{body: err.Error()}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case badCertificate, notTLS:
		failure.known = CauseUntrusted
	case errors.Is(err, errUnreadable):
		failure.known = CauseUnreadable
	}
	return failure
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

var (
	statusInBody = regexp.MustCompile(`"code"\s*:\s*([45]\d\d)\b`)
	windowInBody = regexp.MustCompile(`(?:"n_ctx"\s*:|maximum context length is|tokens >) ?(\d+)`)
)

// numberIn returns the number that a pattern captures in the body, or zero.
func (e *providerError) numberIn(pattern *regexp.Regexp) int {
	match := pattern.FindStringSubmatch(e.body)
	if match == nil {
		return 0
	}
	n, _ := strconv.ParseInt(match[1], 10, 32) // one that is too large reads as the largest
	return int(n)
}

// window returns the context's size in tokens, if the error gives it, or else zero.
func (e *providerError) window() int64 { return int64(e.numberIn(windowInBody)) }

// cause has to read the body: an empty account is HTTP 400 at Anthropic and 429 at OpenAI, and local servers answer
// with HTTP 500 to requests that they will never take.
func (e *providerError) cause() Cause {
	status := e.status
	if status == 0 {
		status = e.numberIn(statusInBody)
	}
	switch {
	case e.known != "":
		return e.known
	case e.mentions("error parsing tool call", "failed to parse tool call", "failed to parse input", "tool_use_failed",
		"output that does not match the expected"):
		return CauseConfused
	case e.mentions("no user query found"): // a template's complaint, once the server has dropped the request
		return CauseTruncated
	// These come with a status that would name another cause.
	case e.mentions("no endpoints found that support tool use"):
		return CauseNoTools
	case e.mentions("requires moderation"):
		return CauseRefusal
	case e.mentions("unsupported_country"): // the key may be good
		return CauseRejected
	case e.mentions("api key not valid", "api key expired"):
		return CauseBadKey
	case e.mentions("unexpected endpoint or method"):
		return CauseUnreadable
	case status == http.StatusTooManyRequests && e.mentions(", limit: 0", "requestsperday"): // no quota at all, or none until tomorrow
		return CauseNoCredit
	case status == http.StatusPaymentRequired,
		e.mentions("credit balance", "insufficient_quota", "billing_error", "billing_hard_limit", "api usage limits"):
		return CauseNoCredit
	case status == http.StatusTooManyRequests && e.mentions("request too large"):
		return CauseContextFull // one request is over the account's limit for a minute, so no wait will do
	case status == http.StatusTooManyRequests, e.mentions("rate_limit"):
		return CauseRateLimit
	case status == http.StatusRequestEntityTooLarge,
		e.mentions("prompt is too long", "context_length", "context length", "context window", "context size",
			"maximum number of tokens allowed"):
		return CauseContextFull
	case status == http.StatusNotFound, e.mentions("model_not_found"):
		return CauseUnknownModel
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return CauseBadKey
	case e.mentions("invalid_prompt", "content_filter", "_policy"):
		return CauseRefusal
	case status == 0 && e.mentions("authentication_error", "permission_error", "invalid_api_key"):
		return CauseBadKey
	case e.mentions("does not support tools", "requires --jinja", "enable-auto-tool-choice"):
		return CauseNoTools
	case (status == 0 || status == http.StatusInternalServerError) && e.mentions("jinja", "chat template", "template:", "template error",
		"must alternate", "requires more system memory", "unable to load model", "error loading model", "unsupported param"):
		return CauseRejected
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
