package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/proof"
)

func proofCommand(o *options) *cobra.Command {
	var repository string
	save := &cobra.Command{
		Use: "proof ID FOLDER", Short: "Save a job's proof in a new folder, for errand verify", Args: needs(2), ValidArgsFunction: o.completeJobs(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			if entries, _ := os.ReadDir(args[1]); len(entries) > 0 {
				return fmt.Errorf("%s is not empty: name a new folder", args[1])
			}
			files, err := client.Proof(cmd.Context(), args[0], repository)
			if err != nil {
				return err
			}
			return proof.Files(files).Write(args[1])
		})),
	}
	save.Flags().StringVar(&repository, "repo", "", "which `owner/name`, for a job that changed several")
	return save
}
