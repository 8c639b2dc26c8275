package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/textfile"
)

func credentialsCommand() *cobra.Command {
	return group("credentials", "Manage the named credentials that profiles and secrets attach",
		setCredentialCommand("add", "Store a new credential", "added", (*jobs.Client).AddCredential),
		listCredentialsCommand(),
		setCredentialCommand("rotate", "Replace a credential's value", "rotated", (*jobs.Client).RotateCredential),
		removeCredentialCommand(),
	)
}

func setCredentialCommand(verb, short, done string, set func(*jobs.Client, context.Context, string, string) error) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use: verb + " NAME", Short: short, ValidArgsFunction: completeCredentials(),
		Long: short + ", encrypted, in the database. Running servers need no restart.\n\n" +
			"The value comes from standard input or --file, and is never shown again.",
		Example: fmt.Sprintf("  errand credentials %s model-key < key.txt", verb),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("the value is never an argument, where other users and the shell's history would see it: " +
					"give it on standard input or with --file")
			}
			return needs(1)(cmd, args)
		},
		RunE: withRecords(func(c *call) error {
			value, err := c.readCredential(file)
			if err != nil {
				return err
			}
			if err := set(c.client, c.ctx, c.args[0], value); err != nil {
				return err
			}
			return c.reportCredential(done, "Running servers use this value from now on, for %s.",
				"Nothing uses it yet: attach it in errand.yml with credential: or api_key_credential:.")
		}),
	}
	command.Flags().StringVar(&file, "file", "", "read the value from a `file`")
	return command
}

// readCredential drops the white space at the end, which editors and shells add.
func (c *call) readCredential(path string) (string, error) {
	in := c.InOrStdin()
	if path != "" && path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
		in = file
	} else if terminal, ok := in.(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
		return c.readUnseen(int(terminal.Fd()))
	}
	// What this cuts short is still too long after decoding, and so is refused.
	data, err := io.ReadAll(io.LimitReader(in, 8*jobs.MaxCredentialBytes))
	if err != nil {
		return "", fmt.Errorf("read the credential: %w", err)
	}
	value, err := textfile.Read(data)
	if err != nil {
		return "", fmt.Errorf("read the credential: %w", err)
	}
	return strings.TrimRightFunc(value, unicode.IsSpace), nil
}

// readUnseen reads a line with no echo, and leaves the terminal as it was even after Ctrl-C.
func (c *call) readUnseen(fd int) (string, error) {
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }()
	value, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{c.InOrStdin(), c.ErrOrStderr()}, "").ReadPassword("Value (not shown): ")
	if errors.Is(err, io.EOF) {
		return "", errors.New("nothing was stored")
	}
	return value, err
}

// reportCredential says what was done, and then which settings that concerns.
func (c *call) reportCredential(done, ifUsed, ifUnused string) error {
	name, concerns := c.args[0], ifUnused
	if uses := c.cfg.UsesOf(name); len(uses) > 0 {
		concerns = fmt.Sprintf(ifUsed, strings.Join(uses, ", "))
	}
	_, err := fmt.Fprintf(c.out, "The credential %s is %s. %s\n", name, done, concerns)
	return err
}

func listCredentialsCommand() *cobra.Command {
	type row struct {
		jobs.Credential
		UsedBy []string `json:"used_by,omitempty"`
	}
	return offerJSON(&cobra.Command{
		Use: "list", Short: "List the credentials, without their values", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRecords(func(c *call) error {
			all, err := c.client.Credentials(c.ctx)
			if err != nil {
				return err
			}
			rows := make([]row, len(all))
			for i, credential := range all {
				rows[i] = row{credential, c.cfg.UsesOf(credential.Name)}
			}
			const none = "No credentials yet. `errand credentials add NAME` stores one."
			return printList(c, rows, none, "NAME\tVERSION\tCHANGED\tUSED BY", func(r row) []string {
				if r.Problem != "" {
					fmt.Fprintln(c.notes, "Warning:", r.Problem)
				}
				return []string{r.Name, fmt.Sprint(r.Version), localTime(r.Changed), cmp.Or(strings.Join(r.UsedBy, ", "), "nothing")}
			})
		}),
	})
}

func removeCredentialCommand() *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Delete a credential", Args: needs(1), ValidArgsFunction: completeCredentials(),
		RunE: withRecords(func(c *call) error {
			if err := c.client.RemoveCredential(c.ctx, c.args[0]); err != nil {
				return err
			}
			return c.reportCredential("removed",
				"It is still named by %s: jobs that need it will stop, with their work kept.", "Nothing used it.")
		}),
	}
}

func completeCredentials() cobra.CompletionFunc {
	return complete(func(ctx context.Context, client *jobs.Client, _ string) (names []string, err error) {
		all, err := client.Credentials(ctx)
		for _, credential := range all {
			names = append(names, credential.Name)
		}
		return names, err
	})
}
