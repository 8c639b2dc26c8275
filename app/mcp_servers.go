package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/mcpclient"
	"github.com/errand-bot/errand/jobs/settings"
)

// mcpServers returns a profile's servers, in the order of their names.
func mcpServers(p config.Profile, secrets *secretReader) (all []settings.MCPServer, _ error) {
	for _, name := range slices.Sorted(maps.Keys(p.MCPServers)) {
		server, err := mcpServer(name, p.MCPServers[name], secrets)
		if err != nil {
			return nil, fmt.Errorf("the MCP server %s: %w", name, err)
		}
		all = append(all, server)
	}
	return all, nil
}

func mcpServer(name string, m config.MCPServer, secrets *secretReader) (server settings.MCPServer, err error) {
	server = settings.MCPServer{Name: name, Tools: m.Tools, PublicData: m.PublicData, Timeout: m.Timeout, URL: m.URL, Run: m.Run, Env: m.Env}
	if m.Token != nil {
		token, err := secrets.read(*m.Token)
		if err != nil {
			return server, fmt.Errorf("its token: %w", err)
		}
		server.Token = &token
	}
	if server.Headers, err = secrets.readEach(m.Headers); err != nil {
		return server, err
	}
	server.Credentials, err = secrets.readEach(m.Credentials)
	return server, err
}

// TryMCPServer connects to a server as a job would, and sees that it has the listed tools. It calls none.
func TryMCPServer(ctx context.Context, cfg *config.Config, name string, m config.MCPServer) error {
	secrets := &secretReader{cfg: cfg}
	server, err := mcpServer(name, m, secrets)
	if err != nil {
		return err
	}
	connection, err := mcpclient.Open(ctx, server, func(ctx context.Context, c settings.Credential) (string, error) {
		if c.IsNamed() {
			return secrets.lookUp(ctx, c.Name)
		}
		return c.Value, nil
	})
	if err == nil {
		connection.Close()
	}
	return err
}
