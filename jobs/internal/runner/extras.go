package runner

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/agent"
)

// extraTools gathers the tools that any engine gets beside its own. Each entry offers none to a job that may not have it.
func (s *shift) extraTools(ctx context.Context) ([]agent.Tool, error) {
	offers := []func(context.Context) ([]agent.Tool, error){
		s.skillTools,
		s.browserTools,
		s.databaseTools,
		s.graphTools,
	}
	var all []agent.Tool
	for _, offer := range offers {
		tools, err := offer(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, tools...)
	}
	return all, nil
}
