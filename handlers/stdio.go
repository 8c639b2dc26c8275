package handlers

import (
	"context"
	"log/slog"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand-bot/errand/handlers/internal/mcp"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

// ServeMCP speaks MCP on standard input and output, for the operator, until the client hangs up or ctx ends.
func ServeMCP(ctx context.Context, service *jobs.Service, version string, log *slog.Logger) error {
	return mcp.Tools{Jobs: service, Version: version, Log: log}.Serve(ctx, command.Operator(), &sdk.StdioTransport{})
}

// RelayMCP is [ServeMCP] for the holder of a token on the server at url.
func RelayMCP(ctx context.Context, url, token, version string) error {
	return mcp.Relay{URL: url, Token: token, Version: version}.Serve(ctx, &sdk.StdioTransport{})
}
