package agent

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"

	"github.com/errand-bot/errand/jobs/model"
)

// wire speaks one provider's API. Each builds its SDK's service directly, because the SDKs' top-level clients take
// keys, addresses and headers from the environment.
type wire interface {
	complete(ctx context.Context, p prompt) (reply, error)
}

type prompt struct {
	model, system, cacheKey string
	tools                   []tool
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

func newWire(gateway *model.Client) wire {
	client := &http.Client{Transport: failOnStatus{gateway}}
	switch gateway.Provider() {
	case model.Anthropic:
		return newMessagesWire(client)
	case model.OpenAI:
		return newResponsesWire(client)
	default:
		return newChatWire(client)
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
	return nil, &providerError{status: resp.StatusCode, body: string(body), retryAfter: retryAfter(resp.Header)}
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }

func (i Image) dataURL() string { return "data:" + i.MediaType + ";base64," + i.base64() }
