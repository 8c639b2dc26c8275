// Package graph offers the agent the code graph of its checkouts, which is queried in its sandbox.
package graph

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/tool"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/sandbox"
)

// Offer offers code_graph to every job.
func Offer(r *stage.Run, b *workspace.Agent, repos []*clone.Repo) []agent.Tool {
	offered := &codegraph.Tool{
		Blobs: r.Blobs, Timeout: r.Limits.CommandTime, Log: r.Log,
		Run: func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
			result, err := b.RunErrand(ctx, command)
			return result, tool.Error(err)
		},
	}
	for i, checkout := range b.Checkouts() {
		offered.Checkouts = append(offered.Checkouts, codegraph.Checkout{Key: repos[i].Key(), Name: checkout.Name(), Dir: checkout.Dir()})
	}
	return []agent.Tool{offered.Offer().Reading()}
}
