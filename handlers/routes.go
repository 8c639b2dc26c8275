// Package handlers is the way in: the HTTP routes, and the watchers that ask GitHub what happened.
package handlers

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/errand-bot/errand/handlers/internal/api"
	"github.com/errand-bot/errand/handlers/internal/dashboard"
	"github.com/errand-bot/errand/handlers/internal/mcp"
	"github.com/errand-bot/errand/handlers/internal/webhook"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

// Routes is what the routes need.
type Routes struct {
	// Metrics serves /metrics, and CountWebhooks adds to them. Either may be nil.
	Metrics       http.Handler
	CountWebhooks func(http.Handler) http.Handler
	// PublicMetrics, if set, is what a request with no token gets, and Metrics then needs one.
	PublicMetrics http.Handler
	// Stopping is closed when the server has been asked to stop.
	Stopping <-chan struct{}

	// URL is where browsers reach the dashboard.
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

// Handler returns the server's routes, each inside its access rule. What a person who has a token or is signed in
// may see and do is then up to the service's permission table.
func (r Routes) Handler() http.Handler {
	signedByGitHub := r.counted(webhook.Guard(r.WebhookSecret, r.WebhookBytes))
	v1 := api.API{Jobs: r.Jobs, RequestBytes: r.RequestBytes, Log: r.Log}
	withToken, tools := v1.WithToken, mcp.Tools{Jobs: r.Jobs, Version: r.Version, Log: r.Log}.Handler()
	d := dashboard.New(r.Jobs, r.URL, r.OAuth, r.Log)
	table := []struct {
		pattern string
		handler http.Handler
	}{
		{"POST /webhook", signedByGitHub(webhook.Dispatcher(r.WebhookSecret, r.Jobs, r.Log))},
		{"GET /healthz", anyone(r.probe(func(context.Context) error { return nil }))},
		{"GET /readyz", anyone(r.unlessStopping(r.probe(r.Jobs.Ready)))},
		{"GET /metrics", anyone(r.metrics(withToken))},

		{"GET /api/v1/openapi.json", anyone(v1.Handle(api.Description))},
		{"GET /api/v1/user", withToken(v1.Handle(api.User))},
		{"GET /api/v1/key", withToken(v1.Handle(api.Key))},
		{"GET /api/v1/jobs", withToken(v1.Handle(api.List))},
		{"POST /api/v1/jobs", withToken(v1.Handle(api.Submit))},
		{"GET /api/v1/jobs/{id}", withToken(v1.Handle(api.Get))},
		{"GET /api/v1/jobs/{id}/events", withToken(v1.Handle(api.Events))},
		{"GET /api/v1/jobs/{id}/log", withToken(v1.Handle(api.Log))},
		{"GET /api/v1/jobs/{id}/patch", withToken(v1.Handle(api.Patch))},
		{"GET /api/v1/jobs/{id}/proof", withToken(v1.Handle(api.Proof))},
		{"POST /api/v1/jobs/{id}/answer", withToken(v1.Handle(api.Answer))},
		{"POST /api/v1/jobs/{id}/instruct", withToken(v1.Handle(api.Instruct))},
		{"POST /api/v1/jobs/{id}/continue", withToken(v1.Handle(api.Plain(command.Continue{})))},
		{"POST /api/v1/jobs/{id}/grant", withToken(v1.Handle(api.Grant))},
		{"POST /api/v1/jobs/{id}/cancel", withToken(v1.Handle(api.Plain(command.Cancel{})))},
		{"POST /api/v1/jobs/{id}/retry", withToken(v1.Handle(api.Retry))},
		{"GET /api/v1/memory", withToken(v1.Handle(api.Notes))},
		{"POST /api/v1/memory/{id}/forget", withToken(v1.Handle(api.Forget))},
		{"GET /api/v1/jobs/{id}/history", withToken(v1.Handle(api.History))},
		{"POST /api/v1/jobs/{id}/undo", withToken(v1.Handle(api.Undo))},
		{"POST /api/v1/jobs/{id}/snapshot", withToken(v1.Handle(api.Snapshot))},
		{"GET /api/", anyone(v1.Handle(api.Unknown))},
		{"POST /api/", anyone(v1.Handle(api.Unknown))},
		{"POST /mcp", withToken(tools)},
		{"GET /mcp", withToken(tools)},

		{"GET /static/{file}", d.Anyone(d.Static)},
		{"GET /auth/sign-in", d.Anyone(d.SignIn)},
		{"GET /auth/github", d.Anyone(d.BeginGitHub)},
		{"GET /auth/callback", d.Anyone(d.FinishGitHub)},
		{"GET /auth/link", d.Anyone(d.ShowLink)},
		{"POST /auth/link", d.Anyone(d.UseLink)},
		{"POST /auth/sign-out", d.SignedIn(d.SignOut)},
		{"GET /{$}", d.SignedIn(d.List)},
		{"GET /jobs/{id}", d.SignedIn(d.Overview)},
		{"GET /jobs/{id}/log", d.SignedIn(d.Log)},
		{"GET /jobs/{id}/log.txt", d.SignedIn(d.WholeLog)},
		{"GET /jobs/{id}/news", d.SignedIn(d.News)},
		{"GET /jobs/{id}/conversation", d.SignedIn(d.Conversation)},
		{"GET /jobs/{id}/diff", d.SignedIn(d.Diff)},
		{"GET /jobs/{id}/patch", d.SignedIn(d.Patch)},
		{"GET /jobs/{id}/resources", d.SignedIn(d.Resources)},
		{"POST /jobs/{id}/answer", d.SignedIn(d.Answer)},
		{"POST /jobs/{id}/continue", d.SignedIn(d.Continue)},
		{"POST /jobs/{id}/grant", d.SignedIn(d.Grant)},
		{"POST /jobs/{id}/cancel", d.SignedIn(d.Cancel)},
		{"POST /jobs/{id}/retry", d.SignedIn(d.Retry)},
		{"GET /workspaces", d.SignedIn(d.Workspaces)},
		{"POST /workspaces/{name}/stop", d.SignedIn(d.StopWorkspace)},
		{"POST /workspaces/{name}/reset", d.SignedIn(d.ResetWorkspace)},
		{"GET /memory", d.SignedIn(d.Notes)},
		{"POST /memory/{id}/forget", d.SignedIn(d.Forget)},
		{"GET /jobs/{id}/history", d.SignedIn(d.History)},
		{"POST /jobs/{id}/undo", d.SignedIn(d.Undo)},
		{"POST /jobs/{id}/snapshot", d.SignedIn(d.Snapshot)},
		{"GET /insights", d.SignedIn(d.Insights)},
		{"GET /audit", d.SignedIn(d.Audit)},
		{"GET /audit.jsonl", d.SignedIn(d.Export)},
		{"POST /pause", d.SignedIn(d.Pause)},
		{"POST /resume", d.SignedIn(d.Resume)},
	}
	mux := http.NewServeMux()
	for _, route := range table {
		mux.Handle(route.pattern, route.handler)
	}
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
