package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
)

func memoryCommand(o *options) *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list [OWNER/NAME]", Short: "List the notes, of one repository or of all", Args: cobra.MaximumNArgs(1),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			notes, err := client.Notes(cmd.Context(), strings.Join(args, ""))
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), notes)
			case len(notes) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No notes. A maintainer adds one by commenting `/errand remember TEXT`.")
				return nil
			}
			table := tabwriter.NewWriter(screen{cmd.OutOrStdout()}, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tFROM\tSOURCE\tBY\tNOTE")
			for _, n := range notes {
				fmt.Fprintf(table, "%s\t%s#%d\t%s\t%s\t%s\n", n.ID, n.Repository, n.Number, n.Source, n.By, n.Text)
			}
			return table.Flush()
		})),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	forget := &cobra.Command{
		Use: "forget ID", Short: "Delete a note", Args: needs(1),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			note, err := client.Forget(cmd.Context(), args[0])
			if err == nil {
				fmt.Fprintf(screen{cmd.OutOrStdout()}, "Deleted from %s: %s\n", note.Repository, note.Text)
			}
			return err
		})),
	}
	return group("memory", "Read and delete what Errand remembers about repositories", list, forget)
}
