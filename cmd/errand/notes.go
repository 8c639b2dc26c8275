package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
)

func memoryCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list [OWNER/NAME]", Short: "List the notes, of one repository or of all", Args: cobra.MaximumNArgs(1),
		RunE: withRecords(func(c *call) error {
			notes, err := c.client.Notes(c.ctx, strings.Join(c.args, ""))
			if err != nil {
				return err
			}
			const none = "No notes. A maintainer adds one by commenting `/errand remember TEXT`."
			return printList(c, notes, none, "ID\tFROM\tSOURCE\tBY\tNOTE", func(n jobs.Note) []string {
				return []string{n.ID, fmt.Sprintf("%s#%d", n.Repository, n.Number), n.Source, n.By, n.Text}
			})
		}),
	}
	forget := &cobra.Command{
		Use: "forget ID", Short: "Delete a note", Args: needs(1),
		RunE: withRecords(func(c *call) error {
			note, err := c.client.Forget(c.ctx, c.args[0])
			if err == nil {
				fmt.Fprintf(c.out, "Deleted from %s: %s\n", note.Repository, note.Text)
			}
			return err
		}),
	}
	return group("memory", "Read and delete what Errand remembers about repositories", offerJSON(list), forget)
}
