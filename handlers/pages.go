package handlers

import (
	"github.com/errand-bot/errand/handlers/internal/auth"
	"github.com/errand-bot/errand/handlers/internal/dashboard"
)

// OAuthClient is the App as a client of GitHub's sign-in.
type OAuthClient = auth.OAuthClient

// SignInLink returns the address at which a link's secret signs the operator in, and then leads to the path next.
func SignInLink(serverURL, secret, next string) string {
	return dashboard.Link(serverURL, secret, next)
}
