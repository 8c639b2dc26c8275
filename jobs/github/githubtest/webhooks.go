package githubtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

// Webhooks maps each event that the stand-in can fire to its actions. An event without actions has "".
func Webhooks() map[string][]string {
	topic := []string{"opened", "edited", "closed", "reopened", "labeled", "unlabeled", "locked", "unlocked"}
	return map[string][]string{
		"installation":              {"created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"},
		"installation_repositories": {"added", "removed"},
		"issues":                    slices.Concat(topic, []string{"deleted", "transferred"}),
		"issue_comment":             {"created", "edited", "deleted"},
		"pull_request": slices.Concat(topic,
			[]string{"synchronize", "ready_for_review", "converted_to_draft", "review_requested"}),
		"pull_request_review": {"submitted"},
		"check_run":           {"created", "completed", "rerequested"},
		"check_suite":         {"rerequested"},
		"status":              {""},
		"push":                {""},
	}
}

// hooks is the state of the App's webhook. Deliveries go out one at a time, in order.
type hooks struct {
	url            string
	queue          []*delivery
	sending        bool
	held, dropping bool
	log            []*delivery
}

// SetWebhookURL says where webhooks go from now on. With "" they are off: none is sent or logged.
func (s *Server) SetWebhookURL(url string) {
	defer s.change()()
	s.hooks.url = url
}

// WebhookURL returns where webhooks are sent.
func (s *Server) WebhookURL() string { return look(s, func() string { return s.hooks.url }) }

// HoldWebhooks makes webhooks late: they queue up until it is called with false.
func (s *Server) HoldWebhooks(hold bool) {
	defer s.change()()
	s.hooks.held = hold
}

// DropWebhooks loses the webhooks of what happens until it is called with false. They are logged as failed, and can
// be redelivered.
func (s *Server) DropWebhooks(drop bool) {
	defer s.change()()
	s.hooks.dropping = drop
}

// FlushWebhooks waits until every webhook that is not held has been answered or has failed.
func (s *Server) FlushWebhooks(ctx context.Context) error {
	return s.Wait(ctx, func() bool { return look(s, func() bool { return !s.hooks.sending && !s.hooks.ready() }) })
}

func (h *hooks) ready() bool { return len(h.queue) > 0 && !h.held }

// hears reports whether an installation, which may be nil, is sent an event.
func (in *Installation) hears(event string) bool {
	switch {
	case in == nil, in.server.hooks.url == "":
		return false
	case event == "installation":
		return true
	case in.suspendedBy != nil:
		return false
	case event == "installation_repositories", (event == "check_run" || event == "check_suite") && in.permissions["checks"] == "write":
		return true
	}
	return slices.Contains(in.server.app.events, event)
}

func (r *Repo) emit(event string, by *User, payload object) {
	if in := r.installation; in.hears(event) {
		payload["repository"] = r.render()
		payload["installation"] = object{"id": in.ID, "node_id": nodeID("II", in.ID)}
		in.emit(event, by, payload)
	}
}

func (in *Installation) emit(event string, by *User, payload object) {
	if !in.hears(event) {
		return
	}
	s := in.server
	payload["sender"] = by.render()
	action, _ := payload["action"].(string)
	body, err := encode(payload)
	if err == nil && s.inspector != nil {
		err = s.inspector.InspectWebhook(event, action, body)
	}
	if err != nil {
		s.problem("webhook %s %s: %v", event, action, err)
	}
	d := &delivery{
		Delivery:       Delivery{GUID: newGUID(), Event: event, Action: action, Payload: body},
		installationID: in.ID, url: s.hooks.url, dropped: s.hooks.dropping,
	}
	if repository, ok := payload["repository"].(object); ok {
		d.repoID = repository["id"].(int64)
	}
	s.hooks.queue = append(s.hooks.queue, d)
}

// HeldWebhook is a webhook that the test sends: when, in what order and as often as it likes.
type HeldWebhook struct {
	server *Server
	held   delivery
}

// TakeWebhooks takes the webhooks that HoldWebhooks has kept back out of the queue, oldest first.
func (s *Server) TakeWebhooks() []HeldWebhook {
	defer s.change()()
	taken := each(s.hooks.queue, func(d *delivery) HeldWebhook { return HeldWebhook{s, *d} })
	s.hooks.queue = nil
	return taken
}

// Send makes one attempt, at the present webhook URL, and logs it. Any number may be made at once.
func (h HeldWebhook) Send() Delivery {
	s, d := h.server, h.held
	d.url = s.WebhookURL()
	s.attempt(s.webhookClient(), &d)
	defer s.change()()
	s.logDelivery(&d)
	return d.Delivery
}

func (s *Server) webhookClient() *http.Client {
	client := &http.Client{
		Timeout:       10 * time.Second,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if s.config.Enterprise {
		client.Timeout = 30 * time.Second
	}
	return client
}

// deliverWebhooks works the queue off until Close. It is called without the lock.
func (s *Server) deliverWebhooks() {
	client := s.webhookClient()
	var d *delivery
	take := func() bool {
		if !s.hooks.ready() {
			return false
		}
		d = s.hooks.queue[0]
		s.hooks.queue = s.hooks.queue[1:]
		s.hooks.sending = true
		return true
	}
	for s.Wait(s.closing, func() bool { return look(s, take) }) == nil {
		s.attempt(client, d)
		done := s.change()
		s.logDelivery(d)
		s.hooks.sending = false
		done()
	}
}

// attempt sends a delivery once, as GitHub never retries, and notes the outcome. It is called without the lock.
func (s *Server) attempt(client *http.Client, d *delivery) {
	d.at = s.now()
	d.Status = "failed to connect to host"
	defer func() { d.duration = s.now().Sub(d.at) }()
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write(d.Payload)
	d.header = map[string]string{
		"Accept": "*/*", "Content-Type": "application/json", "User-Agent": "GitHub-Hookshot/standin",
		"X-GitHub-Event": d.Event, "X-GitHub-Delivery": d.GUID, "X-GitHub-Hook-ID": "1",
		"X-GitHub-Hook-Installation-Target-Type": "integration",
		"X-GitHub-Hook-Installation-Target-ID":   strconv.FormatInt(s.app.id, 10),
		"X-Hub-Signature-256":                    fmt.Sprintf("sha256=%x", mac.Sum(nil)),
	}
	request, err := http.NewRequestWithContext(s.closing, http.MethodPost, d.url, bytes.NewReader(d.Payload))
	if err != nil || d.dropped {
		return
	}
	for name, value := range d.header {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if err != nil {
		if os.IsTimeout(err) {
			d.Status = "timed out"
		}
		return
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // only the status decides the outcome
	d.StatusCode = response.StatusCode
	d.Status = "OK"
	d.answer = string(answer)
	if !d.OK() {
		d.Status = fmt.Sprintf("Invalid HTTP Response: %d", d.StatusCode)
	}
}
