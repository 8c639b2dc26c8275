package app

import (
	"context"
	"net"
	"net/url"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/handlers"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

// DashboardURL is where a browser finds the server that cfg describes.
func DashboardURL(cfg *config.Config) *url.URL {
	if public, err := url.Parse(cfg.PublicURL); err == nil && public.Host != "" {
		return public
	}
	// No browser can go to "every interface".
	host, port, _ := net.SplitHostPort(cfg.Listen) // checked with the settings
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
}

// dashboardURL is [DashboardURL] with the real port, if listen left the choice to the system.
func (s *Server) dashboardURL() *url.URL {
	address := DashboardURL(s.cfg)
	if address.Port() == "0" {
		address.Host = s.listener.Addr().String()
	}
	return address
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// SignInLink returns a link that signs one browser in to the dashboard at serverURL as the operator, and then leads to
// the path next, if that is set.
func SignInLink(ctx context.Context, service *jobs.Service, serverURL, next string) (string, error) {
	secret, err := service.As(command.Operator()).NewSignInLink(ctx)
	return handlers.SignInLink(serverURL, secret, next), err
}
