package main

import (
	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
)

func serveCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := o.config()
			if err != nil {
				return err
			}
			server, err := app.NewServer(cmd.Context(), cfg, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return server.Run(cmd.Context())
		},
	}
}
