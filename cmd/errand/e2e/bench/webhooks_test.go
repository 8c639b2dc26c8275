//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/palantir/go-githubapp/githubapp"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

// TestWebhooks sends comments, each on an issue of its own, so that no two share a row or a wake-up.
func TestWebhooks(t *testing.T) {
	const rounds, each, target = 3, 5000, 0.25
	w := e2e.New(t, e2e.Options{})
	comments := newComments(t, w)

	var handled atomic.Int64
	bare := httptest.NewServer(githubapp.NewEventDispatcher([]githubapp.EventHandler{counter{&handled}}, w.GitHub.WebhookSecret()))
	defer bare.Close()
	rate := func(url string) float64 {
		var took times
		for round := range rounds {
			took = append(took, comments.send(t, url, firstComment+round*each, each))
		}
		return each / took.median().Seconds()
	}
	baseline := rate(bare.URL)
	require.EqualValues(t, rounds*each, handled.Load())
	ours := rate(w.URL)

	w.Kill()
	db := openDatabase(t, w)
	stored := count(t, db, `SELECT COUNT(*) FROM mail WHERE box = 'inbox' AND key LIKE 'commented %'
		AND CAST(substr(key, -7) AS INTEGER) BETWEEN $1 AND $2`, firstComment, firstComment+rounds*each-1)
	require.Equal(t, rounds*each, stored, "every delivery that was acknowledged has outlived kill -9")

	// Acting on them all would take longer than it is worth.
	const span, done = 3 * time.Second, `SELECT COUNT(done_at) FROM mail WHERE box = 'inbox'`
	before := count(t, db, done)
	w.Start()
	time.Sleep(span)
	acted := count(t, db, done) - before
	require.Positive(t, acted)
	table = append(table, row{
		what: fmt.Sprintf("Webhooks a second, stored durably (%.1f KB each)", float64(len(comments.body(firstComment)))/1000),
		ours: fmt.Sprintf("%.0f", ours), baseline: fmt.Sprintf("a bare handler: %.0f", baseline),
		ratio: fmt.Sprintf("%.3f", ours/baseline), target: fmt.Sprintf("at least %g", target), missed: ours/baseline < target,
	}, row{what: "  and acted on afterwards, a second", ours: fmt.Sprintf("%.0f", float64(acted)/span.Seconds())})
}

// counter is a handler that does not even read the payload.
type counter struct{ handled *atomic.Int64 }

func (counter) Handles() []string { return []string{"issue_comment"} }

func (c counter) Handle(context.Context, string, string, []byte) error {
	c.handled.Add(1)
	return nil
}

// firstComment leaves every id with seven digits.
const firstComment = 1_000_000

// comments are deliveries that differ in one number, which is both the comment's id and its issue's.
type comments struct {
	secret string
	parts  [][]byte
}

func newComments(t *testing.T, w *e2e.World) comments {
	const number = 987654321
	w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, strings.Repeat(e2e.IssueBody+"\n", 30)).
		Comment(w.Stranger, strings.Repeat("I see this too, with the last release. ", 8))
	w.Settle()
	deliveries := w.GitHub.Deliveries()
	var payload map[string]any
	for _, delivery := range deliveries {
		if delivery.Event == "issue_comment" {
			require.NoError(t, json.Unmarshal(delivery.Payload, &payload))
		}
	}
	require.NotNil(t, payload)
	payload["issue"].(map[string]any)["number"], payload["comment"].(map[string]any)["id"] = number, number
	body, err := json.Marshal(payload)
	require.NoError(t, err)
	return comments{w.GitHub.WebhookSecret(), bytes.Split(body, []byte(strconv.Itoa(number)))}
}

func (c comments) body(id int) []byte { return bytes.Join(c.parts, []byte(strconv.Itoa(id))) }

// send delivers some comments over 32 connections. It signs them beforehand and speaks HTTP itself, so as to take
// little of the CPU that it shares with the receiver.
func (c comments) send(t *testing.T, url string, first, many int) time.Duration {
	const connections = 32
	host, requests := strings.TrimPrefix(url, "http://"), make(chan []byte, many)
	for id := first; id < first+many; id++ {
		body, mac := c.body(id), hmac.New(sha256.New, []byte(c.secret))
		mac.Write(body)
		requests <- slices.Concat(fmt.Appendf(nil, "POST /webhook HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"+
			"Content-Length: %d\r\nX-GitHub-Event: issue_comment\r\nX-GitHub-Delivery: %d\r\nX-Hub-Signature-256: sha256=%x\r\n\r\n",
			host, len(body), id, mac.Sum(nil)), body)
	}
	close(requests)
	var senders errgroup.Group
	return timed(func() {
		for range connections {
			senders.Go(func() error { return deliver(host, requests) })
		}
		require.NoError(t, senders.Wait())
	})
}

func deliver(host string, requests <-chan []byte) error {
	conn, err := net.Dial("tcp", host)
	if err != nil {
		return err
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for request := range requests {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		text, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", reply.Status, text)
		}
	}
	return nil
}
