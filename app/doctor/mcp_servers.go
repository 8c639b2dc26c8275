package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
)

func checkMCPServers(ctx context.Context, cfg *config.Config, report Report) {
	for _, profile := range slices.Sorted(maps.Keys(cfg.Profiles)) {
		servers := cfg.Profiles[profile].MCPServers
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			report.outcome("MCP server "+name, app.TryMCPServer(ctx, cfg, name, servers[name]),
				"check profiles."+profile+".mcp_servers."+name,
				"it answers, and has "+strings.Join(servers[name].Tools, ", ")+" for the profile "+profile)
		}
	}
}
