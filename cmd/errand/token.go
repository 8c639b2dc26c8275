package main

import (
	"context"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
)

func tokenCommand(o *options) *cobra.Command {
	return group("token", "Manage the tokens for the HTTP API and MCP", createTokenCommand(o), listTokensCommand(o), revokeTokenCommand(o))
}

func createTokenCommand(o *options) *cobra.Command {
	const mostDays = 3650
	var (
		name   string
		days   int
		asJSON bool
	)
	create := &cobra.Command{
		Use: "create LOGIN", Short: "Make a token for a GitHub user", Args: needs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Long: `Make a token that acts as a GitHub user, in the repositories that they can write to at the time. It is printed
once, alone on standard output, and only its hash is kept.`,
		RunE: o.withApp(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			if days < 0 || days > mostDays {
				return fmt.Errorf("--days is %d: use 1 to %d, or 0 for a token that lasts until it is revoked", days, mostDays)
			}
			token, secret, err := client.CreateToken(cmd.Context(), args[0], name, time.Duration(days)*24*time.Hour)
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), struct {
					jobs.Token
					Secret string `json:"token"`
				}{token, secret})
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Token %s acts as %s (expires: %s). Copy it now: it is not shown again.\n",
				token.ID, token.Login, dayOrNever(token.Expires))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
			return err
		})),
	}
	create.Flags().StringVar(&name, "name", "", "a `note` of what it is for")
	create.Flags().IntVar(&days, "days", 90, "how long it lasts; 0 is until it is revoked")
	create.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return create
}

func listTokensCommand(o *options) *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List tokens, newest first", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, _ []string) error {
			tokens, err := client.Tokens(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), append([]jobs.Token{}, tokens...))
			case len(tokens) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No tokens yet. `errand token create LOGIN` makes one.")
				return nil
			}
			table := tabwriter.NewWriter(screen{cmd.OutOrStdout()}, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tUSER\tSTATE\tEXPIRES\tLAST USED\tNAME")
			for _, t := range tokens {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", t.ID, t.Login, tokenState(t), dayOrNever(t.Expires), dayOrNever(t.Used), t.Name)
			}
			return table.Flush()
		})),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return list
}

func revokeTokenCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token at once", Args: needs(1),
		ValidArgsFunction: o.complete(func(ctx context.Context, client *jobs.Client, _ string) (choices []string, err error) {
			tokens, err := client.Tokens(ctx)
			for _, token := range tokens {
				if token.Revoked.IsZero() {
					choices = append(choices, cobra.CompletionWithDesc(token.ID, cell(token.Login+" "+token.Name)))
				}
			}
			return choices, err
		}),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			if err := client.RevokeToken(cmd.Context(), args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Token %s is revoked. Jobs that it submitted go on.\n", args[0])
			return nil
		})),
	}
}

func tokenState(token jobs.Token) string {
	switch {
	case !token.Revoked.IsZero():
		return "revoked"
	case token.Expired(time.Now()):
		return "expired"
	}
	return "active"
}

func dayOrNever(at time.Time) string {
	if at.IsZero() {
		return "never"
	}
	return at.Local().Format(time.DateOnly)
}
