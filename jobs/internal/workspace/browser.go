package workspace

import (
	"context"

	"github.com/errand-bot/errand/sandbox/browser"
)

// Browser is a Chromium in the agent's workspace.
type Browser struct {
	*browser.Browser
	route *route
}

// OpenBrowser starts a browser that reaches what the agent's shell does. It ends with the workspace, if not before.
func (a *Agent) OpenBrowser(ctx context.Context) (*Browser, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	route, err := a.openRoute(context.WithoutCancel(ctx), "browser", a.agentEgress())
	if err != nil {
		return nil, err
	}
	started, err := browser.Start(ctx, a.box, route.env)
	if err != nil {
		route.close()
		return nil, err
	}
	a.factory.say("Started the browser: %s", started.Version)
	a.services.Go(func() {
		<-started.Ended()
		route.close()
	})
	return &Browser{started, route}, nil
}

// Blocked returns the hosts that the browser has been refused so far.
func (b *Browser) Blocked() []string { return b.route.refused() }
