package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand-bot/errand/app/demo"
)

func demoCommand() *cobra.Command {
	var auto, live, web bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch one job, from the label to a verified proof, against a stand-in for GitHub",
		Args:  cobra.NoArgs,
		RunE: bare(func(c *call) error {
			show := demo.Demo{Out: c.out, Log: os.Stderr}
			if !auto && term.IsTerminal(int(os.Stdin.Fd())) {
				show.Ask = newKeyboard(os.Stdin, c.out).ask
			}
			if web {
				show.Browse = showInBrowser
				show.AnswerOnTheWeb = !auto
			}
			if live {
				cfg, err := c.readConfig()
				if err != nil {
					return err
				}
				show.Live = &cfg.Model
			}
			return show.Run(c.ctx)
		}),
	}
	command.Flags().BoolVar(&auto, "auto", false, "answer the question without asking")
	command.Flags().BoolVar(&live, "live", false, "use your own model and key in place of the scripted model")
	command.Flags().BoolVar(&web, "web", false, "open the dashboard on the job, answer there, and stay until Ctrl-C")
	return command
}
