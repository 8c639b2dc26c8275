package agent

import (
	"net/http"
	"time"
)

// CauseOf reads a provider's error, for an engine that only watches the calls of its program.
func CauseOf(status int, body string) Cause {
	return (&providerError{status: status, body: body}).cause()
}

// RetryAfter returns how long a provider's reply asks its client to wait, or zero.
func RetryAfter(header http.Header) time.Duration { return retryAfter(header) }
