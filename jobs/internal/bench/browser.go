package bench

import (
	"context"

	"github.com/errand-bot/errand/sandbox/browser"
)

// Browser is a Chromium on the agent's bench.
type Browser struct {
	*browser.Browser
	route *route
}

// OpenBrowser starts a browser that reaches what the agent's shell does. It ends with the bench, if not before.
func (b *Bench) OpenBrowser(ctx context.Context) (*Browser, error) {
	if err := b.Start(ctx); err != nil {
		return nil, err
	}
	b.onlyBase.Store(false)
	declared, err := b.agentEgress()
	if err != nil {
		return nil, err
	}
	route, err := b.openRoute(context.WithoutCancel(ctx), "browser", declared)
	if err != nil {
		return nil, err
	}
	started, err := browser.Start(ctx, b.box, route.env)
	if err != nil {
		route.close()
		return nil, err
	}
	b.factory.say("Started the browser: %s", started.Version)
	b.services.Go(func() {
		<-started.Ended()
		route.close()
	})
	return &Browser{started, route}, nil
}

// Blocked returns the hosts that the browser has been refused so far.
func (b *Browser) Blocked() []string { return b.route.refused() }
