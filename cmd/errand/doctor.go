package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/app/doctor"
	"github.com/errand-bot/errand/jobs/plaintext"
)

func doctorCommand() *cobra.Command {
	var scratch string
	var yes, strict, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [OWNER/REPO...]",
		Short: "Check the settings, the machine, the model, the App and its repositories",
		Long: "Check the settings, the machine, the model, the App and its repositories, or only those named.\n" +
			"Under sudo, it runs as errand.service does, if there is one. Otherwise run it as the server's user,\n" +
			"in the server's environment. It exits 1 if a check fails.",
		RunE: bare(func(c *call) error {
			service := c.findService()
			if service != nil && os.Geteuid() == 0 {
				return c.runAs(service)
			}
			findings, counts := []doctor.Finding{}, map[doctor.Status]int{}
			report := func(f doctor.Finding) {
				findings = append(findings, f)
				counts[f.Status]++
				if !asJSON {
					printFinding(c.out, f)
				}
			}
			doctor.ReportService(service, report)
			if !c.Flags().Changed("live") {
				doctor.Examine(c.ctx, c.readConfig, c.args, report)
			} else if len(c.args) > 0 {
				return errors.New("--live takes one repository; remove the others")
			} else if err := c.tryLive(scratch, yes, report); err != nil {
				return err
			}
			if asJSON {
				if err := json.NewEncoder(c.out).Encode(findings); err != nil {
					return err
				}
			} else {
				fmt.Fprintf(c.out, "\nPassed: %d. Failed: %d. Warnings: %d. Not tried: %d.\n",
					counts[doctor.Passed], counts[doctor.Failed], counts[doctor.Warning], counts[doctor.NotTried])
			}
			if c.ctx.Err() != nil {
				return errors.New("stopped before every check had run")
			} else if counts[doctor.Failed] > 0 || strict && counts[doctor.Warning] > 0 {
				return exitStatus(1)
			}
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&scratch, "live", "", "instead, try what only GitHub can confirm, in the scratch repository `OWNER/REPO`")
	flags.BoolVar(&yes, "yes", false, "with --live, do not ask first")
	flags.BoolVar(&strict, "strict", false, "exit 1 for a warning too")
	flags.BoolVar(&asJSON, "json", false, "print the findings as a JSON array")
	return cmd
}

// findService returns the systemd service, unless the settings at hand are another installation's.
func (c *call) findService() *doctor.Service {
	file := c.configFile()
	if here, err := config.Find("."); err != nil && file == "" {
		return nil // reading the settings will say what is wrong
	} else if _, err := os.Stat(here); err == nil && file == "" {
		file = here
	}
	return doctor.FindService(c.ctx, file)
}

// runAs leaves the whole command to a doctor that runs as the service does.
func (c *call) runAs(service *doctor.Service) error {
	var arguments []string
	c.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "config" {
			arguments = append(arguments, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	inside := service.Command(c.ctx, slices.Concat(arguments, []string{"--"}, c.args))
	inside.Stdin = c.InOrStdin()
	inside.Stdout = c.OutOrStdout()
	inside.Stderr = c.ErrOrStderr()
	err := inside.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return exitStatus(1)
	} else if err != nil {
		return fmt.Errorf("run the doctor as %s runs: %w; `journalctl -e` says why, and the service may fail alike", doctor.ServiceUnit, err)
	}
	return nil
}

func (c *call) tryLive(scratch string, yes bool, report doctor.Report) error {
	owner, name, _ := strings.Cut(scratch, "/")
	if owner == "" || name == "" || strings.Contains(name, "/") {
		return errors.New("--live needs a scratch repository, written as OWNER/REPO")
	}
	cfg, err := c.readConfig()
	if err != nil {
		return err
	}
	if !yes {
		keys := keyboard{in: bufio.NewReader(c.InOrStdin()), out: c.notes}
		answer, _ := keys.ask(c.ctx, fmt.Sprintf("This opens an issue and a pull request in %s/%s, and pushes "+
			"branches and a ref.\nThe first two stay, closed. Go on? [y/N] ", cfg.GitHub.WebURL, scratch))
		if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
			return errors.New("nothing was tried; answer y, or pass --yes")
		}
	}
	doctor.Live(c.ctx, cfg, owner, name, report)
	return nil
}

func printFinding(out io.Writer, f doctor.Finding) {
	fmt.Fprintf(out, "%-10s%s: %s\n", f.Status, f.Subject, plaintext.OneLine(f.Detail))
	if f.Status == doctor.NotTried {
		fmt.Fprintf(out, "%10sHow: %s\n", "", plaintext.OneLine(f.Fix))
	} else if f.Fix != "" {
		fmt.Fprintf(out, "%10sFix: %s\n", "", plaintext.OneLine(f.Fix))
	}
}
