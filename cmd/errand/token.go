package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/jobs"
)

func tokenCommand() *cobra.Command {
	return group("token", "Manage the tokens for the HTTP API and MCP", createTokenCommand(), listTokensCommand(), revokeTokenCommand())
}

func createTokenCommand() *cobra.Command {
	const mostDays = 3650
	var (
		name string
		days int
	)
	create := &cobra.Command{
		Use: "create LOGIN", Short: "Make a token for a GitHub user", Args: needs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Long: `Make a token that acts as a GitHub user, in the repositories that they can write to at the time. It is printed
once, alone on standard output, and only its hash is kept.`,
		RunE: withApp(func(c *call) error {
			if days < 0 || days > mostDays {
				return fmt.Errorf("--days is %d: use 1 to %d, or 0 for a token that lasts until it is revoked", days, mostDays)
			}
			token, secret, err := c.client.CreateToken(c.ctx, c.args[0], name, time.Duration(days)*24*time.Hour)
			if err != nil {
				return err
			}
			if c.wantsJSON() {
				return c.printJSON(struct {
					jobs.Token
					Secret string `json:"token"`
				}{token, secret})
			}
			fmt.Fprintf(c.notes, "Token %s acts as %s (expires: %s). Copy it now: it is not shown again.\n",
				token.ID, token.Login, dayOrNever(token.Expires))
			_, err = fmt.Fprintln(c.out, secret)
			return err
		}),
	}
	create.Flags().StringVar(&name, "name", "", "a `note` of what it is for")
	create.Flags().IntVar(&days, "days", 90, "how long it lasts; 0 is until it is revoked")
	return offerJSON(create)
}

func listTokensCommand() *cobra.Command {
	return offerJSON(&cobra.Command{
		Use: "list", Short: "List tokens, newest first", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRecords(func(c *call) error {
			tokens, err := c.client.Tokens(c.ctx)
			if err != nil {
				return err
			}
			const none = "No tokens yet. `errand token create LOGIN` makes one."
			return printList(c, tokens, none, "ID\tUSER\tSTATE\tEXPIRES\tLAST USED\tNAME", func(t jobs.Token) []string {
				return []string{t.ID, t.Login, tokenState(t), dayOrNever(t.Expires), dayOrNever(t.Used), t.Name}
			})
		}),
	})
}

func revokeTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token at once", Args: needs(1),
		ValidArgsFunction: complete(func(ctx context.Context, client *jobs.Client, _ string) (choices []string, err error) {
			tokens, err := client.Tokens(ctx)
			for _, token := range tokens {
				if token.Revoked.IsZero() {
					choices = append(choices, cobra.CompletionWithDesc(token.ID, cell(token.Login+" "+token.Name)))
				}
			}
			return choices, err
		}),
		RunE: withRecords(func(c *call) error {
			if err := c.client.RevokeToken(c.ctx, c.args[0]); err != nil {
				return err
			}
			fmt.Fprintf(c.out, "Token %s is revoked. Jobs that it submitted go on.\n", c.args[0])
			return nil
		}),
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
