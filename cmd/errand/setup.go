package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/app/setup"
)

func setupCommand() *cobra.Command {
	var wanted setup.Options
	var paste bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Register the GitHub App, and write errand.yml",
		Long: "Register the GitHub App, and write errand.yml with the App's key and secrets beside it.\n\n" +
			"Set-up prints an address to open in a browser, and the flags fill in the form there. With --paste the\n" +
			"browser needs no way to this machine.",
		Args: cobra.NoArgs,
		RunE: bare(func(c *call) (err error) {
			wanted.File = c.configFile()
			if wanted.File == "" {
				if wanted.File, err = config.Find("."); err != nil {
					return err
				}
			}
			return c.runSetup(wanted, paste)
		}),
	}
	flags, a := cmd.Flags(), &wanted.Answers
	flags.StringVar(&a.Name, "name", "", "the App's `name`, which must be free on GitHub (default: errand- and six characters)")
	flags.StringVar(&a.Organization, "org", "", "the `organisation` that owns the App (default: your personal account)")
	flags.StringVar(&a.WebURL, "github-url", "", "the `address` of Enterprise Server or a ghe.com host")
	flags.StringVar(&a.APIURL, "github-api-url", "", "the API's `address`, if it does not follow from --github-url")
	flags.StringVar(&a.PublicURL, "public-url", "", "the `address` at which GitHub can reach the server (default: none, so it polls)")
	flags.StringVar(&a.Listen, "listen", "", "the `address` that errand serve will listen on")
	flags.StringVar(&a.Provider, "provider", "", "anthropic (the default), openai or openai-compatible")
	flags.StringVar(&a.Model, "model", "", "the model's `name`")
	flags.StringVar(&a.ModelURL, "model-url", "", "the `address` of a compatible server or a proxy")
	flags.StringVar(&a.KeyVariable, "model-key-env", "", "the `variable` that will hold the model's key")
	flags.IntVar(&wanted.Port, "port", 0, "the port of set-up's pages, on loopback (default: any that is free)")
	flags.BoolVar(&wanted.Replace, "replace", false, "replace an existing set-up, keeping a copy of each file")
	flags.BoolVar(&paste, "paste", false, "ask here, and carry two addresses by copy and paste instead of forwarding a port")
	return cmd
}

func (c *call) runSetup(wanted setup.Options, paste bool) error {
	keys := keyboard{in: bufio.NewReader(c.InOrStdin()), out: c.out}
	if err := setup.CheckFolder(wanted.File, wanted.Replace); err != nil {
		return err
	}
	if paste && term.IsTerminal(int(os.Stdin.Fd())) {
		if err := askForAnswers(c.ctx, keys, &wanted.Answers); err != nil {
			return errors.New("set-up was stopped, and nothing was changed")
		}
	}
	wanted.Report = func(err error) { fmt.Fprintln(c.notes, "errand:", err) }
	session, err := setup.Start(wanted)
	if err != nil {
		return err
	}
	if err = printWayIn(c.out, session, paste); err == nil {
		awaitSetup(c.ctx, session, keys, wanted.Report, paste)
	}
	result := session.Close()
	if result == nil {
		return cmp.Or(err, errors.New("set-up ended before it was finished. If GitHub has created the App, "+
			"delete it in GitHub's developer settings before you start again"))
	}
	printNextSteps(c.out, result)
	return nil
}

// askForAnswers asks for what no flag gave.
func askForAnswers(ctx context.Context, keys keyboard, a *setup.Answers) (err error) {
	ask := func(answer *string, question, shown, fallback string) {
		if *answer == "" && err == nil {
			*answer, err = keys.ask(ctx, question+" ["+cmp.Or(shown, fallback)+"]: ")
			*answer = cmp.Or(*answer, fallback)
		}
	}
	ask(&a.Name, "The App's name, which must be free on GitHub", "", setup.SuggestName())
	ask(&a.Organization, "The organisation that owns your repositories", "your personal account", "")
	ask(&a.WebURL, "GitHub's address", "https://github.com", "")
	ask(&a.PublicURL, "This server's public address", "none, so Errand polls", "")
	ask(&a.Provider, "The model's provider: anthropic, openai or openai-compatible", "", config.ProviderAnthropic)
	if a.Provider == config.ProviderCompatible {
		ask(&a.ModelURL, "The model server's address", "required", "")
		ask(&a.Model, "The model's name", "required", "")
		ask(&a.KeyVariable, "The name of the variable that holds its key", "no key", "")
	} else {
		ask(&a.Model, "The model's name", "the provider's default", "")
	}
	return err
}

func printWayIn(out io.Writer, session *setup.Session, paste bool) error {
	if paste {
		address, err := session.PortableURL()
		if err == nil {
			fmt.Fprintf(out, "1. Copy this whole line into the address bar of a browser that is signed in to GitHub:\n\n%s\n\n"+
				"2. Press its button, and create the App on GitHub.\n"+
				"3. GitHub then leads to a page that does not load. Paste that page's address here.\n", address)
		}
		return err
	}
	login := "USER@HOST"
	if connection := strings.Fields(os.Getenv("SSH_CONNECTION")); len(connection) == 4 {
		login = cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), "USER") + "@" + connection[2]
	}
	fmt.Fprintf(out, "Open this address in a browser that is signed in to GitHub. It works once.\n\n  %s\n\n"+
		"If the browser is on another machine, first run this there:\n\n  ssh -N -L %d:127.0.0.1:%[2]d %s\n\n"+
		"If you cannot forward a port, press Ctrl-C and add --paste.\n", session.URL(), session.Port(), login)
	return nil
}

// awaitSetup returns once the set-up is done or given up. Addresses may be pasted meanwhile.
func awaitSetup(ctx context.Context, session *setup.Session, keys keyboard, report func(error), paste bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-session.Done():
			stop()
		case <-ctx.Done():
		}
	}()
	// Without --paste the terminal is left alone, as reading it would stop a command that runs in the background.
	for paste && ctx.Err() == nil {
		line, err := keys.ask(ctx, "")
		if err != nil {
			return
		} else if line == "" {
			continue
		}
		if err := session.Paste(ctx, line); err != nil {
			report(err)
		}
	}
	<-ctx.Done()
}

func printNextSteps(out io.Writer, r *setup.Result) {
	fmt.Fprintf(out, "\n%s is registered. Its settings are in %s, and its key and secrets beside that.\n", r.Name, r.Config.File)
	for _, path := range r.Copies {
		fmt.Fprintf(out, "An older file is kept as %s.\n", path)
	}
	if r.Config.GitHub.Mode == config.ModePoll {
		fmt.Fprintln(out, "GitHub has no address for this server, so Errand will poll for new work.")
	}
	fmt.Fprintf(out, "\nNext, install the App on your repositories:\n  %s\n", r.InstallURL)
	if variable := r.Config.Model.APIKeyEnv; variable != "" && r.KeyIsSet {
		fmt.Fprintf(out, "The model's key stays in the variable %s. Set it wherever Errand starts.\n", variable)
	} else if variable != "" {
		fmt.Fprintf(out, "Put the model's key in the environment; this asks for it without showing it:\n"+
			"  read -rs %s && export %[1]s\n", variable)
	}
	fmt.Fprintf(out, "Check everything, then start the server:\n  %s doctor\n  %[1]s serve\n", r.Errand)
}
