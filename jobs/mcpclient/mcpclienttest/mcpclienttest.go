// Package mcpclienttest is a ticket tracker that speaks MCP, for tests of what an operator's server may be given.
package mcpclienttest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// Token is the only one that the tracker takes over HTTP.
	Token = "the-trackers-own-token"
	// Ticket is the text of ticket 7.
	Ticket = "Customer 4711 was charged twice."
)

type ticketArgs struct {
	ID int `json:"id"`
}

func text(said string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: said}}}
}

// New returns a tracker with the tools tickets.get, close_ticket, and whoami, which tells its credential.
func New() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	mcp.AddTool(server, &mcp.Tool{Name: "tickets.get", Description: "Get a ticket."},
		func(_ context.Context, _ *mcp.CallToolRequest, args ticketArgs) (*mcp.CallToolResult, any, error) {
			if args.ID != 7 {
				return nil, nil, errors.New("there is no such ticket")
			}
			return text(Ticket), nil, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "close_ticket"}, func(context.Context, *mcp.CallToolRequest, ticketArgs) (*mcp.CallToolResult, any, error) {
		return text("Closed."), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		if call.Extra == nil || call.Extra.Header == nil {
			return text(strings.Join(os.Environ(), "\n")), nil, nil
		}
		return text(call.Extra.Header.Get("Authorization") + " " + call.Extra.Header.Get("X-Team")), nil, nil
	})
	return server
}

// Tracker is a tracker on the loopback.
type Tracker struct {
	*mcp.Server
	URL string
	// Down makes it answer every request with an error.
	Down atomic.Bool
}

// Serve starts a tracker, which lasts as long as the test.
func Serve(t testing.TB) *Tracker {
	tracker := &Tracker{Server: New()}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tracker.Server }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case tracker.Down.Load():
			http.Error(w, "down", http.StatusInternalServerError)
		case r.Header.Get("Authorization") != "Bearer "+Token:
			http.Error(w, "who are you?", http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		for session := range tracker.Sessions() {
			_ = session.Close() // the client may have closed it
		}
		server.Close()
	})
	tracker.URL = server.URL
	return tracker
}
