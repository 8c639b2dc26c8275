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
	"github.com/errand-bot/errand/jobs"
)

func mcpCommand(o *options) *cobra.Command {
	var url, variable string
	serve := func(cmd *cobra.Command, args []string) error {
		// An empty --url, as from a variable that is not set, must not fall back to acting as the operator.
		if !cmd.Flags().Changed("url") {
			if cmd.Flags().Changed("token-env") {
				return errors.New("--token-env is for a remote server: add --url")
			}
			return o.withApp(func(cmd *cobra.Command, service *jobs.Service, _ []string) error {
				return handlers.ServeMCP(cmd.Context(), service, app.Version(), logger(slog.LevelWarn))
			})(cmd, args)
		}
		token := strings.TrimSpace(os.Getenv(variable))
		if token == "" {
			return fmt.Errorf("%s is not set: put a token in it, which the operator makes with `errand token create LOGIN`", variable)
		}
		return handlers.RelayMCP(cmd.Context(), url, token, app.Version())
	}
	mcp := &cobra.Command{
		Use: "mcp", Short: "Let an assistant delegate jobs, by MCP on standard input and output", Args: cobra.NoArgs,
		Long: `Speak the Model Context Protocol on standard input and output, so that an assistant can submit, follow, answer and
cancel jobs, and fetch their proofs. It acts as the operator on this machine's data folder, or with --url as a
token's user on a remote server.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := serve(cmd, args); cmd.Context().Err() == nil {
				return err
			}
			return nil // a signal is how many clients hang up
		},
	}
	mcp.Flags().StringVar(&url, "url", "", "the `address` of a remote Errand")
	mcp.Flags().StringVar(&variable, "token-env", "ERRAND_TOKEN", "the `variable` that holds the token for --url")
	return mcp
}
