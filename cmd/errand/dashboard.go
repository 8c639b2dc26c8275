package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/jobs"
)

func dashboardCommand() *cobra.Command {
	var at string
	command := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a one-time link that signs you in to the dashboard as the operator",
		Args:  cobra.NoArgs,
		RunE: withConfig(func(c *call) error {
			address := app.DashboardURL(c.cfg)
			if at != "" {
				var err error
				address, err = url.Parse(at)
				if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
					return fmt.Errorf("--url is %q: give an address such as http://localhost:8080", at)
				}
			}
			if address.Port() == "0" {
				return errors.New("listen leaves the port to the system: pass the address in the server's log as --url")
			}
			if err := c.open(app.Needs{}); err != nil {
				return err
			}
			link, err := app.SignInLink(c.ctx, c.service, address.Scheme+"://"+address.Host, "")
			if err != nil {
				return err
			}
			fmt.Fprintln(c.out, link)
			fmt.Fprintf(c.notes, "The link works once, within %.0f minutes, while `errand serve` runs.\n", jobs.LinkLifetime.Minutes())
			return nil
		}),
	}
	command.Flags().StringVar(&at, "url", "", "the server's `address` as your browser sees it, such as through an SSH tunnel")
	return command
}

// showInBrowser opens a link where there is a desktop. The link has been printed too, so a failure needs no word.
func showInBrowser(link string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	} else if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return
	}
	if browser := exec.Command(opener, link); browser.Start() == nil {
		go func() { _ = browser.Wait() }()
	}
}
