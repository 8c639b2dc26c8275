package agent

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/model"
)

type prompt struct {
	model, system, cacheKey string
	tools                   []ToolSpec
	turns                   []turn
	// maxTokens bounds the reply, and window the whole. Either may be zero, for unknown.
	maxTokens, window int64
	needs             needs
}

type reply struct {
	turn turn
	stop stopReason
	// thoughts is what the model says of its work outside its text. It is for the log alone.
	thoughts string
	// category is the provider's reason for a refusal, if it gave one.
	category string
}

type stopReason int

const (
	stopDone stopReason = iota
	stopMaxTokens
	stopPaused
	stopRefusal
	stopContextFull
	stopGarbled // the server could not make out the model's calls
)

// placeholderKey satisfies the SDKs. The gateway drops it.
const placeholderKey = "held-by-the-gateway"

var (
	errCutStream  = errors.New("the stream ended before the reply was complete")
	errUnreadable = errors.New("the reply is not in the API's form")
)

// complete sends one request, in the API that the gateway speaks. The function for each API builds its SDK's service
// directly, because the SDKs' top-level clients take keys, addresses and headers from the environment.
func complete(ctx context.Context, gateway *model.Client, p prompt) (reply, error) {
	client := &http.Client{Transport: failOnStatus{gateway}}
	switch gateway.Provider() {
	case model.Anthropic:
		return completeMessages(ctx, client, p)
	case model.OpenAI:
		return completeResponses(ctx, client, p)
	default:
		return completeChat(ctx, client, p)
	}
}

// failOnStatus gives HTTP errors one type, whatever the SDK and whatever shape a local server gives their bodies.
type failOnStatus struct{ next http.RoundTripper }

func (f failOnStatus) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := f.next.RoundTrip(r)
	if err != nil || resp.StatusCode < http.StatusBadRequest && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return resp, err
	}
	body, _ := io.ReadAll(resp.Body) // the gateway holds it in memory
	resp.Body.Close()
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return nil, &providerError{status: resp.StatusCode, body: string(body), retryAfter: RetryAfter(resp.Header)}
	case len(body) == 0, eventLine.Match(body): // a stream under another name
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	case errorField.Match(body):
		return nil, &providerError{body: string(body)}
	}
	return nil, fmt.Errorf("%w: a stream was asked for, and this came: %.300q", errUnreadable, body)
}

var (
	eventLine  = regexp.MustCompile(`(?m)^data:`)
	errorField = regexp.MustCompile(`"error"\s*:\s*[{"]`)
)

// cacheMarks returns the messages, of n, after which a provider that caches on request is to do so: the last, and the
// one with which the request before ended. It looks only twenty blocks back from a mark, and one turn can have more.
func cacheMarks(n int, fromModel func(i int) bool) []int {
	for i := n - 1; i > 0; i-- {
		if fromModel(i) && !fromModel(i-1) {
			return []int{i - 1, n - 1}
		}
	}
	return []int{n - 1}
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

func (i Image) dataURL() string { return "data:" + i.MediaType + ";base64," + i.base64() }
