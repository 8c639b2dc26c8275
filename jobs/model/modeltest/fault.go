package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way for a request to go wrong.
type Fault struct {
	anthropic, openAI apiError
	retryAfter        time.Duration
	midway            midway
}

type apiError struct {
	status        int
	code, message string
}

// midway is what happens instead of the end of a reply.
type midway int

const (
	cut midway = iota + 1
	stall
	errorEvent
)

// HTTPError answers with a status and a message, in the format's own shape.
func HTTPError(status int, message string) Fault {
	e := apiError{status: status, message: message}
	return Fault{anthropic: e, openAI: e}
}

// RateLimited answers with HTTP 429 and, unless wait is zero, Retry-After in whole seconds.
func RateLimited(wait time.Duration) Fault {
	return Fault{
		anthropic:  apiError{http.StatusTooManyRequests, "", "This request would exceed your organization's rate limit."},
		openAI:     apiError{http.StatusTooManyRequests, "rate_limit_exceeded", "Rate limit reached for requests."},
		retryAfter: wait,
	}
}

// Overloaded answers as a provider does in an outage.
func Overloaded() Fault {
	return Fault{
		anthropic: apiError{529, "", "Overloaded"},
		openAI:    apiError{http.StatusServiceUnavailable, "", "The engine is currently overloaded."},
	}
}

// OutOfCredit answers as for an account with no money: HTTP 400 from Anthropic, and 429 from OpenAI.
func OutOfCredit() Fault {
	return Fault{
		anthropic: apiError{http.StatusBadRequest, "", "Your credit balance is too low to access the Anthropic API."},
		openAI:    apiError{http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota."},
	}
}

// PromptTooLong answers as for a request that does not fit in the context.
func PromptTooLong() Fault {
	return Fault{
		anthropic: apiError{http.StatusBadRequest, "", "prompt is too long: 1000001 tokens > 1000000 maximum"},
		openAI:    apiError{http.StatusBadRequest, "context_length_exceeded", "Your input exceeds the context window."},
	}
}

// CutStream drops the connection after the reply's content, before its stop reason and final usage.
func CutStream() Fault { return Fault{midway: cut} }

// StallStream falls silent at the same point, until the client hangs up.
func StallStream() Fault { return Fault{midway: stall} }

// StreamError ends a stream with an error event at the same point.
func StreamError() Fault {
	f := Overloaded()
	f.midway = errorEvent
	return f
}

func badKey(key string) Fault {
	return Fault{
		anthropic: apiError{http.StatusUnauthorized, "", "invalid x-api-key"},
		openAI:    apiError{http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: " + key},
	}
}

func unknownModel(name string) Fault {
	return Fault{
		anthropic: apiError{http.StatusNotFound, "", "model: " + name},
		openAI:    apiError{http.StatusNotFound, "model_not_found", "The model `" + name + "` does not exist."},
	}
}

var anthropicErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
	404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
}

func (f Fault) render(format Format) (status int, body string) {
	if format == Messages {
		e := f.anthropic
		return e.status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`,
			cmp.Or(anthropicErrorTypes[e.status], "api_error"), encode(e.message))
	}
	e, kind, code := f.openAI, "invalid_request_error", "null"
	if e.status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	if e.code != "" {
		code = encode(e.code)
	}
	return e.status, fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, encode(e.message), kind, code)
}

func (f Fault) write(w http.ResponseWriter, format Format) {
	if f.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((f.retryAfter+time.Second-1)/time.Second)))
	}
	status, body := f.render(format)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func (f Fault) event(format Format) event {
	_, body := f.render(format)
	switch format {
	case Messages:
		return event{"error", body}
	case Responses:
		return newEvent("error", `"code":"server_error","message":%s,"param":null`, encode(f.openAI.message))
	default:
		return event{data: body}
	}
}
