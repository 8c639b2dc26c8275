package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// firstDeliveryID has 19 digits like a real one, so that a client that decodes ids as floats gets them wrong.
const firstDeliveryID int64 = 3_800_000_000_000_000_001

// Delivery is one attempt to deliver a webhook.
type Delivery struct {
	ID            int64
	GUID          string // a redelivery keeps it
	Event, Action string
	Payload       []byte
	Redelivery    bool
	Status        string
	StatusCode    int // 0 if no answer came
}

// OK reports whether the receiver accepted the delivery.
func (d Delivery) OK() bool { return d.StatusCode/100 == 2 }

type delivery struct {
	Delivery
	installationID int64
	repoID         int64 // 0 for an event about the installation
	url            string
	dropped        bool

	at       time.Time
	duration time.Duration
	header   map[string]string
	answer   string
}

// Deliveries lists the attempts that have ended, oldest first.
func (s *Server) Deliveries() []Delivery {
	return look(s, func() []Delivery { return each(s.hooks.log, func(d *delivery) Delivery { return d.Delivery }) })
}

// Redeliver sends a logged delivery again, to the present webhook URL.
func (s *Server) Redeliver(id int64) error {
	defer s.change()()
	d := s.delivery(id)
	if d == nil || s.hooks.url == "" {
		return fmt.Errorf("redeliver %d: there is no such delivery, or webhooks are off", id)
	}
	s.hooks.queue = append(s.hooks.queue, &delivery{
		Delivery:       Delivery{GUID: d.GUID, Event: d.Event, Action: d.Action, Payload: d.Payload, Redelivery: true},
		installationID: d.installationID, repoID: d.repoID, url: s.hooks.url, dropped: s.hooks.dropping,
	})
	return nil
}

func (s *Server) delivery(id int64) *delivery {
	return find(s.hooks.log, func(d *delivery) bool { return d.ID == id })
}

func (s *Server) logDelivery(d *delivery) {
	d.ID = firstDeliveryID + int64(len(s.hooks.log))
	s.hooks.log = append(s.hooks.log, d)
}

func (d *delivery) render() object {
	return object{
		"id": d.ID, "guid": d.GUID, "delivered_at": stamp(d.at), "redelivery": d.Redelivery, "duration": d.duration.Seconds(),
		"status": d.Status, "status_code": d.StatusCode, "event": d.Event, "action": orNull(d.Action),
		"installation_id": d.installationID, "repository_id": orNull(d.repoID),
	}
}

// listDeliveries gives the newest first. Its status filter goes by code, as described, so an attempt that got no
// answer is neither a success nor a failure.
func listDeliveries(c *call) error {
	deliveries := reversed(c.hooks.log)
	if status := c.choice("status", "", "success", "failure"); status != "" {
		deliveries = where(deliveries, func(d *delivery) bool {
			return d.StatusCode != 0 && (d.StatusCode >= http.StatusBadRequest) == (status == "failure")
		})
	}
	if cursor := c.query("cursor"); cursor != "" {
		digits, ok := strings.CutPrefix(cursor, "v1_")
		last, err := strconv.ParseInt(digits, 10, 64)
		if !ok || err != nil {
			return refuse(http.StatusBadRequest, "Invalid cursor")
		}
		deliveries = where(deliveries, func(d *delivery) bool { return d.ID < last })
	}
	if size := c.pageSize(); len(deliveries) > size {
		deliveries = deliveries[:size]
		c.header.Set("Link", c.link("next", "cursor", fmt.Sprintf("v1_%d", deliveries[size-1].ID)))
	}
	return c.ok(each(deliveries, (*delivery).render))
}

func getDelivery(c *call) error {
	d := c.delivery(c.id("delivery_id"))
	if d == nil {
		return errNotFound
	}
	return c.ok(merge(d.render(), object{
		"request":  object{"headers": d.header, "payload": json.RawMessage(d.Payload)},
		"response": object{"headers": nil, "payload": orNull(d.answer)},
	}))
}
