package main

import (
	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Args:  cobra.NoArgs,
		RunE: withConfig(func(c *call) error {
			server, err := app.NewServer(c.ctx, c.cfg, c.ErrOrStderr())
			if err != nil {
				return err
			}
			return server.Run(c.ctx)
		}),
	}
}
