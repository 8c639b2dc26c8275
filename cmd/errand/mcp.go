package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/handlers"
)

func mcpCommand() *cobra.Command {
	var url, variable string
	serve := func(c *call) error {
		// An empty --url, as from a variable that is not set, must not fall back to acting as the operator.
		if !c.Flags().Changed("url") {
			if c.Flags().Changed("token-env") {
				return errors.New("--token-env is for a remote server: add --url")
			}
			if err := c.open(app.Needs{GitHub: true}); err != nil {
				return err
			}
			return handlers.ServeMCP(c.ctx, c.service, app.Version(), logger(slog.LevelWarn))
		}
		token := strings.TrimSpace(os.Getenv(variable))
		if token == "" {
			return fmt.Errorf("%s is not set: put a token in it, which the operator makes with `errand token create LOGIN`", variable)
		}
		return handlers.RelayMCP(c.ctx, url, token, app.Version())
	}
	mcp := &cobra.Command{
		Use: "mcp", Short: "Let an assistant delegate jobs, by MCP on standard input and output", Args: cobra.NoArgs,
		Long: `Speak the Model Context Protocol on standard input and output, so that an assistant can submit, follow, answer and
cancel jobs, and fetch their proofs. It acts as the operator on this machine's data folder, or with --url as a
token's user on a remote server.`,
		RunE: bare(func(c *call) error {
			if err := serve(c); c.ctx.Err() == nil {
				return err
			}
			return nil // a signal is how many clients hang up
		}),
	}
	mcp.Flags().StringVar(&url, "url", "", "the `address` of a remote Errand")
	mcp.Flags().StringVar(&variable, "token-env", "ERRAND_TOKEN", "the `variable` that holds the token for --url")
	return mcp
}
