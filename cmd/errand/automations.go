package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
)

func automationsCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list [OWNER/NAME]", Args: cobra.MaximumNArgs(1), RunE: withRecords(listAutomations),
		Short: fmt.Sprintf("List the automations, with their next runs and the last %d days' results", jobs.AutomationDays),
	}
	var number int
	run := steerAutomation("run", "Have the server run an automation once, now", func(c *call, repository, name string) error {
		repository, err := c.client.RunAutomation(c.ctx, repository, name, number)
		if err == nil {
			fmt.Fprintf(c.out, "The server will run %s. `errand automations list %s` shows its job, or why it started none.\n", name, repository)
		}
		return err
	})
	run.Flags().IntVar(&number, "number", 0, "the issue or pull request, for an automation that runs on one")
	setPaused := func(paused bool, done string) func(*call, string, string) error {
		return func(c *call, repository, name string) error {
			repository, err := c.client.PauseAutomation(c.ctx, repository, name, paused)
			if err == nil {
				fmt.Fprintf(c.out, "%s %s of %s.\n", done, name, repository)
			}
			return err
		}
	}
	return group("automations", "See and steer the repositories' standing work", offerJSON(list), run,
		steerAutomation("pause", "Let an automation start no more jobs", setPaused(true, "Paused")),
		steerAutomation("resume", "Let a paused automation start jobs again", setPaused(false, "Resumed")))
}

// steerAutomation makes a command on one automation, whose repository may be left out if no other has the name.
func steerAutomation(verb, short string, do func(c *call, repository, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " [OWNER/NAME] AUTOMATION", Short: short,
		Args: func(cmd *cobra.Command, args []string) error { return needs(min(max(len(args), 1), 2))(cmd, args) },
		RunE: withRecords(func(c *call) error {
			last := len(c.args) - 1
			return do(c, strings.Join(c.args[:last], ""), c.args[last])
		}),
	}
}

func listAutomations(c *call) error {
	all, err := c.client.Automations(c.ctx, strings.Join(c.args, ""))
	if err != nil {
		return err
	} else if c.wantsJSON() {
		return c.printJSON(all)
	}
	const (
		none   = "No automations are in force there. A running server reads them from .github/errand.yml on each default branch that the App can see."
		header = "REPOSITORY\tNAME\tON\tDO\tNEXT RUN\tLAST\tRUNS\tFAILED\tMERGED\tCOST"
	)
	var notes []string
	err = printList(c, all.Automations, none, header, func(a jobs.Automation) []string {
		if a.Skipped != "" {
			notes = append(notes, fmt.Sprintf("%s of %s last started nothing: %s.", a.Name, a.Repository, a.Skipped))
		}
		last, merged := "-", "-"
		if a.Last != nil {
			last = a.Last.Job + " " + a.Last.Result
		}
		if a.Opened > 0 {
			merged = fmt.Sprintf("%d of %d", a.Merged, a.Opened)
		}
		return []string{
			a.Repository, a.Name, string(a.On), string(a.Do), nextRun(a), last, fmt.Sprint(a.Runs), fmt.Sprint(a.Failed), merged,
			fmt.Sprintf("$%.2f", a.SpendUSD),
		}
	})
	for _, mistake := range all.Refused {
		notes = append(notes, fmt.Sprintf("Refused in %s: %s", mistake.Repository, mistake.Text))
	}
	if len(notes) > 0 {
		fmt.Fprintln(c.out, "\n"+strings.Join(notes, "\n"))
	}
	return err
}

func nextRun(a jobs.Automation) string {
	switch {
	case a.PausedItself():
		return "paused after failures"
	case a.PausedBy != "":
		return "paused by " + a.PausedBy
	case a.NextRun.IsZero():
		return "on its event"
	}
	return localTime(a.NextRun)
}
