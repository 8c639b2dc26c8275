// Package handlers is the way in: the HTTP routes, and the watchers that ask GitHub what happened.
package handlers

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/errand-bot/errand/handlers/internal/api"
	"github.com/errand-bot/errand/handlers/internal/mcp"
	"github.com/errand-bot/errand/handlers/internal/webhook"
	"github.com/errand-bot/errand/jobs"
)

// Routes is what the routes need.
type Routes struct {
	// Metrics serves /metrics, and CountWebhooks adds to them. Either may be nil.
	Metrics       http.Handler
	CountWebhooks func(http.Handler) http.Handler
	// Stopping is closed when the server has been asked to stop.
	Stopping <-chan struct{}

	// URL is where browsers reach the dashboard. Without it there is none.
	URL   *url.URL
	OAuth OAuthClient

	Jobs *jobs.Service
	// WebhookSecret is empty when the webhook route is closed.
	WebhookSecret string
	WebhookBytes  int64
	// RequestBytes bounds the body of a request to the API or to MCP.
	RequestBytes int64
	Version      string
	Log          *slog.Logger
}

// access is the rule that a request must meet before its route's handler sees it.
type access func(http.Handler) http.Handler

func anyone(next http.Handler) http.Handler { return next }

// Handler returns the server's routes.
func (r Routes) Handler() http.Handler {
	signedByGitHub := webhook.Guard(r.WebhookSecret, r.WebhookBytes)
	v1 := api.API{Jobs: r.Jobs, RequestBytes: r.RequestBytes, Log: r.Log}
	withToken, tools := v1.WithToken, mcp.Tools{Jobs: r.Jobs, Version: r.Version, Log: r.Log}.Handler()
	table := []struct {
		pattern string
		access  access
		handler http.Handler
	}{
		{"POST /webhook", r.counted(signedByGitHub), webhook.Dispatcher(r.WebhookSecret, r.Jobs, r.Log)},
		{"GET /healthz", anyone, r.probe(func(context.Context) error { return nil })},
		{"GET /readyz", anyone, r.unlessStopping(r.probe(r.Jobs.Ready))},
		{"GET /metrics", anyone, r.metrics()},

		{"GET /api/v1/openapi.json", anyone, v1.Handle(api.Description)},
		{"GET /api/v1/user", withToken, v1.Handle(api.User)},
		{"GET /api/v1/key", withToken, v1.Handle(api.Key)},
		{"GET /api/v1/jobs", withToken, v1.Handle(api.List)},
		{"POST /api/v1/jobs", withToken, v1.Handle(api.Submit)},
		{"GET /api/v1/jobs/{id}", withToken, v1.Handle(api.Get)},
		{"GET /api/v1/jobs/{id}/events", withToken, v1.Handle(api.Events)},
		{"GET /api/v1/jobs/{id}/log", withToken, v1.Handle(api.Log)},
		{"GET /api/v1/jobs/{id}/patch", withToken, v1.Handle(api.Patch)},
		{"GET /api/v1/jobs/{id}/proof", withToken, v1.Handle(api.Proof)},
		{"POST /api/v1/jobs/{id}/answer", withToken, v1.Handle(api.Answer)},
		{"POST /api/v1/jobs/{id}/instruct", withToken, v1.Handle(api.Instruct)},
		{"POST /api/v1/jobs/{id}/continue", withToken, v1.Handle(api.Continue)},
		{"POST /api/v1/jobs/{id}/grant", withToken, v1.Handle(api.Grant)},
		{"POST /api/v1/jobs/{id}/cancel", withToken, v1.Handle(api.Cancel)},
		{"POST /api/v1/jobs/{id}/retry", withToken, v1.Handle(api.Retry)},
		{"GET /api/", anyone, v1.Handle(api.Unknown)},
		{"POST /api/", anyone, v1.Handle(api.Unknown)},
		{"POST /mcp", withToken, tools},
		{"GET /mcp", withToken, tools},
	}
	mux := http.NewServeMux()
	for _, route := range table {
		mux.Handle(route.pattern, route.access(route.handler))
	}
	r.addPages(mux)
	return mux
}

func (r Routes) probe(check func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if err := check(request.Context()); err != nil {
			r.Log.Error("the server is not ready", "error", err)
			http.Error(w, "not ready: see the server's log", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}
