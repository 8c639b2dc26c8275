package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates/markdown"
)

// offerJSON gives a command the flag that [call.wantsJSON] reads.
func offerJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func (c *call) wantsJSON() bool { return c.Flag("json").Value.String() == "true" }

func (c *call) printJSON(value any) error {
	encoder := json.NewEncoder(c.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// table lines up the tabs in what is written to it, once it is flushed.
func (c *call) table() *tabwriter.Writer { return tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0) }

// printList prints items as JSON, or as a table with the cells that row gives, or else says none.
func printList[T any](c *call, items []T, none, header string, row func(T) []string) error {
	if c.wantsJSON() {
		return c.printJSON(append([]T{}, items...))
	}
	if len(items) == 0 {
		fmt.Fprintln(c.out, none)
		return nil
	}
	table := c.table()
	fmt.Fprintln(table, header)
	for _, item := range items {
		fmt.Fprintln(table, strings.Join(row(item), "\t"))
	}
	return table.Flush()
}

// cell fits someone's text into one short column.
func cell(text string) string { return markdown.Clip(60, plaintext.OneLine(forTerminal(text))) }

func localTime(at time.Time) string { return at.Local().Format(time.DateTime) }

func dayOrNever(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.Local().Format(time.DateOnly)
}
