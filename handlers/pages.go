package handlers

import (
	"net/http"

	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/handlers/internal/dashboard"
)

// OAuthClient is the App as a client of GitHub's sign-in.
type OAuthClient = auth.OAuthClient

// SignInLink returns the address at which a link's secret signs the operator in, and then leads to the path next.
func SignInLink(serverURL, secret, next string) string {
	return dashboard.Link(serverURL, secret, next)
}

// addPages adds the dashboard's part of the route table. What a person who is signed in may see and do is then up to
// the service's permission table.
func (r Routes) addPages(mux *http.ServeMux) {
	if r.URL == nil {
		return
	}
	d := dashboard.New(r.Jobs, r.URL, r.OAuth, r.Log)
	for pattern, handler := range map[string]http.Handler{
		"GET /static/{file}": d.Anyone(d.Static),
		"GET /auth/sign-in":  d.Anyone(d.SignIn),
		"GET /auth/github":   d.Anyone(d.BeginGitHub),
		"GET /auth/callback": d.Anyone(d.FinishGitHub),
		"GET /auth/link":     d.Anyone(d.ShowLink),
		"POST /auth/link":    d.Anyone(d.UseLink),

		"POST /auth/sign-out":         d.SignedIn(d.SignOut),
		"GET /{$}":                    d.SignedIn(d.List),
		"GET /jobs/{id}":              d.SignedIn(d.Overview),
		"GET /jobs/{id}/log":          d.SignedIn(d.Log),
		"GET /jobs/{id}/log.txt":      d.SignedIn(d.WholeLog),
		"GET /jobs/{id}/news":         d.SignedIn(d.News),
		"GET /jobs/{id}/conversation": d.SignedIn(d.Conversation),
		"GET /jobs/{id}/diff":         d.SignedIn(d.Diff),
		"GET /jobs/{id}/patch":        d.SignedIn(d.Patch),
		"GET /jobs/{id}/resources":    d.SignedIn(d.Resources),
		"POST /jobs/{id}/answer":      d.SignedIn(d.Answer),
		"POST /jobs/{id}/continue":    d.SignedIn(d.Continue),
		"POST /jobs/{id}/grant":       d.SignedIn(d.Grant),
		"POST /jobs/{id}/cancel":      d.SignedIn(d.Cancel),
		"POST /jobs/{id}/retry":       d.SignedIn(d.Retry),
		"GET /insights":               d.SignedIn(d.Insights),
		"GET /audit":                  d.SignedIn(d.Audit),
		"GET /audit.jsonl":            d.SignedIn(d.Export),
		"POST /pause":                 d.SignedIn(d.Pause),
		"POST /resume":                d.SignedIn(d.Resume),
	} {
		mux.Handle(pattern, handler)
	}
}
