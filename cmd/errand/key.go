package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/proof"
)

func keyCommand(o *options) *cobra.Command {
	var all bool
	key := &cobra.Command{
		Use:   "key",
		Short: "Print the public key that verifies this installation's proofs",
		Args:  cobra.NoArgs,
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, _ []string) (err error) {
			keys := []proof.PublicKey{service.PublicKey()}
			if all {
				if keys, err = service.PublicKeys(); err != nil {
					return err
				}
			}
			for _, key := range keys {
				if _, err := cmd.OutOrStdout().Write(key.PEM()); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	key.Flags().BoolVar(&all, "all", false, "also print the keys that were rotated out, which verify older proofs")
	key.AddCommand(&cobra.Command{
		Use:   "rotate",
		Short: "Replace the signing key, and print the new public key",
		Args:  cobra.NoArgs,
		RunE: o.withRecords(func(cmd *cobra.Command, service *jobs.Service, _ []string) error {
			key, err := service.As(command.Operator()).RotateKey(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "New proofs are signed with this key; a running server needs no restart.\n"+
				"Give those who verify proofs the output of `errand key --all`, which also covers the older ones.")
			_, err = cmd.OutOrStdout().Write(key.PEM())
			return err
		}),
	})
	return key
}
