package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/textfile"
)

func credentialsCommand(o *options) *cobra.Command {
	return group("credentials", "Manage the named credentials that profiles and secrets attach",
		setCredentialCommand(o, "add", "Store a new credential", "added", (*jobs.Client).AddCredential),
		listCredentialsCommand(o),
		setCredentialCommand(o, "rotate", "Replace a credential's value", "rotated", (*jobs.Client).RotateCredential),
		removeCredentialCommand(o),
	)
}

func setCredentialCommand(o *options, verb, short, done string, set func(*jobs.Client, context.Context, string, string) error) *cobra.Command {
	var file string
	command := &cobra.Command{
		Use: verb + " NAME", Short: short, ValidArgsFunction: o.completeCredentials(),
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
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			value, err := readCredential(cmd, file)
			if err != nil {
				return err
			}
			if err := set(client, cmd.Context(), args[0], value); err != nil {
				return err
			}
			return o.reportCredential(cmd, args[0], done, "Running servers use this value from now on, for %s.",
				"Nothing uses it yet: attach it in errand.yml with credential: or api_key_credential:.")
		})),
	}
	command.Flags().StringVar(&file, "file", "", "read the value from a `file`")
	return command
}

// readCredential drops the white space at the end, which editors and shells add.
func readCredential(cmd *cobra.Command, path string) (string, error) {
	in := cmd.InOrStdin()
	if path != "" && path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("--file: %w", err)
		}
		defer file.Close()
		in = file
	} else if terminal, ok := in.(*os.File); ok && term.IsTerminal(int(terminal.Fd())) {
		return readUnseen(cmd, int(terminal.Fd()))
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
func readUnseen(cmd *cobra.Command, fd int) (string, error) {
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }()
	value, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{cmd.InOrStdin(), cmd.ErrOrStderr()}, "").ReadPassword("Value (not shown): ")
	if errors.Is(err, io.EOF) {
		return "", errors.New("nothing was stored")
	}
	return value, err
}

// reportCredential says what was done, and then which settings that concerns.
func (o *options) reportCredential(cmd *cobra.Command, name, done, ifUsed, ifUnused string) error {
	cfg, err := o.config()
	if err != nil {
		return err
	}
	if uses := cfg.UsesOf(name); len(uses) > 0 {
		ifUnused = fmt.Sprintf(ifUsed, strings.Join(uses, ", "))
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The credential %s is %s. %s\n", name, done, ifUnused)
	return err
}

func listCredentialsCommand(o *options) *cobra.Command {
	type row struct {
		jobs.Credential
		UsedBy []string `json:"used_by,omitempty"`
	}
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the credentials, without their values", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, _ []string) error {
			cfg, err := o.config()
			if err != nil {
				return err
			}
			all, err := client.Credentials(cmd.Context())
			rows := make([]row, len(all))
			for i, credential := range all {
				rows[i] = row{credential, cfg.UsesOf(credential.Name)}
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), rows)
			case len(rows) == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "No credentials yet. `errand credentials add NAME` stores one.")
				return nil
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tVERSION\tCHANGED\tUSED BY")
			for _, r := range rows {
				fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", r.Name, r.Version, r.Changed.Local().Format(time.DateTime),
					cmp.Or(strings.Join(r.UsedBy, ", "), "nothing"))
				if r.Problem != "" {
					fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", r.Problem)
				}
			}
			return table.Flush()
		})),
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return list
}

func removeCredentialCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Delete a credential", Args: needs(1), ValidArgsFunction: o.completeCredentials(),
		RunE: o.withRecords(asOperator(func(cmd *cobra.Command, client *jobs.Client, args []string) error {
			if err := client.RemoveCredential(cmd.Context(), args[0]); err != nil {
				return err
			}
			return o.reportCredential(cmd, args[0], "removed",
				"It is still named by %s: jobs that need it will stop, with their work kept.", "Nothing used it.")
		})),
	}
}

func (o *options) completeCredentials() cobra.CompletionFunc {
	return o.complete(func(ctx context.Context, client *jobs.Client, _ string) (names []string, err error) {
		all, err := client.Credentials(ctx)
		for _, credential := range all {
			names = append(names, credential.Name)
		}
		return names, err
	})
}
