// Package handlers is the way in: the HTTP routes, and the watchers that ask GitHub what happened.
//
// It decides nothing about jobs. What GitHub reports, by webhook or to a poll, is stored as activities before it is
// acknowledged. The API, MCP and the dashboard find out who is asking, and then use that person's [jobs.Client], so all
// three obey one permission table. [Routes.Handler] lists every route with its access rule.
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
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", signedByGitHub(webhook.Dispatcher(r.WebhookSecret, r.Jobs, r.Log)))
	mux.Handle("GET /healthz", anyone(r.probe(func(context.Context) error { return nil })))
	mux.Handle("GET /readyz", anyone(r.unlessStopping(r.probe(r.Jobs.Ready))))
	mux.Handle("GET /metrics", anyone(r.metrics(withToken)))

	mux.Handle("GET /api/v1/openapi.json", anyone(v1.Handle(api.Description)))
	mux.Handle("GET /api/v1/user", withToken(v1.Handle(api.User)))
	mux.Handle("GET /api/v1/key", withToken(v1.Handle(api.Key)))
	mux.Handle("GET /api/v1/jobs", withToken(v1.Handle(api.List)))
	mux.Handle("POST /api/v1/jobs", withToken(v1.Handle(api.Submit)))
	mux.Handle("GET /api/v1/jobs/{id}", withToken(v1.Handle(api.Get)))
	mux.Handle("GET /api/v1/jobs/{id}/events", withToken(v1.Handle(api.Events)))
	mux.Handle("GET /api/v1/jobs/{id}/log", withToken(v1.Handle(api.Log)))
	mux.Handle("GET /api/v1/jobs/{id}/patch", withToken(v1.Handle(api.Patch)))
	mux.Handle("GET /api/v1/jobs/{id}/proof", withToken(v1.Handle(api.Proof)))
	mux.Handle("POST /api/v1/jobs/{id}/answer", withToken(v1.Handle(api.Answer)))
	mux.Handle("POST /api/v1/jobs/{id}/instruct", withToken(v1.Handle(api.Instruct)))
	mux.Handle("POST /api/v1/jobs/{id}/continue", withToken(v1.Handle(api.Plain(command.Continue{}))))
	mux.Handle("POST /api/v1/jobs/{id}/split", withToken(v1.Handle(api.Plain(command.Split{}))))
	mux.Handle("POST /api/v1/jobs/{id}/ask", withToken(v1.Handle(api.Ask)))
	mux.Handle("POST /api/v1/jobs/{id}/grant", withToken(v1.Handle(api.Grant)))
	mux.Handle("POST /api/v1/jobs/{id}/cancel", withToken(v1.Handle(api.Plain(command.Cancel{}))))
	mux.Handle("POST /api/v1/jobs/{id}/retry", withToken(v1.Handle(api.Retry)))
	mux.Handle("GET /api/v1/memory", withToken(v1.Handle(api.Notes)))
	mux.Handle("POST /api/v1/memory/{id}/forget", withToken(v1.Handle(api.Forget)))
	mux.Handle("GET /api/v1/jobs/{id}/history", withToken(v1.Handle(api.History)))
	mux.Handle("POST /api/v1/jobs/{id}/undo", withToken(v1.Handle(api.Undo)))
	mux.Handle("POST /api/v1/jobs/{id}/snapshot", withToken(v1.Handle(api.Snapshot)))
	mux.Handle("GET /api/", anyone(v1.Handle(api.Unknown)))
	mux.Handle("POST /api/", anyone(v1.Handle(api.Unknown)))
	mux.Handle("POST /mcp", withToken(tools))
	mux.Handle("GET /mcp", withToken(tools))

	mux.Handle("GET /static/{file}", d.Anyone(d.Static))
	mux.Handle("GET /auth/sign-in", d.Anyone(d.SignIn))
	mux.Handle("GET /auth/github", d.Anyone(d.BeginGitHub))
	mux.Handle("GET /auth/callback", d.Anyone(d.FinishGitHub))
	mux.Handle("GET /auth/link", d.Anyone(d.ShowLink))
	mux.Handle("POST /auth/link", d.Anyone(d.UseLink))
	mux.Handle("POST /auth/sign-out", d.SignedIn(d.SignOut))
	mux.Handle("GET /{$}", d.SignedIn(d.List))
	mux.Handle("GET /jobs/{id}", d.SignedIn(d.Overview))
	mux.Handle("GET /jobs/{id}/log", d.SignedIn(d.Log))
	mux.Handle("GET /jobs/{id}/log.txt", d.SignedIn(d.WholeLog))
	mux.Handle("GET /jobs/{id}/news", d.SignedIn(d.News))
	mux.Handle("GET /jobs/{id}/conversation", d.SignedIn(d.Conversation))
	mux.Handle("GET /jobs/{id}/diff", d.SignedIn(d.Diff))
	mux.Handle("GET /jobs/{id}/patch", d.SignedIn(d.Patch))
	mux.Handle("GET /jobs/{id}/resources", d.SignedIn(d.Resources))
	mux.Handle("POST /jobs/{id}/answer", d.SignedIn(d.Answer))
	mux.Handle("POST /jobs/{id}/continue", d.SignedIn(d.Continue))
	mux.Handle("POST /jobs/{id}/revise", d.SignedIn(d.Revise))
	mux.Handle("POST /jobs/{id}/grant", d.SignedIn(d.Grant))
	mux.Handle("POST /jobs/{id}/cancel", d.SignedIn(d.Cancel))
	mux.Handle("POST /jobs/{id}/retry", d.SignedIn(d.Retry))
	mux.Handle("GET /workspaces", d.SignedIn(d.Workspaces))
	mux.Handle("POST /workspaces/{name}/stop", d.SignedIn(d.StopWorkspace))
	mux.Handle("POST /workspaces/{name}/reset", d.SignedIn(d.ResetWorkspace))
	mux.Handle("GET /automations", d.SignedIn(d.Automations))
	mux.Handle("POST /automations/{verb}", d.SignedIn(d.SteerAutomation))
	mux.Handle("GET /memory", d.SignedIn(d.Notes))
	mux.Handle("POST /memory/{id}/forget", d.SignedIn(d.Forget))
	mux.Handle("GET /jobs/{id}/history", d.SignedIn(d.History))
	mux.Handle("POST /jobs/{id}/undo", d.SignedIn(d.Undo))
	mux.Handle("POST /jobs/{id}/snapshot", d.SignedIn(d.Snapshot))
	mux.Handle("GET /insights", d.SignedIn(d.Insights))
	mux.Handle("GET /audit", d.SignedIn(d.Audit))
	mux.Handle("GET /audit.jsonl", d.SignedIn(d.Export))
	mux.Handle("POST /pause", d.SignedIn(d.Pause))
	mux.Handle("POST /resume", d.SignedIn(d.Resume))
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
