package session

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/tool/browse"
	"github.com/errand-bot/errand/jobs/internal/tool/graph"
	"github.com/errand-bot/errand/jobs/internal/tool/skills"
	"github.com/errand-bot/errand/jobs/internal/tool/sqlquery"
)

// extraTools gathers the tools that any engine gets beside its own.
func (s *Session) extraTools(ctx context.Context) ([]agent.Tool, error) {
	skillTools, err := skills.Offer(ctx, s.run, s.Workspace, s.Repos)
	if err != nil {
		return nil, err
	}
	return slices.Concat(
		skillTools,
		browse.Offer(s.run, s.Workspace),
		sqlquery.Offer(s.run, s.sandboxes.Credential),
		graph.Offer(s.run, s.Workspace, s.Repos),
	), nil
}
