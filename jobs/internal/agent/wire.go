package agent

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"

	"github.com/errand-bot/errand/jobs/model"
)

type prompt struct {
	model, system, cacheKey string
	tools                   []ToolSpec
	turns                   []turn
	maxTokens               int64
}

type reply struct {
	turn turn
	stop stopReason
}

type stopReason int

const (
	stopDone stopReason = iota
	stopMaxTokens
	stopPaused
	stopRefusal
	stopContextFull
)

// placeholderKey satisfies the SDKs. The gateway drops it.
const placeholderKey = "held-by-the-gateway"

var errCutStream = errors.New("the stream ended before the reply was complete")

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
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body) // the gateway holds it in memory
	return nil, &providerError{status: resp.StatusCode, body: string(body), retryAfter: RetryAfter(resp.Header)}
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

func (i Image) dataURL() string { return "data:" + i.MediaType + ";base64," + i.base64() }
