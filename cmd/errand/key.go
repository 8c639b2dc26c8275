package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func keyCommand() *cobra.Command {
	var all bool
	key := &cobra.Command{
		Use:   "key",
		Short: "Print the public key that verifies this installation's proofs",
		Args:  cobra.NoArgs,
		RunE: withRecords(func(c *call) error {
			keys, err := c.service.PublicKeys()
			if err != nil {
				return err
			}
			if !all {
				keys = keys[:1]
			}
			for _, key := range keys {
				if _, err := c.OutOrStdout().Write(key.PEM()); err != nil {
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
		RunE: withRecords(func(c *call) error {
			key, err := c.client.RotateKey(c.ctx)
			if err != nil {
				return err
			}
			fmt.Fprintln(c.notes, "New proofs are signed with this key; a running server needs no restart.\n"+
				"Give those who verify proofs the output of `errand key --all`, which also covers the older ones.")
			_, err = c.OutOrStdout().Write(key.PEM())
			return err
		}),
	})
	return key
}
