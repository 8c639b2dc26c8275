package github

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// Delivery is one webhook event, with all of GitHub's attempts to deliver it taken together.
type Delivery struct {
	GUID      string // the X-GitHub-Delivery header
	ID        int64  // of the latest attempt, for DeliveryPayload
	Event     string
	At        time.Time // of the earliest attempt
	Delivered bool      // an attempt was answered with a success
}

// Deliveries lists the webhook events attempted at or after since, oldest first. GitHub keeps three days of them.
func (a *App) Deliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	// GitHub's filter for failures may leave out timeouts, so all are read.
	req := request{op: "read the webhook log", path: "app/hook/deliveries"}
	attempts, err := feed(ctx, a.send, req, since, func(wire *gh.HookDelivery) (Delivery, time.Time) {
		attempt := Delivery{
			GUID: wire.GetGUID(), ID: wire.GetID(), Event: wire.GetEvent(),
			At: wire.GetDeliveredAt().Time, Delivered: wire.GetStatusCode()/100 == 2,
		}
		return attempt, attempt.At
	})
	var deliveries []Delivery
	position := map[string]int{}
	for _, attempt := range slices.Backward(attempts) {
		at, repeated := position[attempt.GUID]
		if !repeated {
			position[attempt.GUID] = len(deliveries)
			deliveries = append(deliveries, attempt)
			continue
		}
		deliveries[at].ID = attempt.ID
		deliveries[at].Delivered = deliveries[at].Delivered || attempt.Delivered
	}
	return deliveries, err
}

// DeliveryPayload returns a delivery's event name and JSON payload.
func (a *App) DeliveryPayload(ctx context.Context, id int64) (event string, payload []byte, err error) {
	var delivery struct {
		Event   string
		Request struct{ Payload json.RawMessage } // kept raw: its ids do not fit a float64
	}
	req := request{op: "read a missed webhook", path: fmt.Sprintf("app/hook/deliveries/%d", id), into: &delivery}
	if _, err := a.send(ctx, req); err != nil {
		return "", nil, err
	}
	payload = delivery.Request.Payload
	if len(payload) == 0 || string(payload) == "null" {
		return "", nil, &Error{Kind: ErrGone, Op: req.op, Message: "GitHub did not keep its payload"}
	}
	return delivery.Event, payload, nil
}
