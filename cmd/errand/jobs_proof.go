package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs/proof"
)

func proofCommand() *cobra.Command {
	var repository string
	save := &cobra.Command{
		Use: "proof ID FOLDER", Short: "Save a job's proof in a new folder, for errand verify", Args: needs(2), ValidArgsFunction: completeJobs(),
		RunE: withRecords(func(c *call) error {
			if entries, _ := os.ReadDir(c.args[1]); len(entries) > 0 {
				return fmt.Errorf("%s is not empty: name a new folder", c.args[1])
			}
			files, err := c.client.Proof(c.ctx, c.args[0], repository)
			if err != nil {
				return err
			}
			return proof.Files(files).Write(c.args[1])
		}),
	}
	save.Flags().StringVar(&repository, "repo", "", "which `owner/name`, for a job that changed several")
	return save
}
